// In: a launch line and the kernel that it names. Out: the bytes of every argument, buffer and variable.
#pragma once

#include "tool/verify/launch/LaunchLine.h"

namespace memlift::checking {

struct BufferOrigin {
  const DataType *Element = nullptr;
  int Tag = -1; ///< Of the term that made it.
};

struct PreparedLaunch {
  Launch Plain;
  std::vector<BufferOrigin> Origins; ///< As Launch::Buffers.
  uint64_t TotalBytes = 0;
};

/// Above this many bytes of buffers, a launch is refused.
constexpr uint64_t MaxLaunchBytes = uint64_t(1) << 30;

/// Without contents, a launch is checked and measured but its buffers are left empty.
enum class Contents { Seeded, Omitted };

/// Fails if the arguments do not fit the parameters. Variables go by their names in the catalogue.
llvm::Expected<PreparedLaunch> prepareLaunch(const LaunchLine &Line, const Kernel &Target, Contents Fill);

} // namespace memlift::checking
