// In: a bundle's kernels. Out: a result for every launch, whatever the kernels do.
// A fault spoils a CUDA context for good, and only the end of its process stops a kernel that hangs. So a child
// process runs the launches and reports each step, and a new child takes over after a failure.
#pragma once

#include "tool/verify/gpu/Manifest.h"
#include "tool/verify/gpu/Results.h"

namespace memlift::gpu {

/// TimeLimit is in seconds, for each run of a kernel.
Results superviseLaunches(llvm::ArrayRef<StoredKernel> Kernels, unsigned TimeLimit);

} // namespace memlift::gpu
