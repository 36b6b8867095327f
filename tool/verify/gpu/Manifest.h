// The stored form of a bundle: bundle.json, and the files in data/ that it names. docs/gpu.md describes it.
#pragma once

#include "tool/verify/gpu/Bundle.h"

#include "llvm/Support/JSON.h"

namespace memlift::gpu {

inline constexpr llvm::StringLiteral ManifestName = "bundle.json", DataName = "data", ResultsName = "results.json",
                                     RunName = "run";

inline constexpr llvm::StringLiteral FormatName = "memlift-bundle";

std::string pathIn(llvm::StringRef Directory, const llvm::Twine &Name);

/// A launch whose buffers are not yet expanded: buffer I is its Data, repeated to Sizes[I] bytes.
struct StoredLaunch : Launch {
  std::vector<uint64_t> Sizes;
  std::vector<Follower> Followers;
  PossibleSums Sums;
  Bytes expand(size_t Buffer) const;
};

struct StoredKernel {
  std::string File, Name, OriginalSymbol, RewrittenSymbol;
  std::shared_ptr<const std::vector<BuildPair>> Builds;
  std::vector<StoredLaunch> Launches;
  std::vector<BundledVariant> Variants; ///< Without their sources.
  Relaunch OriginalHost, RewrittenHost;
};

struct StoredBundle {
  std::vector<StoredKernel> Kernels;
  std::optional<llvm::json::Value> Tuning;
};

llvm::Error writeManifest(llvm::StringRef Directory, llvm::ArrayRef<BundledFile> Files,
                          const llvm::json::Value *Tuning);

/// Refuses a newer version, a damaged data file, and a pointer that lies outside its owner.
llvm::Expected<StoredBundle> readManifest(llvm::StringRef Directory);

} // namespace memlift::gpu
