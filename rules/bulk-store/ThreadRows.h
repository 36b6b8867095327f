// In: a loop in which each thread stores a row of its own, so that a warp's store touches a sector for each lane.
// Out: the loop in a lambda that fills a row in shared memory, which the thread then sends with one bulk copy.
#pragma once

#include "rules/plan/Proposal.h"

namespace memlift::stores {

/// Whether the kernel's own loop round this write stores a long row, whose place differs between threads.
bool fillsThreadRow(Kernel &In, const Node &Store);

Proposal proposeThreadRow(Program &Unit, const SourceText &Source, Kernel &In, const Node &Store);

} // namespace memlift::stores
