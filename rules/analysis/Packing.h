// Lvalues that may be less aligned than their types.
#pragma once

#include "rules/analysis/Model.h"

namespace memlift {

/// Whether the lvalue is a bit-field or lies in a packed struct, so that its type says nothing of its alignment.
bool isPacked(const Expr &Place);

} // namespace memlift
