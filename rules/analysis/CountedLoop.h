// Loops of the form `for (i = start; ...; i += step)`.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

struct CountedLoop {
  const VarDecl *Counter = nullptr;
  const Object *Storage = nullptr;
  const Expr *Start = nullptr;
  const Expr *Step = nullptr; ///< Null for `++i`.
};

/// Start and Step are integers with no effects and no reads of memory, and only the step changes the counter.
std::optional<CountedLoop> matchCountedLoop(const KernelModel &Model, const Node &Loop);
/// The same, but the step may change other variables too, as in `++i, row += 4`.
std::optional<CountedLoop> matchCounter(const KernelModel &Model, const Node &Loop);

/// The first `x < constant` or `x <= constant` that the loop's condition is, or has among the operands of its `&&`.
const BinaryOperator *constantLimitOf(const KernelModel &Model, const Node &Loop);

} // namespace memlift
