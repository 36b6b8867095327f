// In: what a GPU found for each launch and variant. Out: each variant's speed, and which of them, if any, wins.
#pragma once

#include "tool/tune/Tuning.h"
#include "tool/verify/gpu/Results.h"

namespace memlift::tuning {

/// Whether the difference is more than the noise of both.
bool beats(const Timing &One, const Timing &Other);

/// Updates the variants that the results name, and then the kernel's result.
void rank(Campaign &Work, Subject &Kernel, llvm::ArrayRef<gpu::KernelResult> Results);

} // namespace memlift::tuning
