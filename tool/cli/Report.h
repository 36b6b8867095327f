// What a command found and did, and the formats that print it.
#pragma once

#include "tool/ci/Suggestions.h"
#include "tool/cli/Options.h"

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace memlift {

/// In order of precedence: of several, the last here is the run's.
enum class Ending { Fine, Unchecked, Found, Failed };

struct Report {
  std::string Repository; ///< The top folder of the sources' git checkout, if they are in one.
  Survey Found;
  std::list<Finding> Baselined; ///< Taken out of Found.
  std::map<const Finding *, ci::Suggestion> Fixes;
  std::vector<Assessment> Kernels;
  std::vector<LoneAssessment> Alone; ///< From `verify`: kernels with no rewrite, and any with a fault of its own.
  std::deque<tuning::Subject> Tuned;
  std::string TimedOn;
  Problems Trouble;
  std::vector<std::string> Written;
  size_t Marked = 0; ///< The sites that `fix` has given a NOLINT comment.
  std::optional<std::string> Patch;
  std::string Summary; ///< One sentence on the whole run.
  Ending Result = Ending::Fine;
  int StoppedBy = 0; ///< The signal, if the report is incomplete.

  void raise(Ending Other) { Result = std::max(Result, Other); }
  int exitCode() const;
  /// What the paths of SARIF and of annotations start from.
  std::string root() const;
  size_t fixable() const;
  size_t leftAlone() const { return Found.Findings.size() - fixable(); }
  /// Those of them that are legal, and that `--eager` would take.
  size_t leftForNoGain() const;
};

/// Such as "1 site" and "2 sites".
std::string counted(size_t Count, llvm::StringRef Noun);

/// Such as "the rewrite of 'k' is wrong: ...".
std::string verdictMessage(const Assessment &Row, const Options &Given);
/// Such as "'k' is faulty: ...".
std::string verdictMessage(const LoneVerdict &Check);
/// The run's errors and warnings, with the verdicts other than `same`, for a format that has no table of kernels.
Problems problemsAndVerdicts(const Report &Done, const Options &Given);
/// Such as "3 sites left alone.", or nothing.
std::string leftAloneMessage(const Report &Done, const Options &Given);

llvm::json::Value predictionJson(const Prediction &Gain);
llvm::json::Value tuningJson(const Report &Done);
/// The first line holds the headings.
std::vector<std::vector<std::string>> tuningTable(const Report &Done);

/// Errors, and everything under `--diff` but the patch, go to standard error.
void printText(const Report &Done, const Options &Given);
/// Only the warnings and errors, on standard error.
void printProblems(const Report &Done);
void printJson(const Report &Done, const Options &Given, llvm::raw_ostream &Out);
void printSarif(const Report &Done, const Options &Given, llvm::raw_ostream &Out);
void printAnnotations(const Report &Done, const Options &Given, llvm::raw_ostream &Out);

} // namespace memlift
