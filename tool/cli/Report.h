// What a command found and did, and the formats that print it.
#pragma once

#include "tool/cli/Options.h"

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace memlift {

/// In order of precedence: of several, the last here is the run's.
enum class Ending { Fine, Unchecked, Found, Failed };

struct Report {
  Survey Found;
  std::vector<Assessment> Kernels;
  std::deque<tuning::Subject> Tuned;
  std::string TimedOn;
  Problems Trouble;
  std::vector<std::string> Written;
  std::optional<std::string> Patch;
  std::string Summary; ///< One sentence on the whole run.
  Ending Result = Ending::Fine;

  void raise(Ending Other) { Result = std::max(Result, Other); }
  size_t fixable() const;
  size_t leftAlone() const { return Found.Findings.size() - fixable(); }
};

/// Such as "1 site" and "2 sites".
std::string counted(size_t Count, llvm::StringRef Noun);

llvm::json::Value tuningJson(const Report &Done);
/// The first line holds the headings.
std::vector<std::vector<std::string>> tuningTable(const Report &Done);

/// Errors, and everything under `--diff` but the patch, go to standard error.
void printText(const Report &Done, const Options &Given);
void printJson(const Report &Done, const Options &Given, llvm::raw_ostream &Out);

} // namespace memlift
