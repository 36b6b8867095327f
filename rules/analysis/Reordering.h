// In: the accesses of one thread that a rewrite would make earlier, later, or only once.
// Out: whether they still see and leave the same bytes, and what a run has to test first for that.
// The original has no race, so where it does not synchronise, only the thread's own accesses matter.
#pragma once

#include "rules/analysis/Paths.h"
#include "rules/analysis/Ranges.h"

namespace memlift {

/// That the original makes these accesses at all, and that their addresses are known in time, is the caller's to show.
struct Motion {
  /// Nothing leaves these statements of one block, from First through Last. A loop is both. The test goes before First.
  const Node *First = nullptr, *Last = nullptr;
  Steps Early; ///< Loads that may pass any store that ran before them, in their own trip or an earlier one.
  Steps Late;  ///< Stores that may pass any access that runs after them, but for their own later runs.
  /// Each set has one address throughout, and a register stands for that element from First through Last.
  SmallVector<Steps, 2> Kept;
  /// Each set is served by one copy of its element in a trip, so its members keep their order within that trip.
  SmallVector<Steps, 2> Together;
  /// The accesses whose real addresses the rewrite can test one by one, if they cannot be bounded: gathers, scatters.
  Steps Watchable;
  Steps Entered; ///< Loops that have to have a trip whenever they are reached, or the test fails.
  /// The trips go to other threads of the block, and so run in any order. The test covers all those threads.
  bool ForBlock = false;

  Span window() const { return {First->Index, Last->End}; }
};

struct Reordering {
  Motion Moved;
  Ranges Test;
  Steps Bounded; ///< The accesses whose addresses the test repeats, for Grounds::Bounded.

  /// Without one, the motion is always right, but for Test.Watched.
  bool needsTest() const {
    return !Test.Apart.empty() || !Test.ApartOrSame.empty() || !Test.NonZero.empty() || !Test.Entries.empty();
  }
  /// Runs the proofs again, for Grounds::Holds.
  bool holds(Arithmetic &Values) const;

  /// Two accesses that the arithmetic keeps apart: in one trip, or with Second in a later trip of Carrier.
  struct Proved {
    const Node *First, *Second, *Carrier;
  };
  std::vector<Proved> Apart;
};

/// Values is the kernel's, or that inside the frame of First. If the statements hold a barrier or a warp-wide
/// operation, the test is the same in all threads of a block, and nothing is watched. Otherwise each thread has its own
/// answer. To find out which of several loads may move, ask for each alone.
OrReason<Reordering> findReordering(Arithmetic &Values, const Motion &Moved);

} // namespace memlift
