// In: the files as `fix` would write them, and the kernels of which it has given something up for its cost.
// Out: those files with a NOLINT comment at each site that lint would go on offering in these kernels.
// Only ptxas or a GPU knows that cost, so without the comment lint would fail in CI for ever.
#pragma once

#include "tool/fix/Replanning.h"

namespace memlift {

/// Excuses has a few words for each such kernel. Returns the number of sites that are marked.
size_t markDeclined(const Survey &Found, const ParseOptions &Parsing, const std::map<Instance, std::string> &Excuses,
                    FileTexts &Files, Problems &Trouble);

} // namespace memlift
