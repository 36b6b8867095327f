// In: one launch and both builds of its kernel. Out: whether they leave the same bytes on the GPU, and their times.
#pragma once

#include "tool/verify/gpu/runner/Device.h"

#include <functional>

namespace memlift::gpu {

/// Told before each step what a failure in it would mean: the outcome, and in Reason the subject of a sentence.
using StepListener = std::function<void(const LaunchResult &Stake)>;

/// After an error, the last stake tells whose it is, and the context may be unusable.
llvm::Expected<LaunchResult> runTrial(const Device &Gpu, const StoredKernel &Kernel, const StoredLaunch &Given,
                                      double TimeLimit, const StepListener &Announce);

} // namespace memlift::gpu
