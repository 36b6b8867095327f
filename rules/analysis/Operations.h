// About how many instructions a statement's own arithmetic compiles to.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/cost/Workload.h"

namespace memlift {

/// For one run of a statement that holds no other, or of a condition. Inlined calls have statements of their own.
/// Integers count only if they are made from data, since the compiler folds or hoists most indices. Unrolled are the
/// counters that it takes for constants.
const InstructionMix &operationsIn(Arithmetic &Values, const Node &Statement, ArrayRef<const VarDecl *> Unrolled);

} // namespace memlift
