// In: a kernel and one of its launches. Out: the memory that a GPU may compare as numbers, since atomics may sum into
// it.
#pragma once

#include "tool/verify/Pairing.h"
#include "tool/verify/gpu/Bundle.h"

namespace memlift::checking {

/// Nothing, unless the original has floating-point atomics. Unordered is as in KernelVerdict.
gpu::PossibleSums possibleSums(const PairedKernel &Subject, const PreparedLaunch &Given,
                               const std::set<std::string> &Unordered);

} // namespace memlift::checking
