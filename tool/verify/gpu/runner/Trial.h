// In: one launch and the versions of its kernel. Out: whether they leave the same bytes on the GPU, and their times.
#pragma once

#include "tool/verify/gpu/runner/Device.h"

#include <functional>

namespace memlift::gpu {

/// Told before each step what a failure in it would mean: the outcome, and in Reason the subject of a sentence.
using StepListener = std::function<void(const LaunchResult &Stake)>;

/// Runs the named variants or, for a kernel with none, the rewrite, whose name is empty. It gives a result for each if
/// all are the same. Otherwise it gives one, for the first that is not; with no name, that holds for all.
/// After an error, the last stake tells in the same way whose it is, and the context may be unusable.
llvm::Expected<std::vector<LaunchResult>> runTrial(const Device &Gpu, const StoredKernel &Kernel,
                                                   const StoredLaunch &Given, llvm::ArrayRef<std::string> Names,
                                                   double TimeLimit, const StepListener &Announce);

} // namespace memlift::gpu
