// In: a way to time one run of each version. Out: the medians, and which differences stand above the noise.
// What a run is, one kernel or a sequence of them, is the caller's affair.
#pragma once

#include "tool/verify/gpu/Bundle.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace memlift::gpu {

/// Gives microseconds. Version 0 is the original, and version N the Nth rewrite.
using Stopwatch = llvm::function_ref<llvm::Expected<double>(size_t Version)>;

/// Fills the timing fields of each rewrite's result.
llvm::Error timeVersions(Stopwatch TimeOnce, llvm::MutableArrayRef<LaunchResult> Rewrites);

} // namespace memlift::gpu
