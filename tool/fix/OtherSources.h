// In: a kernel's definition. Out: what the sources of the build that are not being rewritten may do with that kernel.
#pragma once

#include "tool/project/Selection.h"
#include "tool/project/Unit.h"

namespace memlift {

/// As parseUnit. A kernel that another source may launch keeps its parameters.
Unit parseInBuild(const Command &Build, ParseOptions Options, const Selection &Files);

} // namespace memlift
