// What every rule that works a tile ahead of a loop asks: which loops there are, and which reads may be made early.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

struct FillingLoops {
  /// Each loop with its first fill. An inner loop runs more often, so it comes first.
  SmallVector<std::pair<const Node *, const Node *>, 0> Loops;
  SmallVector<const Node *> OtherFills; ///< No loop with a barrier loads these from global memory.
};
FillingLoops findFillingLoops(const KernelModel &Model);

/// Why no load may move across this node: another block may be the writer of a later tile.
std::optional<Reason> checkCrossing(const Node &Step);

/// Why the reads cannot be made before the writes in Crossed. What only takes two kernel parameters to be apart goes to
/// Assumption, unless that is set.
std::optional<Reason> checkWrites(const KernelModel &Model, Span Crossed, ArrayRef<const Node *> Reads,
                                  std::optional<Reason> &Assumption);

/// Why there is never a next tile.
std::optional<Reason> checkRepeats(Arithmetic &Values, const Node &Loop);

} // namespace memlift
