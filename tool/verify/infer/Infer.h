// In: a kernel's original PTX, its launch lines and the catalogue's hints. Out: more launches on which it runs clean.
// The search never runs the rewrite, so a wrong rewrite cannot steer it away from the launches that show it.
#pragma once

#include "tool/verify/Pairing.h"
#include "tool/verify/cpu/Executor.h"
#include "tool/verify/infer/Comparands.h"

namespace memlift::checking {

/// The work, in instructions over all threads, after which a search starts no further run.
constexpr uint64_t InferenceBudget = 500'000'000;
/// For finding a first launch, where one is known already.
constexpr uint64_t ShortSearchBudget = 30'000'000;
constexpr int64_t MaxBufferBytes = 4 << 20;

struct InferenceOptions {
  std::vector<LaunchLine> Given; ///< The user's own launch lines.
  bool GivenSuffice = false;     ///< If so, the search for a launch of its own soon gives up.
  Comparands Compared;
  bool Overlap = true;          ///< Whether two pointers may share a buffer.
  bool OverlapAnyTypes = false; ///< Whether they then do even if their elements differ, as the rewrite tests for it.
  /// Whether the rewrite has to be right even for launches that the original was evidently not written for: another
  /// cluster, or a partial tile in a loop with no guard. memlift's own rewrites do.
  /// One that need not is by hand, and so may also have changed the arithmetic, or added a limit on a size.
  bool AnyLaunch = true;
  /// Whether to keep all the likelier block shapes that work, as a guard in the rewrite may ask for any one of them.
  bool EveryBlock = false;
  /// Set if the rewrite has a fast path for a thread's streams: the trips that it needs, or 0 for 32 at most.
  std::optional<unsigned> Batch;
  bool VaryCluster = false;         ///< Whether the host sets the cluster's shape, and either version can tell.
  std::vector<unsigned> BlockSizes; ///< To try unless the host's blocks are fixed, as the rewrite cannot have them.
  double SharedFactor = 1;          ///< How much more dynamic shared memory the lines give than the original uses.
};

struct InferredLaunch {
  enum class Role {
    Core,       ///< The first that works, its trip counts, grids and clusters.
    Variation,  ///< Other sizes, addresses and data.
    OtherBlock, ///< A guessed block, where another is known or likelier.
    Extreme,    ///< Values and sizes at the ends of their ranges.
  };
  LaunchLine Line;
  Role Why = Role::Core;
};

struct Inference {
  std::vector<InferredLaunch> Launches;
  bool Works = false; ///< Whether any of them makes the kernel fill its tiles and write a result.
  /// An instruction that the executor lacks; else, unless the kernel works, what stopped the likeliest launch.
  std::optional<cpu::Fault> Obstacle;
  std::string ObstacleLaunch;
  std::vector<std::string> Limits; ///< What was left untried on purpose, as sentences for the user.
};

Inference inferLaunches(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options);

/// The same launch on a grid that is so many times as long on each axis that the kernel uses, if that runs clean.
std::optional<LaunchLine> onLargerGrid(const PairedKernel &Subject, const cpu::Module &Original, LaunchLine Line,
                                       unsigned Factor);

/// Adds what one more run reached.
void addReached(std::vector<uint8_t> &Into, llvm::ArrayRef<uint8_t> More);

/// The cluster shapes that the host code and the launch lines name.
std::vector<Dim3> knownClusters(const Kernel &Source, llvm::ArrayRef<LaunchLine> Given);

} // namespace memlift::checking
