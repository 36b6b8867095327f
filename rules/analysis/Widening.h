// Copies of small elements that can be made 16 bytes at a time: a copy loop over contiguous elements, or a run of
// statements that copy adjacent ones. What cannot be proved becomes a run-time test, with the original as its other
// side.
#pragma once

#include "rules/Occupancy.h"
#include "rules/analysis/Alignment.h"
#include "rules/analysis/CopySite.h"
#include "rules/analysis/CountedLoop.h"

namespace memlift {

/// The product of the block's first sides must equal a constant.
struct ShapeTest {
  unsigned Sides = 1;
  int64_t Threads = 0;
  const Expr *Written = nullptr; ///< The constant in the user's words.
};

struct WideCopy {
  const Node *Loop = nullptr; ///< Null for a run of statements.
  CountedLoop Header;
  /// The loop's iterations are spread over the block, so widening it gives elements to other threads.
  bool Spread = false;
  SmallVector<CopySite, 4> Sites;
  SmallVector<const Node *, 1> Fills; ///< The loop's plain stores, such as an else that writes zero.
  Divisibility Needs;
  SmallVector<ShapeTest, 2> Shape;
  /// The loop's named constants. The test repeats what the proof took from them, since they may be changed later.
  SmallVector<const Expr *, 2> Constants;
  const Node *TestBefore = nullptr; ///< A statement of the kernel's own body, where the arguments are still unchanged.

  bool covers(const Node &Store) const;
};

/// Sites are the copies that become asynchronous. Only those in the kernel's own text are widened.
std::vector<WideCopy> findWideCopies(Arithmetic &Values, ArrayRef<CopySite> Sites);

} // namespace memlift
