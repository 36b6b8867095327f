// Vector clocks over all the agents of a launch. An agent is a thread, or an mbarrier that completed a copy.
// Barriers give whole warps and blocks one time, so a clock is stored as the few steps of a step function.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/IntrusiveRefCntPtr.h"
#include "llvm/ADT/SmallVector.h"

namespace memlift::cpu {

/// Who made an access, and when. Each cluster has its own time, and they are numbered from 1 as they start.
struct Stamp {
  static constexpr uint32_t Here = 0, EarlierGrid = ~uint32_t(0);
  unsigned Agent = 0;
  uint32_t Time = 0, Cluster = Here;
  bool operator==(const Stamp &) const = default;
};

/// What a clock knows of an access. A fence copies what its thread knows to another plane, and from there it travels
/// with every barrier and flag. So a thread knows of an access in that plane if the fence lies on a path between them.
enum class Plane : uint8_t {
  Happened,
  // A proxy fence has followed it in some thread.
  SharedProxy,
  GlobalProxy,
  Alias,
  // A fence has followed it in its own thread.
  OwnSharedProxy,
  OwnClusterProxy,
  OwnGlobalProxy,
  OwnInit,
  /// If it is an `mbarrier.init`, it has happened: all that `fence.mbarrier_init` releases.
  Initialised,
};

/// For each agent, the time before which all of its accesses are known. A value, whose copies share their steps.
class Clock {
public:
  /// The time of the agents from this one up to the next step's.
  struct Step {
    uint64_t From = 0;
    uint32_t Time = 0;
    bool operator==(const Step &) const = default;
  };
  using Steps = llvm::SmallVector<Step, 16>;
  static uint64_t key(uint32_t Cluster, unsigned Agent, Plane In = Plane::Happened) {
    return uint64_t(In) << PlaneShift | uint64_t(Cluster) << ClusterShift | Agent;
  }
  static void append(Steps &Into, Step Next) {
    if (!Into.empty() && Into.back().From == Next.From)
      Into.pop_back();
    if (Next.Time != (Into.empty() ? 0 : Into.back().Time))
      Into.push_back(Next);
  }

  Clock() = default;
  explicit Clock(llvm::ArrayRef<Step> Sorted);
  /// Knows of one agent.
  Clock(uint64_t Key, uint32_t Time) : Clock({{Key, Time}, {Key + 1, 0}}) {}

  explicit operator bool() const { return bool(Held); }
  /// Whether they are copies of one clock.
  bool operator==(const Clock &) const = default;
  size_t size() const { return steps().size(); }
  /// The earliest time of Count agents.
  uint32_t at(uint64_t Key, unsigned Count = 1) const { return Held ? least(Key, Count) : 0; }
  Clock &operator|=(const Clock &Other);
  /// What it knows to have happened, moved to another plane.
  Clock in(Plane Other) const;

  /// Of all the clocks that the calling thread holds.
  static uint64_t bytesInUse();

private:
  static constexpr unsigned ClusterShift = 20, PlaneShift = 56;
  struct Storage : llvm::RefCountedBase<Storage> {
    explicit Storage(llvm::ArrayRef<Step> Sorted);
    ~Storage();
    const llvm::SmallVector<Step, 6> All;
    mutable uint32_t LastFound = 0; ///< The end of a step. Neighbouring bytes mostly ask about the same agent.
  };
  llvm::ArrayRef<Step> steps() const { return Held ? llvm::ArrayRef(Held->All) : llvm::ArrayRef<Step>(); }
  uint32_t least(uint64_t Key, unsigned Count) const;

  llvm::IntrusiveRefCntPtr<const Storage> Held;
};

} // namespace memlift::cpu
