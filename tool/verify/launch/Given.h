// In: the catalogue's launch comments. Out: for each kernel, the launch lines that name it and fit its parameters.
#pragma once

#include "tool/verify/launch/LaunchLine.h"

#include <map>

namespace memlift::checking {

struct GivenLaunch {
  const LaunchComment *Comment = nullptr;
  LaunchLine Line;
  uint64_t TotalBytes = 0;
  bool UsesMulticast = false;
};

using GivenLaunches = std::map<const Kernel *, std::vector<GivenLaunch>>;

/// A line is for every instantiation and overload that it fits. The error has one line for each comment that fits none.
llvm::Expected<GivenLaunches> readGivenLaunches(const KernelCatalogue &Catalogue);

} // namespace memlift::checking
