// In: the catalogue's launch comments. Out: for each kernel, the launch lines that name it and fit its parameters.
#pragma once

#include "tool/verify/launch/LaunchLine.h"

#include <map>

namespace memlift::checking {

/// A launch that follows `then`. Only `tune` runs it, to time it with the first.
struct LaterLaunch {
  const Kernel *Target = nullptr;
  LaunchLine Line;
};

struct GivenLaunch {
  const LaunchComment *Comment = nullptr;
  LaunchLine Line;
  uint64_t TotalBytes = 0;
  std::vector<LaterLaunch> Then;
};

/// Gives a launch, and its kernel, the arguments and parameters of a later one. So the two can share buffers.
void appendLaunch(const LaterLaunch &Later, LaunchLine &Line, Kernel &Target);

std::vector<LaunchLine> linesOf(llvm::ArrayRef<GivenLaunch> Given);

using GivenLaunches = std::map<const Kernel *, std::vector<GivenLaunch>>;

/// A line is for every instantiation and overload that it fits. The error has one line for each comment that fits none.
llvm::Expected<GivenLaunches> readGivenLaunches(const KernelCatalogue &Catalogue);
/// The same without those comments.
GivenLaunches soundLaunches(const KernelCatalogue &Catalogue);

} // namespace memlift::checking
