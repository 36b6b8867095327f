#include "tool/verify/cpu/Ordering.h"

using namespace llvm;

namespace memlift::cpu {

/// Flags share clocks by hash, which bounds memory. A collision can hide a race, but cannot invent one.
constexpr size_t FlagBuckets = 1021;
constexpr size_t RecentFences = 64;

void Clock::join(const Clock *Other) {
  if (!Other)
    return;
  Times.resize(std::max(Times.size(), Other->Times.size()));
  std::transform(Other->Times.begin(), Other->Times.end(), Times.begin(), Times.begin(),
                 [](uint32_t A, uint32_t B) { return std::max(A, B); });
}

void Clock::raise(unsigned First, unsigned Count, uint32_t Time) {
  Times.resize(std::max<size_t>(Times.size(), First + Count));
  for (uint32_t &Known : MutableArrayRef(Times).slice(First, Count))
    Known = std::max(Known, Time);
}

static bool holds(const SharedClock &Known, Stamp Access) {
  return Known && Access.Agent < Known->Times.size() && Access.Time < Known->Times[Access.Agent];
}

bool Knowledge::covers(Stamp Access) const {
  return Access.Agent == Thread || (Access.Agent - BlockStart < BlockThreads && Access.Time < BlockFloor) ||
         (Access.Agent / WarpSize == Thread / WarpSize && Access.Time < WarpFloor) || holds(OfBlock, Access) ||
         holds(Own, Access);
}

/// The same question as Knowledge::covers, for the present and for many lanes.
Mask Ordering::unaware(Stamp Access, unsigned Warp, Mask Members) const {
  const unsigned Rank = Blocks.size() > 1 ? Warp * WarpSize / BlockThreads : 0;
  if (Access.Agent / WarpSize == Warp)
    Members &= Access.Time < WarpFloors[Warp] ? 0 : ~(Mask(1) << Access.Agent % WarpSize);
  if ((Access.Agent - Rank * BlockThreads < BlockThreads && Access.Time < Blocks[Rank].Floor) ||
      holds(Blocks[Rank].Known, Access))
    return 0;
  for (const unsigned Lane : Lanes{Members})
    Members &= ~(Mask(holds(Threads[Warp * WarpSize + Lane], Access)) << Lane);
  return Members;
}

void Ordering::reset(unsigned BlockCount, unsigned WarpsPerBlock) {
  *this = Ordering();
  BlockThreads = WarpsPerBlock * WarpSize;
  Blocks.resize(BlockCount);
  WarpFloors.resize(size_t(BlockCount) * WarpsPerBlock);
  Threads.resize(size_t(BlockCount) * BlockThreads);
}

Knowledge Ordering::knowledge(unsigned Thread) const {
  const unsigned Rank = Thread / BlockThreads;
  const BlockState &Block = Blocks[Rank];
  return {Thread,      Rank * BlockThreads, BlockThreads, Block.Floor, WarpFloors[Thread / WarpSize],
          Block.Known, Threads[Thread]};
}

/// The lanes of a warp mostly ask for the same join one after another, so the last one is remembered.
SharedClock Ordering::joined(const SharedClock &A, const SharedClock &B) {
  if (!A || !B || A == B)
    return A ? A : B;
  if (B != LastB || (A != LastA && A != LastJoined)) {
    auto Both = makeIntrusiveRefCnt<CountedClock>(*A);
    Both->join(B.get());
    LastA = A;
    LastB = B;
    LastJoined = std::move(Both);
  }
  return LastJoined;
}

void Ordering::syncBlock(unsigned Rank) {
  BlockState &Block = Blocks[Rank];
  Block.Floor = ++Now;
  if (!AnyClock)
    return;
  for (SharedClock &Own : MutableArrayRef(Threads).slice(size_t(Rank) * BlockThreads, BlockThreads)) {
    Block.Known = joined(Block.Known, Own);
    Own = nullptr;
  }
}

void Ordering::syncWarp(unsigned Warp, Mask Members, bool AllLive) {
  SharedClock Common;
  if (AllLive) {
    WarpFloors[Warp] = ++Now;
  } else {
    auto Fresh = makeIntrusiveRefCnt<CountedClock>();
    ++Now;
    for (const unsigned Lane : Lanes{Members})
      Fresh->raise(Warp * WarpSize + Lane, 1, Now);
    Common = std::move(Fresh);
    AnyClock = true;
  }
  if (!AnyClock)
    return;
  for (const unsigned Lane : Lanes{Members})
    Common = joined(Common, Threads[Warp * WarpSize + Lane]);
  for (const unsigned Lane : Lanes{Members})
    Threads[Warp * WarpSize + Lane] = Common;
}

void Ordering::release(unsigned Warp, Mask Members, Clock &Into) {
  if (!Members)
    return;
  const unsigned First = Warp * WarpSize, Rank = First / BlockThreads;
  Into.raise(Rank * BlockThreads, BlockThreads, Blocks[Rank].Floor);
  Into.raise(First, WarpSize, WarpFloors[Warp]);
  Into.join(Blocks[Rank].Known.get());
  ++Now;
  const Clock *Last = nullptr;
  for (const unsigned Lane : Lanes{Members}) {
    Into.Times[First + Lane] = Now;
    if (const Clock *Own = Threads[First + Lane].get(); std::exchange(Last, Own) != Own)
      Into.join(Own);
  }
}

void Ordering::acquire(unsigned Warp, Mask Members, const SharedClock &From) {
  AnyClock |= bool(From);
  for (const unsigned Lane : Lanes{Members}) {
    SharedClock &Own = Threads[Warp * WarpSize + Lane];
    Own = joined(Own, From);
  }
}

void Ordering::fence(unsigned Warp, Mask Members, unsigned Kinds) {
  Fenced.resize(Threads.size());
  IntrusiveRefCntPtr<CountedClock> Before;
  if (Kinds & MemoryFence) {
    Before = makeIntrusiveRefCnt<CountedClock>();
    release(Warp, Members, *Before);
  }
  ++Now;
  for (const unsigned Lane : Lanes{Members}) {
    Fences &Own = Fenced[Warp * WarpSize + Lane];
    if (Before)
      Own.Before = Before;
    if (Kinds == MemoryFence)
      continue;
    if (Own.Recent.size() == RecentFences)
      Own.Recent.erase(Own.Recent.begin());
    Own.Recent.emplace_back(Now, Kinds);
  }
}

void Ordering::releaseFenced(unsigned Warp, Mask Members, Clock &Into) const {
  const Clock *Last = nullptr;
  for (const unsigned Lane : Lanes{Fenced.empty() ? 0 : Members})
    if (const Clock *Before = Fenced[Warp * WarpSize + Lane].Before.get(); std::exchange(Last, Before) != Before)
      Into.join(Before);
}

bool Ordering::fencedSince(Stamp Write, FenceKind Kind, unsigned Thread) const {
  if (Write.Agent >= Fenced.size())
    return false;
  const auto &Recent = Fenced[Write.Agent].Recent;
  for (const auto &[Time, Kinds] : Recent)
    if (Time > Write.Time && (Kinds & Kind))
      return precedes({Write.Agent, Time}, Thread);
  // The fence may be among those that were dropped.
  return Recent.size() == RecentFences && Recent.front().first > Write.Time;
}

SharedClock &Ordering::flag(uint64_t Address) {
  Flags.resize(FlagBuckets);
  return Flags[Address / 4 % FlagBuckets];
}

void Ordering::publish(uint64_t Address, unsigned Thread) {
  if (Fenced.empty())
    return;
  SharedClock &Flag = flag(Address);
  Flag = joined(Flag, Fenced[Thread].Before);
}

void Ordering::observe(uint64_t Address, unsigned Thread) {
  if (!Flags.empty())
    acquire(Thread / WarpSize, Mask(1) << Thread % WarpSize, flag(Address));
}

} // namespace memlift::cpu
