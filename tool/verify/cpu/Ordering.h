// Happens-before among the threads of one cluster.
// An access is stamped with its agent and the time. An agent is a thread, or an mbarrier that completed a copy.
// Block and warp barriers only raise a floor; everything else passes vector clocks, which threads share.
#pragma once

#include "tool/verify/cpu/Kernel.h"

#include "llvm/ADT/IntrusiveRefCntPtr.h"

namespace memlift::cpu {

struct Stamp {
  unsigned Agent = 0;
  uint32_t Time = 0;
};

/// For each agent, the time before which all of its accesses are known to have happened.
struct Clock {
  std::vector<uint32_t> Times;
  void join(const Clock *Other);
  void raise(unsigned First, unsigned Count, uint32_t Time);
};
struct CountedClock : Clock, llvm::RefCountedBase<CountedClock> {
  explicit CountedClock(const Clock &Start = {}) : Clock(Start) {}
};
using SharedClock = llvm::IntrusiveRefCntPtr<const CountedClock>;

/// What one thread knew at one moment.
struct Knowledge {
  unsigned Thread = 0, BlockStart = 0, BlockThreads = 0;
  uint32_t BlockFloor = 0, WarpFloor = 0;
  SharedClock OfBlock, Own;
  bool covers(Stamp Access) const;
};

/// Warps and threads are numbered through the cluster, with every block padded to whole warps.
class Ordering {
public:
  void reset(unsigned Blocks, unsigned WarpsPerBlock);
  uint32_t now() const { return Now; }
  uint32_t floorOf(unsigned Rank) const { return Blocks[Rank].Floor; }
  Knowledge knowledge(unsigned Thread) const;
  bool precedes(Stamp Access, unsigned Thread) const {
    return !unaware(Access, Thread / WarpSize, Mask(1) << Thread % WarpSize);
  }
  /// Those of the lanes that the access does not precede.
  Mask unaware(Stamp Access, unsigned Warp, Mask Members) const;

  void syncBlock(unsigned Rank);
  void syncWarp(unsigned Warp, Mask Members, bool AllLive);
  void release(unsigned Warp, Mask Members, Clock &Into);
  void releaseAgent(unsigned Agent, Clock &Into) { Into.raise(Agent, 1, ++Now); }
  void acquire(unsigned Warp, Mask Members, const SharedClock &From);

  void fence(unsigned Warp, Mask Members, unsigned Kinds);
  /// A relaxed operation passes on only what came before the thread's last fence.
  void releaseFenced(unsigned Warp, Mask Members, Clock &Into) const;
  /// Whether the writer ran a fence of this kind after its write, and before Thread's present.
  bool fencedSince(Stamp Write, FenceKind Kind, unsigned Thread) const;

  /// A strong write, and a strong read, of a flag or counter.
  void publish(uint64_t Address, unsigned Thread);
  void observe(uint64_t Address, unsigned Thread);

private:
  struct BlockState {
    uint32_t Floor = 1; ///< Time starts at 1, so that an access at time 0 is one that never happened.
    SharedClock Known;
  };
  struct Fences {
    SharedClock Before;
    llvm::SmallVector<std::pair<uint32_t, unsigned>, 0> Recent; ///< The time and kinds of each proxy fence.
  };

  SharedClock joined(const SharedClock &A, const SharedClock &B);
  SharedClock &flag(uint64_t Address);

  uint32_t Now = 1;
  unsigned BlockThreads = 0;
  std::vector<BlockState> Blocks;
  std::vector<uint32_t> WarpFloors;
  std::vector<SharedClock> Threads;
  bool AnyClock = false;
  std::vector<Fences> Fenced;
  std::vector<SharedClock> Flags;
  SharedClock LastA, LastB, LastJoined;
};

} // namespace memlift::cpu
