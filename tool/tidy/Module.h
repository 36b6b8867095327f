// The clang-tidy module: a check for each rule, and one plan for each translation unit behind them all.
#pragma once

#include "tool/tidy/Advice.h"

namespace memlift {

/// What the checks need from the program that they run in.
struct TidyHost {
  /// Calls Use with the device side of what has been parsed, for Arch if that is not empty.
  void (*WithDeviceSide)(clang::ASTContext &Parsed, llvm::StringRef Arch, DeviceSideUse Use) = nullptr;
  decltype(Audience::LayOut) LayOut = nullptr;
};

/// Call it once, before clang-tidy or clangd lists its checks.
void registerChecks(TidyHost Host);

} // namespace memlift
