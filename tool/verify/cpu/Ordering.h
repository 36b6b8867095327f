// Happens-before, as the threads of one cluster know it.
// Block and warp barriers only raise a floor; everything else passes clocks, which threads share.
#pragma once

#include "tool/verify/cpu/Clock.h"
#include "tool/verify/cpu/Kernel.h"

namespace memlift::cpu {

/// A clock for each scope that tells two threads of a launch apart.
struct ScopedClocks : std::array<Clock, 3> {
  static constexpr Scope Scopes[] = {Scope::Block, Scope::Cluster, Scope::Device};
  /// Those that the scope takes in.
  static llvm::ArrayRef<Scope> upTo(Scope Reach) {
    return llvm::ArrayRef(Scopes).take_front(unsigned(std::min(Reach, Scope::Device)) + 1);
  }
  Clock &operator[](Scope Which) { return data()[unsigned(Which)]; }
};

/// Whether two accesses by threads this far apart may meet with nothing to order them.
inline bool morallyStrong(const Instruction &A, const Instruction &B, Scope Distance) {
  return A.Strong && B.Strong && std::min(A.Reach, B.Reach) >= Distance;
}

/// The plane in which the later of two accesses has to know of the earlier. A bulk copy's end is a fence of its own.
inline Plane proxyBetween(const Instruction &Earlier, const Instruction &Later, Plane ForBulk) {
  if ((Earlier.Code == Op::StoreMulticast) != (Later.Code == Op::StoreMulticast))
    return Plane::Alias;
  return Later.Code == Op::BulkCopy && !Later.FromLibrary && Earlier.Code != Op::BulkCopy ? ForBulk : Plane::Happened;
}

/// What one thread knew at one moment.
struct Knowledge {
  uint32_t Cluster = 0;
  unsigned Thread = 0, BlockStart = 0, BlockThreads = 0;
  uint32_t BlockFloor = 0, WarpFloor = 0;
  Clock OfBlock, Own;
  /// For these, the access has to name its cluster.
  bool covers(Stamp Access, Plane In = Plane::Happened) const;
  Scope distance(Stamp Access) const {
    return Access.Cluster != Cluster                  ? Scope::Device
           : Access.Agent - BlockStart < BlockThreads ? Scope::Block
                                                      : Scope::Cluster;
  }
};

/// Warps and threads are numbered through the cluster, with every block padded to whole warps.
class Ordering {
public:
  void reset(uint32_t Serial, unsigned Blocks, unsigned WarpsPerBlock);
  uint32_t now() const { return Now; }
  uint32_t cluster() const { return Cluster; }
  Stamp stamp(unsigned Agent) const { return {Agent, Now, Cluster}; }
  uint32_t floorOf(unsigned Rank) const { return Blocks[Rank].Floor; }
  Knowledge knowledge(unsigned Thread) const;
  bool precedes(Stamp Access, unsigned Thread) const {
    return !unaware(Access, Thread / WarpSize, Mask(1) << Thread % WarpSize);
  }
  /// Those of the lanes that the access does not precede.
  Mask unaware(Stamp Access, unsigned Warp, Mask Members) const;
  /// Whether the fence that the plane stands for lies between the access and the thread's present.
  bool fenced(Stamp Access, Plane In, unsigned Thread) const { return Access.Time < known(Access, 1, In, Thread); }
  /// Whether the thread knows of all that the access's whole block had done by then.
  bool blockPrecedes(Stamp Access, Plane In, unsigned Thread) const;
  /// The narrowest scope that takes in both.
  Scope distance(Stamp Access, unsigned Thread) const;

  void syncBlock(unsigned Rank);
  void syncWarp(unsigned Warp, Mask Members, bool AllLive);
  /// All that the lanes have done and know.
  Clock release(unsigned Warp, Mask Members);
  Clock releaseAgent(unsigned Agent) { return {Clock::key(Cluster, Agent), ++Now}; }
  void acquire(unsigned Warp, Mask Members, const Clock &From);

  /// Returns whether it acquired something that a relaxed read had seen.
  bool fence(unsigned Warp, Mask Members, const Instruction &I);
  bool hasFenced() const { return !Fenced.empty(); }
  /// A relaxed write passes on only what came before a fence, and only within that fence's scope.
  Clock releaseFenced(unsigned Warp, Mask Members, Scope To);
  /// A relaxed read acquires nothing, until its thread runs a fence of this scope.
  void acquireAtFence(unsigned Warp, Mask Members, Scope Needed, const Clock &From);

private:
  struct BlockState {
    uint32_t Floor = 1; ///< Time starts at 1, so that an access at time 0 is one that never happened.
    Clock Known;
    ScopedClocks Sequenced; ///< What came before any thread's `fence.sc`.
  };
  struct FenceState {
    ScopedClocks Before, Seen;
  };

  bool isHere(Stamp Access) const { return Access.Cluster == Stamp::Here || Access.Cluster == Cluster; }
  uint32_t known(Stamp First, unsigned Count, Plane In, unsigned Thread) const;
  Clock ownPast(unsigned Warp, Mask Members, uint32_t BlockFloor, uint32_t WarpFloor) const;
  void join(Clock &Into, const Clock &From);
  void joinFenced(unsigned Warp, Mask Members, ScopedClocks FenceState::*Which, Scope At, const Clock &From);
  void fenceProxies(unsigned Warp, Mask Members, unsigned Kinds);

  uint32_t Cluster = 0, Now = 1;
  unsigned BlockThreads = 0;
  std::vector<BlockState> Blocks;
  std::vector<uint32_t> WarpFloors;
  std::vector<Clock> Threads;
  bool AnyClock = false;
  std::vector<FenceState> Fenced; ///< By thread, once there is any.
  Clock LastInto, LastFrom, LastJoined;
};

} // namespace memlift::cpu
