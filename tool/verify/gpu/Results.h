// What a bundle's run found, and its stored form, results.json. docs/gpu.md describes it.
#pragma once

#include "tool/verify/gpu/Bundle.h"

#include "llvm/Support/JSON.h"

namespace memlift::gpu {

enum ExitCode { ExitSame = 0, ExitWrong = 1, ExitError = 2, ExitUnchecked = 3 };

struct KernelResult {
  std::string File, Name;
  std::vector<LaunchResult> Launches;
  /// Wrong if any launch is, else Same if any launch is.
  LaunchResult::Outcome outcome() const;
  llvm::StringRef verdict() const;
};

struct Results {
  std::string Device;
  std::vector<KernelResult> Kernels;
  std::vector<std::string> Errors;
  std::optional<llvm::json::Value> Tuning; ///< The bundle's own.
  ExitCode exitCode() const;
};

llvm::StringRef outcomeName(LaunchResult::Outcome What);

/// These leave out the file and the kernel, which the enclosing object names.
llvm::json::Value toJSON(const LaunchResult &Result);
bool fromJSON(const llvm::json::Value &Value, LaunchResult &Result, llvm::json::Path Where);

llvm::Error writeResults(llvm::StringRef Path, const Results &Found);
llvm::Expected<Results> readResults(llvm::StringRef Path);

} // namespace memlift::gpu
