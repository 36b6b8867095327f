// Holds each access to global memory against its history, and against the wait for an earlier grid.
#include "tool/verify/cpu/Machine.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace llvm;

namespace memlift::cpu {

/// How many of the suspects that follow an access in its chunk it is held against.
constexpr size_t SuspectsPerAccess = 16;

Mark Machine::mark(unsigned Agent, uint32_t Pc) {
  const Visit Now{C->Order.stamp(Agent - Agent % WarpSize), Pc};
  uint32_t &Last = LastVisit[Pc];
  if (Visits[Last] != Now) {
    if (Visits.size() >> Mark::IndexBits) {
      fail(Kind::Unmodelled, "the launch makes too many accesses to global memory to keep their history");
      return {};
    }
    Last = Visits.size();
    Visits.push_back(Now);
  }
  return {Last, Agent % WarpSize};
}

Visit Machine::visitOf(Mark Made) const {
  Visit Found = Visits[Made.Index];
  Found.When.Agent += Made.Lane;
  return Found;
}

/// Which bits of a value that is loaded from Start on come from these bytes. Those of a wider copy wrap round.
static uint64_t bitsOf(uint64_t Start, uint64_t Offset, unsigned Bytes) {
  return rotl(maskTrailingOnes<uint64_t>(std::min(Bytes, 8U) * 8), (Offset - Start) % 8 * 8);
}

static bool allSet(const BitVector &Flags, uint64_t Offset, uint64_t Size) {
  return Offset + Size <= Flags.size() && Flags.find_first_unset_in(Offset, Offset + Size) < 0;
}

static void setAll(BitVector &Flags, const Place &At, uint64_t Size) {
  Flags.resize(At.Within->Data.size());
  Flags.set(At.Offset, At.Offset + Size);
}

/// What an earlier grid uses is unknown, so a rewrite may access before the wait only what its original did.
bool Machine::isTooEarly(const Place &At, uint64_t Size, Access How, unsigned Thread) {
  if (C->Order.precedes({.Cluster = Stamp::EarlierGrid}, Thread))
    return false;
  setAll(How == Access::Read ? At.Within->Shown->ReadEarly : At.Within->Shown->WrittenEarly, At, Size);
  const Precedent::Memory *Before = At.Within->Before;
  if (!Before || !Plan.Original->AwaitsGrid)
    return false;
  return any_of(seq(At.Offset, At.Offset + Size), [&](uint64_t Byte) {
    return !allSet(Before->WrittenEarly, Byte, 1) && (How == Access::Write || !allSet(Before->ReadEarly, Byte, 1));
  });
}

/// Uninitialised bits may be copied out, since a structure's padding is, but by a rewrite only where its original did.
bool Machine::mayLeaveUndefined(const Place &At, unsigned Size, uint64_t Bits) {
  const Region &Within = *At.Within;
  for (unsigned Byte = 0; Byte < Size && Within.Shown; ++Byte) {
    if (!uint8_t(Bits >> Byte * 8))
      continue;
    if (Plan.Original && (!Within.Before || !allSet(Within.Before->Undefined, At.Offset + Byte, 1)))
      return false;
    setAll(Within.Shown->Undefined, At.plus(Byte), 1);
  }
  return true;
}

std::string Machine::unorderedWith(const Visit &Earlier, const Instruction &Later, StringRef Relation) const {
  const bool TooNarrow = K.Code[Earlier.Pc].Strong && Later.Strong;
  return formatv("{0} {1}", TooNarrow ? "with a scope that does not take in both it and" : Relation,
                 "the write by " + threadName(Earlier.When));
}

/// An ordered write may still need a proxy fence.
bool Machine::checkGlobalProxy(const Place &At, const Visit &Write, Access How, unsigned Thread) {
  const Plane Needed = proxyBetween(K.Code[Write.Pc], K.Code[P->Pc], Plane::GlobalProxy);
  if (Needed == Plane::Happened || overlooks(Hazard::UnfencedProxy))
    return true;
  const bool Near = Needed == Plane::GlobalProxy && C->Order.distance(Write.When, Thread) < Scope::Device;
  if (C->Order.fenced(Write.When, Near ? Plane::OwnGlobalProxy : Needed, Thread))
    return true;
  if (Needed == Plane::GlobalProxy)
    return failToFence(At, Write, Thread, Hazard::UnfencedProxy);
  const bool Multicasts = K.Code[P->Pc].Code == Op::StoreMulticast;
  return fail(Kind::Protocol,
              formatv("{0} {1} {2} through {3} address, with no fence.proxy.alias since it was stored through {4}",
                      threadName(Thread), How == Access::Read ? "reads" : "writes", placeName(At),
                      Multicasts ? "a multicast" : "its own", Multicasts ? "its own" : "a multicast one"),
              Write.Pc, Hazard::UnfencedProxy);
}

/// Holds a read against the writes before it.
Taint Machine::checkGlobalRead(const Place &At, uint64_t Size, unsigned Thread) {
  History &Past = *At.Within->Past;
  const Instruction &I = K.Code[P->Pc];
  if (WatchesEarlyAccesses && isTooEarly(At, Size, Access::Read, Thread))
    return doubtGlobal({Cause::Early, Hazard::None, P->Pc, P->Pc, At}, [&] {
      return formatv("{0} reads {1} before griddepcontrol.wait, which the original waits for first, as an earlier grid "
                     "may still write it",
                     threadName(Thread), placeName(At));
    });
  Taint Doubts;
  if (!Past.Written || Past.Racy)
    return Doubts;
  Past.forEachCell(At.Offset, Size, History::Need::Existing, [&](GlobalCell &One, uint64_t Offset, unsigned Bytes) {
    const Mark Last = One.lastWrite();
    if (!Last)
      return true;
    if (hidesReductions(One, Thread))
      suspectGlobal(Past, Offset, Bytes, Access::Read, Thread);
    const Visit Write = visitOf(Last);
    const Place Here = At.plus(Offset - At.Offset);
    if (!I.NonCoherent && C->Order.precedes(Write.When, Thread))
      return checkGlobalProxy(Here, Write, Access::Read, Thread);
    if (!I.NonCoherent && (Last.Excused || morallyStrong(K.Code[Write.Pc], I, C->Order.distance(Write.When, Thread)))) {
      Result.Shown.PollsDevice |= I.Strong && !I.Discards && C->Order.distance(Write.When, Thread) >= Scope::Device;
      return true;
    }
    const Taint Part = doubtGlobal({Cause::Unordered, Hazard::GlobalRace, P->Pc, Write.Pc, Here}, [&] {
      return formatv("{0} reads {1} {2}", threadName(Thread), placeName(Here),
                     I.NonCoherent ? "through the read-only cache (ld.global.nc), which need not show the write by " +
                                         threadName(Write.When)
                                   : unorderedWith(Write, I, "with nothing to order it after"));
    });
    Doubts |= {Part.Bits & bitsOf(At.Offset, Offset, Bytes), Part.Origin};
    return true;
  });
  return Doubts;
}

/// Visits the suspects that an earlier run found to come next, each with the bytes that it has in common with these.
void Machine::forEachSuspect(const Place &At, uint64_t Size,
                             function_ref<void(const Suspect &, const Place &, unsigned)> Visit) const {
  const History &Past = *At.Within->Past;
  Past.forEachChunk(At.Offset, Size, [&](uint64_t Chunk, uint16_t Left, uint64_t First) {
    const auto All = Past.Watched->find(Chunk);
    if (All == Past.Watched->end())
      return;
    const uint64_t ChunkStart = First - countr_zero(Left);
    const Suspect *Next = partition_point(All->second, [&](const Suspect &One) { return One.Serial <= Writes; });
    for (const Suspect &One : ArrayRef(Next, All->second.end()).take_front(SuspectsPerAccess))
      if (const uint16_t Common = One.Bytes & Left)
        Visit(One, At.plus(ChunkStart + countr_zero(Common) - At.Offset), popcount(Common));
  });
}

Taint Machine::watchGlobalRead(const Place &At, uint64_t Size, unsigned Agent, uint32_t Pc) {
  Taint Doubts;
  forEachSuspect(At, Size, [&](const Suspect &One, const Place &Here, unsigned Bytes) {
    const std::optional<Cause> Why = One.Reads ? std::nullopt : overtakes(One, Agent, Pc, Plane::GlobalProxy);
    if (!Why)
      return;
    const Hazard Excuse = Why == Cause::Unfenced ? Hazard::UnfencedProxy : Hazard::GlobalRace;
    const Taint Part = doubtGlobal({*Why, Excuse, Pc, One.Pc, Here}, [&] {
      const Stamp Writer{One.Writer.Thread, 0, One.Writer.Cluster};
      return formatv("{0} reads {1} {2}", Agent < C->Warps.size() * WarpSize ? threadName(Agent) : "a bulk copy",
                     placeName(Here),
                     Why == Cause::Unfenced ? unfencedBefore(K.Code[One.Pc], threadName(Writer))
                     : K.Code[Pc].NonCoherent
                         ? "through the read-only cache (ld.global.nc), though " + threadName(Writer) + " writes it"
                         : unorderedWith({Writer, One.Pc}, K.Code[Pc], "with nothing to order it before"));
    });
    Doubts |= {Part.Bits & bitsOf(At.Offset, Here.Offset, Bytes), Part.Origin};
  });
  return Doubts;
}

bool Machine::watchReduction(const Place &At, uint64_t Size, unsigned Thread) {
  forEachSuspect(At, Size, [&](const Suspect &One, const Place &Here, unsigned) {
    if (At.Within->Past->Racy || K.Code[One.Pc].Strong || One.Writer.covers(C->Order.stamp(Thread)))
      return;
    Fault Problem = faultHere(Kind::Race,
                              formatv("{0} updates {1} with nothing to order it before the plain {2} by {3}",
                                      threadName(Thread), placeName(Here), One.Reads ? "read" : "write",
                                      threadName({One.Writer.Thread, 0, One.Writer.Cluster})),
                              One.Pc, Hazard::GlobalRace);
    Problem.BothWrite = !One.Reads;
    reportGlobalRace(std::move(Problem), Here);
  });
  return !Result.Failure;
}

void Machine::suspectGlobal(History &Past, uint64_t Offset, unsigned Size, Access How, unsigned Thread) {
  Past.forEachChunk(Offset, Size, [&](uint64_t Chunk, uint16_t Covered, uint64_t) {
    if (std::optional<Suspect> Next = suspect(Thread)) {
      Next->Reads = How == Access::Read;
      Next->Serial += Next->Reads;
      Next->Bytes = Covered;
      Past.Found[Chunk].push_back(std::move(*Next));
    }
  });
}

/// Whether a plain access may race with reductions other than the last. Only the first such access is asked about.
bool Machine::hidesReductions(GlobalCell &One, unsigned Thread) const {
  if (One.Strong.Who == Mark::OneThread || One.Strong.Excused || K.Code[P->Pc].Strong ||
      outlinePrecedes(One.Strong, Plane::Happened, Thread))
    return false;
  One.Strong.Who = Mark::OneThread;
  return true;
}

/// Whose accesses a new mark stands for, if it has to stand for those of an old one too.
Mark::Outline Machine::widen(Mark Old, Mark Made, unsigned Agent) const {
  const Stamp Last = visitOf(Old).When;
  if (Last.Agent == Agent && Last.Cluster == C->Order.cluster() && Old.Who <= Mark::NonCoherent)
    return Mark::Outline(Old.Who | Made.Who);
  if (Agent >= C->Warps.size() * WarpSize || Made.Who == Mark::NonCoherent || Old.Who == Mark::NonCoherent ||
      Old.Who == Mark::Anyone)
    return Mark::Anyone;
  if (outlinePrecedes(Old, Plane::Happened, Agent))
    return Mark::OneThread;
  return C->Order.distance(Last, Agent) == Scope::Block ? Mark::WholeBlock : Mark::Anyone;
}

/// Keeps a read for the writes after it. A copy reads until it lands, perhaps on behalf of an mbarrier.
Taint Machine::noteGlobalRead(const Place &At, uint64_t Size, unsigned Agent, uint32_t Pc) {
  History &Past = *At.Within->Past;
  if (Past.Racy)
    return {};
  if (Past.keepsReads()) {
    Past.ReadsLeft -= !Past.Written;
    const Instruction &I = K.Code[Pc];
    Mark Made = mark(Agent, Pc);
    Made.Who = I.NonCoherent ? Mark::NonCoherent : Mark::OneThread;
    Made.Excused = I.Strong && I.Reach >= Scope::Device;
    Past.forEachCell(At.Offset, Size, History::Need::Present, [&](GlobalCell &One, uint64_t, unsigned) {
      if (const Mark Old = std::exchange(One.Read, Made)) {
        One.Read.Excused &= Old.Excused;
        One.Read.Who = widen(Old, Made, Agent);
      }
      return true;
    });
    chargeHistory(Past);
  }
  return Past.Watched ? watchGlobalRead(At, Size, Agent, Pc) : Taint();
}

Taint Machine::readGlobal(const Place &At, uint64_t Size, unsigned Thread) {
  if (!isWatched(*At.Within))
    return {};
  Taint Doubts = checkGlobalRead(At, Size, Thread);
  Doubts |= noteGlobalRead(At, Size, Thread, P->Pc);
  return Doubts;
}

Mask Machine::doubtfulGlobalLoads(Region &Within, const Row &Offsets, unsigned Size, Mask Members) {
  auto IsUnwritten = [](GlobalCell &One, uint64_t, unsigned) { return !One.lastWrite(); };
  Mask Doubtful = 0;
  uint64_t Last = 0, Repeats = 0;
  bool Settled = false;
  for (const unsigned Lane : Lanes{Members}) {
    const uint64_t Offset = Offsets[Lane];
    Repeats = std::exchange(Last, Offset) == Offset ? Repeats + 1 : 1;
    // Two lanes that read the same bytes leave a mark that stands for their whole block.
    if (Repeats == 3)
      Settled = !WatchesEarlyAccesses && !Within.Past->watches(Offset, Size) &&
                Within.Past->forEachCell(Offset, Size, History::Need::Existing, IsUnwritten);
    if ((Repeats < 3 || !Settled) && readGlobal({&Within.Data[Offset], nullptr, &Within, Offset}, Size, thread(Lane)))
      Doubtful |= Mask(1) << Lane;
  }
  return Doubtful;
}

/// Whether the mark alone shows that all the reads it stands for come before the thread's present.
bool Machine::outlinePrecedes(Mark Read, Plane In, unsigned Thread) const {
  const Stamp When = visitOf(Read).When;
  switch (Read.Who) {
  case Mark::NonCoherent:
    if (When.Agent != Thread || When.Cluster != C->Order.cluster())
      return false;
    [[fallthrough]];
  case Mark::OneThread:
    return C->Order.precedes(When, Thread) && (In == Plane::Happened || C->Order.fenced(When, In, Thread));
  case Mark::WholeBlock:
    return C->Order.blockPrecedes(When, Plane::Happened, Thread) && C->Order.blockPrecedes(When, In, Thread);
  default:
    return false;
  }
}

bool Machine::chargeHistory(History &Past) { return !Past.Growth || reserve(std::exchange(Past.Growth, 0)); }

bool Machine::reportGlobalRace(Fault Problem, const Place &At) {
  Problem.Buffer = At.Within->Buffer;
  Problem.Offset = At.Offset;
  At.Within->Shown->Races = At.Within->Past->Racy = true;
  return report(std::move(Problem));
}

/// Holds a write against the ones before it. Agrees is set if it races with one, but stores what that one did.
bool Machine::checkGlobalOverwrite(const Place &At, const GlobalCell &One, bool Changes, unsigned Thread,
                                   bool &Agrees) {
  const Instruction &I = K.Code[P->Pc];
  for (const Mark *Old : {&One.Strong, &One.Plain}) {
    if (!*Old)
      continue;
    const Visit Write = visitOf(*Old);
    const Instruction &Other = K.Code[Write.Pc];
    if (C->Order.precedes(Write.When, Thread)) {
      Agrees |= Old == &One.Plain && Old->Excused && !Changes;
      if ((Old == &One.Strong || !One.Strong) && !checkGlobalProxy(At, Write, Access::Write, Thread))
        return false;
    } else if (morallyStrong(Other, I, C->Order.distance(Write.When, Thread)) || (Other.Strong && Old->Excused)) {
      continue;
    } else if (!Changes && I.Code != Op::Atomic && Other.Code != Op::Atomic) {
      Agrees = At.Within->Shown->RepeatsStores = true;
    } else {
      Fault Problem = faultHere(Kind::Race,
                                formatv("{0} writes {1} {2}", threadName(Thread), placeName(At),
                                        unorderedWith(Write, I, "with nothing to order it after")),
                                Write.Pc, Hazard::GlobalRace);
      Problem.BothWrite = true;
      return reportGlobalRace(std::move(Problem), At);
    }
  }
  return true;
}

bool Machine::writeGlobal(const Place &At, const uint8_t *Data, uint64_t Size, unsigned Thread) {
  if (!At.Within->Past)
    return true;
  History &Past = *At.Within->Past;
  const Instruction &I = K.Code[P->Pc];
  // An atomic whose result is used has seen all those before it.
  if (I.Discards && Past.Watched && !watchReduction(At, Size, Thread))
    return false;
  ++Writes;
  if (WatchesEarlyAccesses && isTooEarly(At, Size, Access::Write, Thread))
    return fail(Kind::Race, formatv("{0} writes {1} before griddepcontrol.wait, which the original waits for first, as "
                                    "an earlier grid may still use it",
                                    threadName(Thread), placeName(At)));
  if (Past.Racy)
    return true;
  const Mark Made = mark(Thread, P->Pc);
  const Plane Needed = overlooks(Hazard::UnfencedProxy) ? Plane::Happened : proxyBetween({}, I, Plane::GlobalProxy);
  Past.forEachCell(At.Offset, Size, History::Need::Exact, [&](GlobalCell &One, uint64_t Offset, unsigned Bytes) {
    const Place Here = At.plus(Offset - At.Offset);
    bool Agrees = false, Cleared = true;
    if (One.lastWrite()) {
      const bool Changes = std::memcmp(Here.Data, Data + (Offset - At.Offset), Bytes) != 0;
      if (!checkGlobalOverwrite(Here, One, Changes, Thread, Agrees) || Past.Racy)
        return false;
    } else if (!Past.Unkept.empty()) {
      const uint64_t Bit = Offset + At.Within->Start % 64;
      Cleared = !(Past.Unkept[Bit / 64] >> Bit % 64 & maskTrailingOnes<uint64_t>(Bytes));
    }
    if (One.Read && !(One.Read.Excused && I.Strong && I.Reach >= Scope::Device))
      Cleared &= outlinePrecedes(One.Read, Needed, Thread);
    if (!Agrees && (!Cleared || hidesReductions(One, Thread)))
      suspectGlobal(Past, Offset, Bytes, Access::Write, Thread);
    if (!I.Strong)
      One = {Made};
    else if (const Mark Old = std::exchange(One.Strong, Made); Old && I.Discards)
      One.Strong.Who = widen(Old, Made, Thread);
    One.Plain.Excused |= Agrees && !I.Strong;
    return true;
  });
  return chargeHistory(Past) && !Result.Failure;
}

/// A bulk store has written by the time of its wait, and no sooner.
void Machine::landGlobal(const Copy &Done) {
  History *Past = Done.To.Within->Past.get();
  if (!Past || Past->Racy)
    return;
  const Mark Made = mark(Done.Thread, Done.Pc);
  Past->forEachCell(Done.To.Offset, Done.Size, History::Need::Existing, [&](GlobalCell &One, uint64_t, unsigned) {
    One.Plain = {Made.Index, Made.Lane, Mark::OneThread, One.Plain.Excused};
    return true;
  });
}

} // namespace memlift::cpu
