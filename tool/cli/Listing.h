// In: what a command found. Out: which findings and kernels a report lists, in which order, and what it only counts.
// Under `--simplest` no prediction decides anything, so the order is that of the sources.
#pragma once

#include "tool/cli/Report.h"

namespace memlift {

/// The fixable ones and then the others that would pay, each by falling gain, and then the rest by place.
std::vector<const Finding *> rankedFindings(const Report &Done, const Options &Given);
/// Those of them that a person is shown.
std::vector<const Finding *> listedFindings(const Report &Done, const Options &Given);
/// By the falling gain of the rewrites that are kept.
std::vector<Assessment> rankedKernels(const Report &Done, const Options &Given);

/// For each rule of which `--missed` leaves findings out, a sentence on how many, and on how to see them.
std::vector<std::string> unlistedMessages(const Report &Done, const Options &Given);

} // namespace memlift
