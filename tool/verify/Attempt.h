// In: a kernel's launch lines and what the compiler made of it. Out: the launches to attempt, and those it cannot have.
#pragma once

#include "tool/verify/Device.h"
#include "tool/verify/infer/Infer.h"
#include "tool/verify/launch/Given.h"

namespace memlift::checking {

struct Attempt {
  LaunchLine Line;
  std::string Text;
  const GivenLaunch *Given = nullptr; ///< Null if it was inferred.
  InferredLaunch::Role Why = InferredLaunch::Role::Core;
  bool GpuOnly = false;

  /// Points at the launch line, or spells an inferred one.
  Note note(const std::string &Message) const;
  Note howToReproduce() const;
};

bool isTooLargeForCpu(const GivenLaunch &Given);
/// One that reaches the step limit may be only large. Any other probably never ends.
bool isLarge(const GivenLaunch &Given);

/// A line that names no cluster, once more in each of these that its grid can be made of.
std::vector<Attempt> inClusters(const GivenLaunch &Given, llvm::ArrayRef<Dim3> Shapes);

bool isSelected(const Comparison &Versions, llvm::StringRef Symbol);
/// On each of the build's targets.
llvm::ArrayRef<RegisterUse> registersOf(const Comparison &Versions, const PairedKernel &Subject);

} // namespace memlift::checking
