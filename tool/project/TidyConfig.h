#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace memlift {

/// The rules that the `.clang-tidy` nearest to File enables. All of them, if it does not mention memlift.
std::vector<std::string> configuredRules(llvm::StringRef File);

} // namespace memlift
