// In: a kernel's original PTX and the catalogue's hints. Out: launch lines on which the original runs clean.
// The search never looks at the rewrite, so a wrong rewrite cannot steer it away from the launches that show it.
#pragma once

#include "tool/verify/Pairing.h"
#include "tool/verify/cpu/Executor.h"

namespace memlift::checking {

struct InferenceOptions {
  std::vector<Dim3> KnownBlocks; ///< From the user's own launch lines.
  bool Overlap = true;           ///< Whether two pointers may share a buffer.
  /// Whether the rewrite has to be right even for launches that the original was evidently not written for: another
  /// block shape, or a partial tile in a loop with no guard. memlift's own rewrites do.
  bool AnyLaunch = true;
  /// Whether to keep all the likelier block shapes that work, as a guard in the rewrite may ask for any one of them.
  bool EveryBlock = false;
};

struct Inference {
  std::vector<LaunchLine> Lines;
  bool Works = false; ///< Whether any of them makes the kernel fill its tiles and write a result.
  /// An instruction that the executor lacks; else, unless the kernel works, what stopped the likeliest launch.
  std::optional<cpu::Fault> Obstacle;
  std::string ObstacleLaunch;
  std::vector<std::string> Limits; ///< What was left untried on purpose, as sentences for the user.
};

Inference inferLaunches(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options);

} // namespace memlift::checking
