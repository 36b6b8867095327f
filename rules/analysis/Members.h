// What a `const` member of a local struct was initialised with. The model does not tell a struct's members apart.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// The constructor's write that gave an integer member the value that Read sees, with the expression for that value in
/// the write's frame. Null unless the same text initialises it in every build.
std::pair<const Node *, const Expr *> initialiserSeenBy(const KernelModel &Model, const Node &Read);

} // namespace memlift
