// A kernel parameter that a macro names, as in `#define ROWS rows`. Another build may give the macro another value.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// Whether it is an integer parameter of the kernel that keeps its value, under a name that nothing hides.
bool isSteadyParameter(const KernelModel &Model, const NamedDecl &Declared);

/// If the read is of such a parameter, in the kernel's own text, the macro that is all of it. Otherwise empty.
StringRef macroForParameter(const KernelModel &Model, const Node &Read);

} // namespace memlift
