// What every rule that works a tile ahead of a loop asks: which loops there are, and which reads may be made early.
#pragma once

#include "rules/analysis/Fission.h"
#include "rules/analysis/Ranges.h"
#include "rules/plan/Planning.h"

namespace memlift {

/// Adds each loop that fills a tile and is not taken as a site, whose match is its first fill. The fills that no such
/// loop loads from global memory are refused in these words.
void findFillingLoops(Planning &Plan, Kernel &In, const Reason &NoLoop, StringRef LeftAlone = "");

/// Slices the loop, and the calls that hold the fetches, for a loader that has something to do.
OrReason<Fission> sliceForLoader(const KernelModel &Model, LoopRegion &Loop, const Node &Fill, ArrayRef<Fetch> Fetches,
                                 ArrayRef<const Node *> Stores = {}, ArrayRef<const Node *> Ignored = {});

/// Why no load may move across this node: another block may be the writer of a later tile, and an atomic whose result
/// is used may be how the loop waits for it.
std::optional<Reason> checkCrossing(const Node &Step);

/// Why the reads cannot be made before the writes in Crossed. What only takes two kernel parameters to be apart goes to
/// Assumption, unless that is set, and to Assumed.
std::optional<Reason> checkWrites(const KernelModel &Model, Span Crossed, ArrayRef<const Node *> Reads,
                                  std::optional<Reason> &Assumption, SmallVectorImpl<Clash> &Assumed);

/// Why there is never a next tile.
std::optional<Reason> checkRepeats(Arithmetic &Values, const Node &Loop);

} // namespace memlift
