// In: a thread's loop, and a policy for some of its streams. Out: a proposal that hands the loop to a driver,
//     memlift::DRIVER(apart, trips, [&](int i, SLOT &a_i, ...) { fills the slots }, [&](int i, T &a_i, ...) { body });
// One rule leads: it claims its streams and names the driver. The later rules then join, and claim what is left.
#pragma once

#include "rules/analysis/Reordering.h"
#include "rules/plan/Planning.h"
#include "rules/streams/ThreadLoop.h"

namespace memlift {

/// How a stream is to move.
struct StreamPolicy {
  Stream::Way By = Stream::Ahead;
  /// The slot's class template, a `stream_place`: "kept_place". It gets `const T`, or `T` if it takes the writes. Such
  /// a stream has to be a place, in every trip. If empty, the slot is a plain value where that can be.
  std::string Slot;
  bool TakesWrites = false; ///< Otherwise the stores stay in the body, with any load that comes after them.
  unsigned Bytes = 0;       ///< For Stream::Bytes.
};

struct ClaimedStream {
  const LoopStream *Of = nullptr;
  StreamPolicy Policy;
  SmallVector<const StreamUse *, 1> Uses; ///< Those that give way to the slot.
  Steps Reads, Writes;
  bool OpensTrip = false; ///< Its loads may be made when their trip starts, even where the buffers overlap.
};

/// A plan for one loop in one frame. It can be copied, to try several drivers on the same claims.
class Batching {
public:
  Batching(Planning &Plan, Kernel &In, const ThreadLoop &Loop) : Plan(Plan), In(In), Loop(Loop) {}

  /// Takes the stream if its accesses may move as the policy needs: loads to any earlier time in the loop, and stores
  /// to any later one. `Kept` makes both once. Returns why not.
  std::optional<Reason> claim(const LoopStream &Wanted, const StreamPolicy &Policy);
  bool isClaimed(const LoopStream &Stream) const;
  ArrayRef<ClaimedStream> claims() const { return Claims; }
  /// For all claims so far, of which there is one.
  const Reordering &order() const { return *Order; }
  /// Lets the later rules that are enabled claim the rest: plain loads that run ahead, and kept elements.
  void letOthersJoin();
  /// The 32-bit registers that one element takes, and those that one trip's `Ahead` streams do.
  unsigned registersOf(const LoopStream &Stream) const;
  unsigned registersPerTrip() const;

  /// Makes gets the streams, the tests, the batch and the registers of the `Ahead` and `Kept` streams. RestsOn gets the
  /// window, the changed accesses and the proofs. The caller sets Summary and Knobs, and may add to all.
  Proposal propose(Detail Wanted) const;

  Planning &Plan;
  Kernel &In;
  const ThreadLoop &Loop;

  // What the leading rule sets.
  bool ForBlock = false;     ///< Set before any claim, if the driver hands trips to other threads of the block.
  std::string Driver;        ///< "in_batches<8>".
  std::string MoreArguments; ///< After `apart, `, with its own comma and space.
  BatchedLoop Batch;         ///< But for its Loop.
  SmallVector<SiteProof, 2> Proofs;
  /// For Grounds::Holds. A rule that joins may add to these and to Proofs.
  SmallVector<std::function<bool(Arithmetic &)>, 1> Holds;

private:
  Motion motionOf(ArrayRef<ClaimedStream> Moved) const;

  SmallVector<ClaimedStream, 4> Claims;
  std::shared_ptr<const Reordering> Order;
};

/// A Rule::Find. A loop is a site if the rule wants one of its accesses. Its Occurrence has the loop in At.
void findThreadLoops(Planning &Plan, Kernel &In, llvm::function_ref<bool(const Node &Loop, const Node &Access)> Wants);

/// The site's loop, unless the kernel has an obstacle or a loop in or round this one is taken.
OrReason<const ThreadLoop *> threadLoopOf(Planning &Plan, const Occurrence &Site);

/// The answer for a site that is refused.
Proposal refusal(const Occurrence &Site, const Reason &Why);

} // namespace memlift
