// In: a kernel's definition. Out: what the sources of the build that are not being rewritten may do with that kernel.
#pragma once

#include "tool/project/Selection.h"
#include "tool/project/Unit.h"

namespace memlift {

/// As parseUnit. A kernel keeps its parameters if another source may use it without rewriting it too.
Unit parseInBuild(const Command &Build, ParseOptions Options, const Selection &Files);

/// Whether all that the finding changes in Other's text is the parameters of its kernel's prototypes.
bool onlyRedeclares(const Finding &Found, const Unit &Other);

/// Whether two units want the same edits. Each has its own launches, so those count only in files that both read.
bool agreeOnSharedText(const Finding &One, const Unit &OneUnit, const Finding &Other, const Unit &OtherUnit);

} // namespace memlift
