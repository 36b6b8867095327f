// In: a way to time one run of either version. Out: both medians, and whether their difference stands above the noise.
#pragma once

#include "tool/verify/gpu/Bundle.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace memlift::gpu {

/// TimeOnce gives microseconds. Fills the timing fields of Result.
llvm::Error timeVersions(llvm::function_ref<llvm::Expected<double>(bool Rewritten)> TimeOnce, LaunchResult &Result);

} // namespace memlift::gpu
