// In: a kernel. Out: the sites where each thread reads or writes a struct or a short row, right behind its neighbour's,
// and a proposal for each in which the warp moves them as one block.
#pragma once

#include "rules/plan/Planning.h"

namespace memlift::rows {

/// Adds the sites, and returns their accesses.
llvm::DenseSet<const Node *> findShortRows(Planning &Plan, Kernel &In);
bool isOfShortRows(const Occurrence &Site);
void proposeShortRows(Planning &Plan, ArrayRef<Occurrence> Site);

KnobKind shortRowKnob();

} // namespace memlift::rows
