// What a kernel takes of a multiprocessor, from ptxas's report.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <map>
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

} // namespace memlift
