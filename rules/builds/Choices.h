// Macros that choose between a kernel's parameter and a constant, as a loop's bound.
#pragma once

#include "rules/model/SourceText.h"

namespace memlift {

using DefinitionsOf = llvm::function_ref<ArrayRef<TextRange>(StringRef Macro)>;

/// Whether every definition makes the text one number, or one parameter that keeps its value.
bool isAlwaysSteady(const SourceText &Source, const KernelModel &Model, TextRange Use, DefinitionsOf Definitions);

} // namespace memlift
