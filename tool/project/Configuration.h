// In: the checks and options of a `.clang-tidy`. Out: what they ask of the planner.
// clang-tidy, clangd and the command all read them here.
#pragma once

#include "rules/Planner.h"

#include "llvm/Support/Error.h"

#include <map>

namespace memlift {

struct ParseOptions;

struct Configuration {
  std::string Arch;     ///< Such as "sm_90a". Empty if the compile command decides.
  PlanOptions Planning; ///< Without Arch and Rules.
  bool Missed = false;
};

/// Every key that memlift reads.
std::vector<std::string> configurationKeys();

/// Fails on a key that is unknown or has a bad value.
llvm::Expected<Configuration> readConfiguration(const std::map<std::string, std::string> &CheckOptions);

/// memlift's part of clang-tidy's own map of options.
template <class OptionMap> std::map<std::string, std::string> optionValues(const OptionMap &CheckOptions) {
  std::map<std::string, std::string> Values;
  for (const auto &Option : CheckOptions)
    if (Option.getKey().starts_with("memlift"))
      Values[Option.getKey().str()] = Option.getValue().Value;
  return Values;
}

/// The rules that a list of checks enables. All of them, if it does not mention memlift.
std::vector<std::string> rulesIn(llvm::StringRef Checks);

/// From the `.clang-tidy` nearest to File.
llvm::Expected<Configuration> configurationFor(llvm::StringRef File);

/// Fills in what the command's flags leave open. Only a flag makes the command unsafe.
llvm::Error applyConfiguration(llvm::StringRef File, ParseOptions &Options);

} // namespace memlift
