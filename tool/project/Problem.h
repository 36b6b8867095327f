#pragma once

#include "rules/Finding.h"

namespace memlift {

/// An error or a warning. Line 0 stands for the whole file, and an empty file for the whole run.
struct Problem {
  Location Where;
  std::string Message;
  std::vector<Note> Notes;
  bool operator==(const Problem &) const = default;
};

/// What went wrong in a run. It goes on with the other files.
struct Problems {
  std::vector<Problem> Errors, Warnings;

  void error(llvm::StringRef File, std::string Message) { Errors.push_back({{File.str()}, std::move(Message)}); }
  void warn(llvm::StringRef File, std::string Message) { Warnings.push_back({{File.str()}, std::move(Message)}); }
};

} // namespace memlift
