// Async copies, from issue to landing. Whenever its bytes move, a copy is in flight until something waits for it.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace llvm;

namespace memlift::cpu {

constexpr uint64_t MaxInFlight = 1 << 20;
/// NaN in every floating-point type.
constexpr uint8_t Poison = 0xFF;

CopyQueue &Machine::queue(Groups Which, unsigned Thread) {
  std::vector<CopyQueue> &Queues = Which == Groups::Copies ? C->Copies : C->BulkStores;
  Queues.resize(C->Warps.size() * WarpSize);
  return Queues[Thread];
}

static void moveBytes(Copy &One) {
  if (std::exchange(One.Moved, true))
    return;
  // With no source, the bytes are zeros or the value of an st.async, and wait in the block.
  if (One.To.Owner)
    std::memcpy(One.To.Data, &One.To.Owner->Incoming[One.To.Offset], One.Size);
  if (One.From.Data)
    std::memmove(One.To.Data, One.From.Data, One.SourceSize);
}

bool Machine::countInFlight() {
  return ++InFlight <= MaxInFlight ||
         fail(Kind::Unmodelled, "the kernel has more than " + Twine(MaxInFlight) + " copies in flight");
}

/// Reads the source of a copy piece by piece, and passes what is doubtful on to the destination.
bool Machine::readSource(const Copy &One, function_ref<Taint(const Place &, uint64_t)> Read) {
  for (uint64_t At = 0; At < One.SourceSize && !Result.Failure; At += sizeof(Taint::Bits)) {
    const unsigned Size = std::min(sizeof(Taint::Bits), One.SourceSize - At);
    Taint Doubts = Read(One.From.plus(At), Size);
    if (!Doubts)
      continue;
    excusePadding(One.From.plus(At - At % 16), 0, 16, One.Pc, Doubts);
    if (One.To.Owner)
      taintCells(One.To.plus(At), Size, Doubts);
    else
      reachGlobal(One.To.plus(At), Size, Doubts);
  }
  return !Result.Failure;
}

bool Machine::issue(Copy &Next, const uint8_t *Data, Taint Doubts) {
  if (!countInFlight())
    return false;
  Result.UsedAsync = true;
  ++Progress;
  Next.Pc = P->Pc;
  if (Block *Owner = Next.To.Owner) {
    Owner->Incoming.resize(Owner->Shared.size());
    if (!writeShared(Next.To, Data, Next.Size, Next.Thread, Doubts, true))
      return false;
    std::memmove(&Owner->Incoming[Next.To.Offset], Data, Next.Size);
    std::memset(Next.To.Data, Poison, Next.Size);
  } else {
    if (!writeGlobal(Next.To, Data, Next.Size, Next.Thread))
      return false;
    ++Next.To.Within->Writing;
  }
  if (Next.From.Within) {
    ++Next.From.Within->Reading;
    if (isWatched(*Next.From.Within) && (Next.From.Within->Past->Written || WatchesEarlyAccesses) &&
        !readSource(Next, [&](const Place &At, uint64_t Size) { return checkGlobalRead(At, Size, Next.Thread); }))
      return false;
  } else if (Next.From.Owner) {
    if (!readSource(Next, [&](const Place &At, uint64_t Size) { return readShared(At, Size, Next.Thread, Next.Pc); }))
      return false;
    for (Cell &Source : cells(Next.From, Next.Size))
      ++Source.Lent;
  }
  if (Plan.Copies == Schedule::Landing::Early)
    moveBytes(Next);
  return true;
}

bool Machine::copy(const Instruction &I) {
  if (Plan.CountWavefronts)
    countAccess(I, Space::Shared, P->Members, I.Index);
  for (const unsigned Lane : Lanes{P->Members}) {
    Copy Next{.Size = I.Index, .SourceSize = uint32_t(in(I.In[2])[Lane]), .Thread = thread(Lane)};
    if (Next.SourceSize > Next.Size)
      return fail(Kind::Protocol, formatv("{0} gives a source size of {1} to a copy of {2} bytes",
                                          threadName(Next.Thread), Next.SourceSize, Next.Size));
    if (!locate(Space::Shared, in(I.In[0])[Lane] + I.Offset, Next.Size, Next.Size, Access::Write, Lane, Next.To))
      return false;
    std::array<uint8_t, 16> Data{};
    if (Next.SourceSize) {
      if (!locate(Space::Global, in(I.In[1])[Lane], Next.SourceSize, Next.Size, Access::Read, Lane, Next.From))
        return false;
      std::memcpy(Data.data(), Next.From.Data, Next.SourceSize);
    }
    if (!issue(Next, Data.data(), {}))
      return false;
    CopyQueue &Queue = queue(Groups::Copies, Next.Thread);
    Next.Group = Queue.Committed;
    Next.Serial = Queue.Issued++;
    Queue.Copies.push_back(Next);
  }
  return true;
}

bool Machine::failToFence(const Place &At, const Visit &Write, unsigned Thread, Hazard Excuse) {
  return fail(
      Kind::Protocol,
      formatv("{0} starts a bulk copy that uses {1}, where {2} stored with no fence.proxy.async and barrier since",
              threadName(Thread), placeName(At), threadName(Write.When)),
      Write.Pc, Excuse);
}

/// Bulk copies work through the async proxy, which sees an ordinary store to shared memory only after the storing
/// thread's fence.
bool Machine::checkProxy(const Place &At, uint64_t Size, unsigned Thread) {
  if (!At.Owner)
    return true;
  for (const Cell &One : cells(At, Size)) {
    if (!One.Writes || One.Flags & Cell::InFlight || One.Writer != One.Issuer)
      continue;
    const Stamp Write{One.Writer, One.WriteTime};
    const bool Remote = One.Writer / WarpSize / WarpsPerBlock != At.Owner->Rank;
    const Plane Needed =
        proxyBetween(K.Code[One.WritePc], K.Code[P->Pc], Remote ? Plane::OwnClusterProxy : Plane::OwnSharedProxy);
    // A write that does not even precede the copy is reported as the race that it is.
    if (Needed != Plane::Happened && C->Order.precedes(Write, Thread) && !C->Order.fenced(Write, Needed, Thread))
      return failToFence(At, {Write, One.WritePc}, Thread, Hazard::None);
  }
  return true;
}

static uint32_t inBlock(uint32_t Address, std::optional<unsigned> Rank) {
  return Rank ? (*Rank + 1) << address::RankShift | (Address & address::WithinBlock) : Address;
}

bool Machine::bulkCopy(const Instruction &I, unsigned Lane, std::optional<unsigned> ToRank) {
  const uint32_t Size = in(I.In[2])[Lane];
  const uint64_t To = I.Where == Space::Global ? in(I.In[0])[Lane] : inBlock(in(I.In[0])[Lane], ToRank);
  Copy Next{.Size = Size, .SourceSize = Size, .Thread = thread(Lane)};
  Overhead += Size / 4;
  if (!locate(I.as<Space>(), in(I.In[1])[Lane], Size, 16, Access::Read, Lane, Next.From) ||
      !locate(I.Where, To, Size, 16, Access::Write, Lane, Next.To) || !checkProxy(Next.From, Size, Next.Thread) ||
      !checkProxy(Next.To, Size, Next.Thread))
    return false;
  if (!issue(Next, Next.From.Data, {}))
    return false;
  if (Next.To.Owner)
    return signalOnLanding(I.Where, inBlock(in(I.In[3])[Lane], ToRank), Lane, Next);
  CopyQueue &Queue = queue(Groups::Bulk, Next.Thread);
  Next.Group = Queue.Committed;
  Queue.Copies.push_back(Next);
  return true;
}

bool Machine::bulkCopies(const Instruction &I) {
  const bool Prefetches = I.Code == Op::BulkPrefetch;
  // A prefetch of one line is harmless at any address. Those of memlift.cuh promise to stay within their buffers.
  if (Prefetches && I.In.size() == 1) {
    Effects[P->Pc] |= MemoryUse::ReadsGlobal;
    for (const unsigned Lane : Lanes{I.FromLibrary ? P->Members : 0}) {
      const uint64_t Address = in(I.In[0])[Lane], Number = Address >> address::RegionShift;
      const Region *Within = Number < Regions.size() && Regions[Number].Start ? &Regions[Number] : nullptr;
      if (Within && Address - Within->Start >= Within->Data.size())
        return fail(Kind::OutOfBounds,
                    formatv("{0} prefetches byte {1} of '{2}', which has {3} bytes", threadName(thread(Lane)),
                            int64_t(Address - Within->Start), Within->Name, Within->Data.size()));
    }
    return true;
  }
  for (const unsigned Lane : Lanes{P->Members}) {
    const uint32_t Size = in(I.In[Prefetches ? 1 : 2])[Lane];
    if (Size % 16)
      return fail(Kind::Misaligned,
                  formatv("{0} gives a size of {1} bytes to a bulk operation, which needs a multiple of 16",
                          threadName(thread(Lane)), Size));
    if (Prefetches && in(I.In[0])[Lane] % 16)
      return fail(Kind::Misaligned,
                  threadName(thread(Lane)) + " prefetches in bulk from an address that is not a multiple of 16");
    if (Prefetches || !Size)
      continue;
    const bool Multicasts = I.multicasts();
    for (const unsigned Rank : Lanes{Multicasts ? uint16_t(in(I.In[4])[Lane]) : 1U})
      if (!bulkCopy(I, Lane, Multicasts ? std::optional(Rank) : std::nullopt))
        return false;
  }
  return true;
}

bool Machine::storeAsync(const Instruction &I) {
  if (C->Blocks.size() == 1)
    return fail(Kind::Protocol, "st.async is undefined in a cluster of one block");
  const ArrayRef<Slot> Values = ArrayRef(I.In).drop_front(2);
  const uint32_t Each = I.Ty.bytes(), Size = Each * Values.size();
  for (const unsigned Lane : Lanes{P->Members}) {
    Copy Next{.Size = Size, .SourceSize = Size, .Thread = thread(Lane)};
    std::array<uint8_t, 16> Data{};
    Taint Doubts;
    for (const auto &[Index, Value] : enumerate(Values)) {
      std::memcpy(&Data[Index * Each], &in(Value)[Lane], Each);
      Doubts |= taintOf(Value, Lane).spread();
    }
    if (!locate(I.Where, in(I.In[0])[Lane] + I.Offset, Size, Size, Access::Write, Lane, Next.To))
      return false;
    if (!Next.To.Owner)
      return fail(Kind::OutOfBounds, threadName(Next.Thread) + " gives st.async an address that is not shared");
    if (!issue(Next, Data.data(), Doubts) || !signalOnLanding(I.Where, in(I.In[1])[Lane], Lane, Next))
      return false;
  }
  return true;
}

bool Machine::freeSource(Copy &Done, unsigned Agent) {
  moveBytes(Done);
  if (std::exchange(Done.SourceFree, true))
    return true;
  if (Done.From.Within) {
    --Done.From.Within->Reading;
    return !isWatched(*Done.From.Within) ||
           readSource(Done, [&](const Place &At, uint64_t Size) { return noteGlobalRead(At, Size, Agent, Done.Pc); });
  }
  if (!Done.From.Owner)
    return true;
  for (Cell &Source : cells(Done.From, Done.Size))
    --Source.Lent;
  if (!Done.To.Within)
    return true;
  // A bulk store reads until its wait, so other threads need a barrier after that wait before they write.
  return readSource(Done, [&](const Place &At, uint64_t Size) { return readShared(At, Size, Done.Thread, Done.Pc); });
}

bool Machine::land(Copy &Done, unsigned Agent) {
  --InFlight;
  if (Done.To.Within) {
    --Done.To.Within->Writing;
    landGlobal(Done);
  } else {
    for (Cell &Target : cells(Done.To, Done.Size))
      if (Target.Flags & Cell::InFlight && Target.Issuer == Done.Thread) {
        Target.Flags &= ~Cell::InFlight;
        Target.Writer = Agent;
        Target.WriteTime = C->Order.now();
      }
  }
  return freeSource(Done, Agent);
}

bool Machine::wait(const Instruction &I) {
  const bool OnlyReads = I.as<Groups>() == Groups::BulkReads;
  for (const unsigned Lane : Lanes{P->Members}) {
    CopyQueue &Queue = queue(I.as<Groups>(), thread(Lane));
    auto Next = Queue.Copies.begin();
    for (; Next != Queue.Copies.end() && Next->Group + I.Index < Queue.Committed; ++Next)
      if (!(OnlyReads ? freeSource(*Next, Next->Thread) : land(*Next, Next->Thread)))
        return false;
    Overhead += Queue.Copies.size() / 16;
    if (!OnlyReads)
      Queue.Copies.erase(Queue.Copies.begin(), Next);
  }
  return true;
}

void Machine::landCopiesOf(unsigned Thread, uint64_t BeforeSerial) {
  std::vector<Copy> &Copies = queue(Groups::Copies, Thread).Copies;
  auto Next = Copies.begin();
  for (; Next != Copies.end() && Next->Serial < BeforeSerial; ++Next)
    land(*Next, Thread);
  Copies.erase(Copies.begin(), Next);
}

const Copy *Machine::findCopy(function_ref<bool(const Copy &)> Matches) {
  Overhead += InFlight / 16;
  for (const auto &Group : Resident) {
    for (const auto *Queues : {&Group->Copies, &Group->BulkStores})
      for (const CopyQueue &Queue : *Queues)
        if (const auto Hit = find_if(Queue.Copies, Matches); Hit != Queue.Copies.end())
          return &*Hit;
    for (const Block &Member : Group->Blocks)
      for (const Mbarrier &Barrier : make_second_range(Member.Mbarriers))
        if (const auto Hit = find_if(Barrier.Arriving, Matches); Hit != Barrier.Arriving.end())
          return &*Hit;
  }
  return nullptr;
}

bool Machine::checkCopiesInFlight(const Place &At, uint64_t Size, Access How, unsigned Thread) {
  auto Overlaps = [&](const Place &Other, uint64_t Length) {
    return Other.Within == At.Within && Other.Offset < At.Offset + Size && At.Offset < Other.Offset + Length;
  };
  const Copy *Hit = findCopy([&](const Copy &One) {
    return Overlaps(One.To, One.Size) || (How == Access::Write && Overlaps(One.From, One.SourceSize));
  });
  // Where the original's threads race, so may their copies. A bulk store holds the stores of many threads.
  if (!Hit ||
      ((Hit->Thread != Thread || Hit->To.Within) && At.Within->Before &&
       (At.Within->Before->Races || (How == Access::Write && At.Within->Before->RepeatsStores && Hit->To.Within))))
    return true;
  Fault Problem =
      faultHere(Kind::InFlight,
                formatv("{0} {1} {2} while an async copy {3} it, which has not been waited for, is still in flight",
                        threadName(Thread), How == Access::Read ? "reads" : "writes", placeName(At),
                        Hit->To.Within ? "to" : "from"),
                Hit->Pc, Hazard::None);
  Problem.Buffer = At.Within->Buffer;
  Problem.Offset = At.Offset;
  Problem.BothWrite = How == Access::Write && Hit->To.Within;
  return report(std::move(Problem));
}

/// A block's shared memory goes to the next block, so no bulk copy may still use it. A cp.async ends with its thread.
void Machine::retireBlock() {
  --C->LiveBlocks;
  const Copy *Left = InFlight ? findCopy([&](const Copy &One) {
    return K.Code[One.Pc].Code != Op::Copy && (One.To.Owner == B || (One.From.Owner == B && !One.SourceFree));
  })
                              : nullptr;
  if (Left) {
    conflict(Kind::InFlight,
             formatv("the block exits while an async copy by {0} {1} {2} has not been waited for",
                     threadName(Left->Thread), Left->To.Owner == B ? "to" : "from",
                     placeName(Left->To.Owner == B ? Left->To : Left->From)),
             Left->Pc, true, false);
    return;
  }
  const size_t Threads = size_t(WarpsPerBlock) * WarpSize;
  for (auto *Queues : {&C->Copies, &C->BulkStores})
    for (size_t Index = 0; Index < Threads && !Queues->empty(); ++Index) {
      CopyQueue &Queue = (*Queues)[B->Rank * Threads + Index];
      for (Copy &One : Queue.Copies)
        land(One, One.Thread);
      Queue.Copies.clear();
    }
  for (const Mbarrier &Barrier : make_second_range(B->Mbarriers))
    InFlight -= Barrier.Arriving.size();
}

} // namespace memlift::cpu
