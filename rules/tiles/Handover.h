// Whether one thread may make the copies of another.
#pragma once

#include "rules/tiles/Widening.h"

namespace memlift {

/// Whether every thread that shares the copy reaches it, and none relies on which slots are its own.
bool mayMoveWork(Arithmetic &Values, const WideCopy &Copy);

/// What a block copy takes from the thread that runs it.
struct ThreadInputs {
  SmallVector<const VarDecl *, 4> Repeated; ///< Can be declared again, for another threadIdx. In source order.
  SmallVector<const Node *> Uniform;        ///< The reads of all other variables from outside.
  unsigned Axes = 1;                        ///< How many of x, y and z are read.
};

/// Nothing if the copy depends on the thread in any other way than through the name `threadIdx` and those variables.
std::optional<ThreadInputs> findThreadInputs(const KernelModel &Model, const WideCopy &Copy);

} // namespace memlift
