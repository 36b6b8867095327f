// What a kernel takes of a multiprocessor, from ptxas's report, and how many of its blocks fit on one.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <map>
#include <optional>
#include <string>

namespace memlift {

struct Resources {
  unsigned Registers = 0;
  unsigned SharedBytes = 0; ///< Static only.
  unsigned LocalBytes = 0;  ///< The stack frame, which holds the spills.
  bool operator==(const Resources &) const = default;
};

/// Reads the output of `ptxas -v`. The keys are demangled, since a symbol can differ between two builds.
std::map<std::string, Resources> readResources(llvm::StringRef Report);

/// Nothing, if the block size is 0 or memlift lacks the architecture's limits.
std::optional<unsigned> residentBlocks(unsigned Arch, const Resources &Used, unsigned Threads, unsigned DynamicShared);

} // namespace memlift
