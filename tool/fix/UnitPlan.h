// In: one compile command. Out: its unit, with the findings.
// The file is parsed for the device side only: again on its new layout, and for each architecture that it tests for.
#pragma once

#include "tool/project/Unit.h"

namespace memlift {

/// Failures, a crash of Clang among them, are in the unit's Errors.
Unit parseUnit(const Command &Build, const ParseOptions &Options);

/// Adds what `.clang-tidy` and the unit's command say, as parseUnit does.
llvm::Error completeOptions(const Unit &Parsed, ParseOptions &Options);

} // namespace memlift
