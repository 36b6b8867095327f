// In: a kernel's definition. Out: what the sources of the build that are not being rewritten may do with that kernel.
#pragma once

#include "tool/project/Selection.h"
#include "tool/project/Unit.h"

namespace memlift {

/// As parseUnit. A kernel keeps its parameters if another source may use it without rewriting it too.
Unit parseInBuild(const Command &Build, ParseOptions Options, const Selection &Files);

/// Whether all that the finding changes in Other's text is the parameters of its kernel's prototypes.
bool onlyRedeclares(const Finding &Found, const Unit &Other);

/// Whether the name is a word of any of the unit's files.
bool usesName(const Unit &Parsed, const std::string &Name);

/// The names of the twins that the finding adds to Other's text, if it changes nothing else there.
std::optional<std::map<std::string, const Edit *>> twinsAddedBy(const Finding &Found, const Unit &Other);

/// Whether Other names the kernel in a file that Owner does not read, as in a launch that its build leaves out.
bool namesElsewhere(const Unit &Other, const Unit &Owner, const std::string &Kernel);

/// Whether two units want the same edits. Each has its own launches, so those count only in files that both read.
bool agreeOnSharedText(const Finding &One, const Unit &OneUnit, const Finding &Other, const Unit &OtherUnit);

} // namespace memlift
