// What the `.clang-tidy` nearest to a file says about memlift.
#pragma once

#include "tool/project/Configuration.h"

namespace memlift {

struct ParseOptions;

/// The rules that a list of checks enables. All of them, if it does not mention memlift.
std::vector<std::string> rulesIn(llvm::StringRef Checks);
std::vector<std::string> configuredRules(llvm::StringRef File);

llvm::Expected<Configuration> configurationFor(llvm::StringRef File);

/// Fills in what the command's flags leave open. Only a flag makes the command unsafe.
llvm::Error applyConfiguration(llvm::StringRef File, ParseOptions &Options);

} // namespace memlift
