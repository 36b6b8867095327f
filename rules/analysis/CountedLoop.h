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

} // namespace memlift
