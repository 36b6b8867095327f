// The command line, read and checked.
#pragma once

#include "tool/ci/Scope.h"
#include "tool/tune/Measuring.h"

namespace memlift {

struct TuneOptions {
  bool Variants = false; ///< As `bundle --variants`.
  size_t MostVariants = 0;
  std::vector<std::string> Against; ///< Under `--variants`, in place of Options::Against.
  std::string Results;
  tuning::RunOptions Running;
};

struct CiOptions {
  std::string ChangedSince;
  ci::Shard Share;
  std::string Baseline;
  bool WriteBaseline = false;
};

struct Options {
  enum class Action { Lint, Fix, Verify, Bundle, Tune, Explain, Init, Completion } Command = Action::Lint;
  enum class Style { Text, Json, Sarif, GitHub } Format = Style::Text;
  Request Files;
  ParseOptions Parsing;
  CheckOptions Checking;
  TuneOptions Tuning;
  CiOptions Ci;
  unsigned Jobs = 1;
  bool Missed = false, DumpModel = false, Diff = false, RequireSame = false, NoCache = false;
  bool KeepUnchecked = false; ///< A bundle holds such variants too, since `tune --results` decides on them.
  std::string Against, Output;
  std::string Subject; ///< The rule, folder or shell of `explain`, `init` or `completion`.
};

/// Prints the help or the version and exits, if that is what was asked for. After a failure, Result has the format.
llvm::Error readOptions(llvm::ArrayRef<const char *> Words, Options &Result);

} // namespace memlift
