// The loads of a loop as expressions that a loader can repeat, while their statements stay in the loop.
#pragma once

#include "rules/analysis/Fission.h"
#include "rules/edit/EditList.h"

namespace memlift {

/// Whole is a larger expression to repeat in place of the load's own.
OrReason<Fetch> matchFetch(const KernelModel &Model, const SourceText &Source, const LoopRegion &Loop, const Node &Load,
                           std::optional<LoadExpression> Whole = std::nullopt);

/// Whether one of Known stands for the same text in the same call.
bool isAmong(const Fetch &Load, ArrayRef<Fetch> Known);

/// The statement, behind the conditions that lead to the load.
Snippet underGuards(const SourceText &Source, const Fetch &Load, Snippet Statement);

} // namespace memlift
