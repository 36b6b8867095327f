// In: built variants, and the user's launch lines. Out: a bundle of them, and what its run on a GPU found.
#pragma once

#include "tool/tune/Tuning.h"
#include "tool/verify/gpu/Results.h"

namespace memlift::tuning {

/// Closes each kernel that has no launch line that a GPU can run, and says what to add.
void requireLaunches(Campaign &Work);

/// Holds each variant that has no time yet, beside the best so far. Sets each kernel's Entries.
llvm::Expected<std::vector<gpu::BundledFile>> bundleVariants(Campaign &Work);

struct RunOptions {
  std::vector<std::string> Launcher; ///< The words that go before the bundle's `run`.
  std::optional<int> TimeLimit;      ///< As its `--timeout`.
};

llvm::Expected<gpu::Results> runVariants(llvm::ArrayRef<gpu::BundledFile> Files, const RunOptions &Options);

/// Ranks each kernel that has Entries. Fails if no GPU ran the bundle, or if the results are not that bundle's.
llvm::Error takeResults(Campaign &Work, const gpu::Results &Found);

} // namespace memlift::tuning
