// Headers of the form `for (int i = wide; wide < n; wide += step, i = wide)`, as PyTorch's kernel loops have.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// The variable whose value, converted, the local has whenever an iteration of the loop begins. Null if there is none.
const Object *counterCopiedBy(const KernelModel &Model, const Node &Loop, const Object &Copy);

} // namespace memlift
