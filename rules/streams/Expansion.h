// Text for a part of a macro's expansion, such as the bound in a header like `KERNEL_LOOP(i, n)`.
#pragma once

#include "rules/model/SourceText.h"

namespace memlift {

/// As it is written, or else the macro's own operators round its arguments and named constants. Null if that would
/// lose a type or a template's argument that another build may choose.
std::optional<std::string> spellExpanded(const SourceText &Source, const Expr &Value, const Frame &In);

/// Likewise for the type of a variable.
std::optional<std::string> spellExpandedType(const VarDecl &Variable, const Frame &In);

} // namespace memlift
