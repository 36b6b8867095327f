// Keeps the history of shared memory, and holds each access against it.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace llvm;

namespace memlift::cpu {

constexpr uint64_t WordsPerSuspect = 32;

MutableArrayRef<Cell> Machine::cells(const Place &At, uint64_t Size) const {
  const uint64_t First = At.Offset >> K.CellShift;
  return {At.Owner->Cells.data() + First, Size ? ((At.Offset + Size - 1) >> K.CellShift) - First + 1 : 0};
}

std::pair<uint64_t, uint64_t> Machine::suspectKey(const Block &Owner, const Cell &At) const {
  return {C->Number, uint64_t(Owner.Rank) << 56 | uint64_t(&At - Owner.Cells.data()) << 32 | At.Writes};
}

/// Whether the cell's last write and this access are both strong, in scopes that take in both threads.
bool Machine::isStrongWith(const Cell &At, unsigned Thread, uint32_t Pc) const {
  return At.Flags & Cell::Strong &&
         (At.Flags & Cell::Observed ||
          morallyStrong(K.Code[At.WritePc], K.Code[Pc], C->Order.distance({At.Writer}, Thread)));
}

/// Why a read that is made now does not come safely before a write that is still to come.
std::optional<Machine::Cause> Machine::overtakes(const Suspect &Write, unsigned Reader, uint32_t Pc,
                                                 Plane ForBulk) const {
  const Instruction &Load = K.Code[Pc], &Store = K.Code[Write.Pc];
  const Stamp Read = C->Order.stamp(Reader);
  if (morallyStrong(Load, Store, Write.Writer.distance(Read)))
    return std::nullopt;
  // Compilers move a load that they take to be read-only past any barrier.
  if (Load.NonCoherent ? Read.Cluster != Write.Writer.Cluster || Reader != Write.Writer.Thread
                       : !Write.Writer.covers(Read))
    return Cause::Overtaken;
  if (!overlooks(Hazard::UnfencedProxy) && !Write.Writer.covers(Read, proxyBetween(Load, Store, ForBulk)))
    return Cause::Unfenced;
  return std::nullopt;
}

Taint Machine::readCell(Block &Owner, Cell &At, unsigned Thread, uint32_t Pc) {
  Taint Doubts;
  if (At.Flags & Cell::InFlight)
    Doubts = doubt(Cause::InFlight, Owner, At, Thread, Pc, At.Issuer, At.WritePc);
  else if (!(At.Flags & Cell::Written))
    Doubts = doubt(Cause::Unwritten, Owner, At, Thread, Pc, Thread, 0);
  else if (!isStrongWith(At, Thread, Pc) && !C->Order.precedes({At.Writer, At.WriteTime}, Thread))
    Doubts = doubt(Cause::Unordered, Owner, At, Thread, Pc, At.Issuer, At.WritePc);
  if (At.Flags & Cell::Tainted)
    Doubts |= {~uint64_t(0), Owner.Origins[&At - Owner.Cells.data()]};
  if (At.Flags & Cell::Watched || !At.Writes)
    if (const auto Next = Watched.Shared.find(suspectKey(Owner, At)); Next != Watched.Shared.end())
      if (const auto Why = overtakes(Next->second, Thread, Pc, Plane::SharedProxy))
        Doubts |= doubt(*Why, Owner, At, Thread, Pc, Next->second.Writer.Thread, Next->second.Pc);
  if (&Owner == B && Thread / WarpSize == W->Index)
    At.noteRead(W->Index, Mask(1) << Thread % WarpSize, C->Order.floorOf(B->Rank), C->Order.now());
  else
    At.Flags |= Cell::ReadRemotely;
  return Doubts;
}

Taint Machine::readShared(const Place &At, uint64_t Size, unsigned Thread, uint32_t Pc) {
  const unsigned CellBits = 8 << K.CellShift;
  Taint Doubts;
  unsigned Shift = 0;
  for (Cell &One : cells(At, Size)) {
    if (const Taint Part = readCell(*At.Owner, One, Thread, Pc))
      Doubts |= {maskTrailingOnes<uint64_t>(std::min<uint64_t>(CellBits, Size * 8)) << Shift, Part.Origin};
    Shift = (Shift + CellBits) % 64;
  }
  return Doubts;
}

bool Machine::readsPrecede(const Block &Owner, const Cell &At, unsigned Thread) const {
  if (At.Flags & Cell::ReadRemotely)
    return false;
  if (!At.ReadTime || (&Owner == B && At.ReadTime < C->Order.floorOf(B->Rank)))
    return true;
  if (At.ReadWarp == Cell::ManyWarps)
    return false;
  for (const unsigned Lane : Lanes{At.ReadLanes})
    if (!C->Order.precedes({At.ReadWarp * WarpSize + Lane, At.ReadTime}, Thread))
      return false;
  return true;
}

/// For reads that precede the thread: whether their outline shows a proxy fence after them too.
bool Machine::readsAreFenced(const Block &Owner, const Cell &At, unsigned Thread) const {
  if (!At.ReadTime || (&Owner == B && At.ReadTime < B->FencedFloor))
    return true;
  if (At.ReadWarp == Cell::ManyWarps)
    return C->Order.blockPrecedes({Owner.Warps[0].Index * WarpSize, At.ReadTime}, Plane::SharedProxy, Thread);
  for (const unsigned Lane : Lanes{At.ReadLanes})
    if (!C->Order.fenced({At.ReadWarp * WarpSize + Lane, At.ReadTime}, Plane::SharedProxy, Thread))
      return false;
  return true;
}

/// The write that is being made, if it belongs to this run's batch. A launch with several is run again for each.
std::optional<Suspect> Machine::suspect(unsigned Thread) {
  if (Writes <= Watched.End || (Found.Words > Suspects::MaxWords && Writes != Found.End))
    return std::nullopt;
  const Knowledge Known = C->Order.knowledge(Thread);
  const Clock &Newest = Known.Own ? Known.Own : Known.OfBlock;
  Found.Words += WordsPerSuspect;
  if (std::exchange(LastSuspectClock, Newest) != Newest)
    Found.Words += (Known.Own.size() + Known.OfBlock.size()) * sizeof(Clock::Step) / sizeof(uint32_t);
  Found.End = Writes;
  return Suspect{.Writer = Known, .Pc = P->Pc, .Serial = Writes};
}

bool Machine::checkMbarrierIsDead(const Block &Owner, const Cell &At, unsigned Thread) {
  const Instruction &I = K.Code[P->Pc];
  if (overlooks(Hazard::LiveMbarrier) || (I.Code == Op::Mbarrier && I.as<MbarrierOp>() == MbarrierOp::Invalidate))
    return true;
  return fail(Kind::Protocol,
              formatv("{0} {1} the mbarrier at {2}, with no mbarrier.inval since it was initialised",
                      threadName(Thread), I.Code == Op::Mbarrier ? "initialises again" : "overwrites",
                      sharedName((&At - Owner.Cells.data()) << K.CellShift)),
              At.WritePc, Hazard::LiveMbarrier);
}

/// Holds a write against the copies in flight and the previous write.
bool Machine::checkOverwrite(const Block &Owner, const Cell &At, const uint8_t *Data, unsigned Thread) {
  const Instruction &I = K.Code[P->Pc];
  const bool Flying = At.Flags & Cell::InFlight;
  const uint64_t Offset = (&At - Owner.Cells.data()) << K.CellShift;
  if (K.Scratch.holds(Offset))
    return true;
  if (At.Lent) {
    const Copy *Reader = findCopy([&](const Copy &One) {
      return One.From.Owner == &Owner && !One.SourceFree && Offset - One.From.Offset < One.Size;
    });
    return conflict(Kind::InFlight,
                    formatv("{0} writes {1} while a bulk copy by {2}, which has not been waited for, may still read it",
                            threadName(Thread), sharedName(Offset), threadName(Reader->Thread)),
                    Reader->Pc, true, false);
  }
  PlainStore Last{{At.Writer, At.WriteTime}, At.WritePc};
  unsigned Issuer = At.Issuer;
  if (isStrongWith(At, Thread, P->Pc)) {
    if (!(At.Flags & Cell::HidesPlainWrite))
      return true;
    Last = Owner.Hidden.lookup(&At - Owner.Cells.data());
    Issuer = Last.When.Agent < C->Warps.size() * WarpSize ? Last.When.Agent : Issuer;
  }
  if (!Flying && C->Order.precedes(Last.When, Thread))
    return true;
  Hazard Excuse = Hazard::None;
  if (Issuer != Thread && !std::memcmp(&(Flying ? Owner.Incoming : Owner.Shared)[Offset], Data, 1U << K.CellShift))
    Excuse = Hazard::SameValueWrites;
  else if (!Flying && Last.When.Agent / WarpSize == Thread / WarpSize)
    Excuse = Hazard::WithinWarp;
  if (any_of(Result.Tolerated, [&](const Fault &Known) { return Known.Excuse == Excuse; }))
    return true;
  const bool Copies = I.Code == Op::Copy || I.Code == Op::BulkCopy || I.Code == Op::StoreAsync;
  if (Flying)
    return conflict(Kind::InFlight,
                    formatv("{0} {1} {2} while an async copy to it by {3} is still in flight", threadName(Thread),
                            Copies ? "starts a second copy to" : "writes", sharedName(Offset), threadName(Issuer)),
                    Last.Pc, true, true, Excuse);
  return conflict(Kind::Race,
                  formatv("{0} writes {1}{2} with no barrier after the write by {3}", threadName(Thread),
                          Excuse == Hazard::SameValueWrites ? "the same value to " : "", sharedName(Offset),
                          threadName(Issuer)),
                  Last.Pc, true, true, Excuse);
}

bool Machine::writeShared(const Place &At, const uint8_t *Data, uint64_t Size, unsigned Thread, Taint Doubts,
                          bool Async) {
  Block &Owner = *At.Owner;
  const uint16_t Flags = Cell::Written | (Async ? Cell::InFlight : K.Code[P->Pc].Strong ? Cell::Strong : 0);
  const uint32_t Floor = &Owner == B ? C->Order.floorOf(B->Rank) : 0, Threads = WarpsPerBlock * WarpSize;
  const unsigned CellBytes = 1 << K.CellShift;
  const bool NeedsFence = Async && !overlooks(Hazard::UnfencedProxy) &&
                          proxyBetween({}, K.Code[P->Pc], Plane::SharedProxy) != Plane::Happened;
  Effects[P->Pc] |= MemoryUse::WritesShared;
  ++Writes;
  for (Cell &One : cells(At, Size)) {
    if (One.Flags & Cell::HoldsMbarrier && !checkMbarrierIsDead(Owner, One, Thread))
      return false;
    const bool Settled = !One.Writes || (One.WriteTime < Floor && One.Writer - B->Rank * Threads < Threads &&
                                         !(One.Flags & Cell::InFlight) && !One.Lent);
    if (!Settled && !checkOverwrite(Owner, One, Data, Thread))
      return false;
    if (!readsPrecede(Owner, One, Thread) || (NeedsFence && !readsAreFenced(Owner, One, Thread)))
      if (std::optional<Suspect> Next = suspect(Thread))
        Found.Shared[suspectKey(Owner, One)] = std::move(*Next);
    const bool Hides =
        Flags & Cell::Strong && !Settled && (One.Flags & Cell::HidesPlainWrite || !(One.Flags & Cell::Strong));
    if (Hides && !(One.Flags & Cell::Strong))
      Owner.Hidden[&One - Owner.Cells.data()] = {{One.Writer, One.WriteTime}, One.WritePc};
    One = {C->Order.now(), P->Pc, One.Writes + 1, 0, 0, 0, uint16_t(Thread), uint16_t(Thread), Flags, One.Lent};
    One.Flags |= Hides ? Cell::HidesPlainWrite : 0;
    if (!Watched.Shared.empty() && Watched.Shared.contains(suspectKey(Owner, One)))
      One.Flags |= Cell::Watched;
    Data += CellBytes;
  }
  if (Doubts)
    taintCells(At, Size, Doubts);
  return true;
}

} // namespace memlift::cpu
