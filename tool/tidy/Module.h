// The clang-tidy module: a check for each rule, and one plan for each translation unit behind them all.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace memlift {

/// Call it once, before clang-tidy or clangd lists its checks or parses. Prefix is where memlift is installed.
void registerChecks(llvm::StringRef Prefix);

} // namespace memlift
