// In: findings, and a unit's workbench. Out: their rewrite, built, and any launch of the original's that it would lose.
// Only ptxas knows the registers. A kernel that takes too many is built once more, with `__launch_bounds__`.
#pragma once

#include "tool/fix/Assessment.h"

namespace memlift {

/// `__launch_bounds__` for a kernel that had none.
struct LaunchBound {
  unsigned Threads = 0, Blocks = 0; ///< No Blocks are asked for if it is 0.
  unsigned Offset = 0;
  std::string Spelled;              ///< If not empty, how the launches write Threads.
  std::vector<const Finding *> For; ///< The kernel's findings when it was made.
  std::string Why;                  ///< What the rewrite loses without it.

  std::string text() const;
  /// The most that it leaves each thread.
  unsigned registersOn(const Target &Arch) const;
  bool operator==(const LaunchBound &Other) const { return text() == Other.text(); }
};
using Bounds = std::map<KernelDefinition, LaunchBound>;

/// Drops the bounds that were made for a finding which no longer stands. The rest of the kernel's may need none.
void dropLapsedBounds(llvm::ArrayRef<const Finding *> Standing, Bounds &All);
/// Keeps, of two bounds for one kernel, the one that allows the larger block.
void mergeBounds(const Bounds &From, Bounds &Into);
std::vector<Edit> editsOf(const Bounds &Held);

struct Rewrite {
  Draft Text;
  Versions Built;
  Bounds Held;
  std::vector<std::pair<std::string, Loss>> Lost; ///< By nvcc's symbol. Each breaks a launch.

  /// Adds Lost, and a note on each bound.
  void describeIn(llvm::MutableArrayRef<Assessment> Rows, const Unit &Parsed) const;
};

/// What stays the same for all the rewrites of a run.
struct RewriteContext {
  const Selection &Files;
  const FileTexts &Sources;
  const HeaderPlan &Header;
};

/// Bounds that would give back the resident blocks which Made loses to its registers. They allow every launch that the
/// original does, as far as this unit shows.
Bounds boundsForBlocks(const Unit &Parsed, const Rewrite &Made, llvm::ArrayRef<const Finding *> Applied,
                       const Selection &Files);

/// Held are the bounds to start from.
llvm::Expected<Rewrite> buildRewrite(const Unit &Parsed, Workbench &Bench, llvm::ArrayRef<const Finding *> Applied,
                                     const RewriteContext &Project, Bounds Held = {});

} // namespace memlift
