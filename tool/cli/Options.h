// The command line, read and checked.
#pragma once

#include "tool/project/Assessment.h"

namespace memlift {

struct Options {
  enum class Action { Lint, Fix, Verify, Bundle } Command = Action::Lint;
  enum class Style { Text, Json } Format = Style::Text;
  Request Files;
  ParseOptions Parsing;
  CheckOptions Checking;
  unsigned Jobs = 1;
  bool Missed = false, Diff = false, RequireSame = false;
  std::string Against, Output;
};

/// Prints the help or the version and exits, if that is what was asked for. After a failure, Result has the format.
llvm::Error readOptions(llvm::ArrayRef<const char *> Words, Options &Result);

} // namespace memlift
