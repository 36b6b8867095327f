#include "tool/cli/Report.h"

#include "rules/cost/Occupancy.h"
#include "support/Paths.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

int Report::exitCode() const {
  if (StoppedBy)
    return 128 + StoppedBy; // As a shell shows it.
  switch (Result) {
  case Ending::Fine:
    return 0;
  case Ending::Found:
    return 1;
  case Ending::Failed:
    return 2;
  case Ending::Unchecked:
    return 3;
  }
  llvm_unreachable("every outcome has a code");
}

std::string Report::root() const { return Repository.empty() ? canonicalPath(".") : Repository; }

size_t Report::fixable() const {
  return llvm::count_if(Found.Findings, [](const Finding &Site) { return Site.State == Status::Fixable; });
}

size_t Report::leftForNoGain() const {
  return llvm::count_if(Found.Findings, [](const Finding &Site) { return Site.State == Status::NoGain && Site.Gain; });
}

std::string counted(size_t Count, llvm::StringRef Noun) {
  return std::to_string(Count) + " " + Noun.str() + (Count == 1 ? "" : "s");
}

std::string verdictMessage(const Assessment &Row, const Options &Given) {
  const KernelVerdict &Check = Row.Check;
  bool Fixing = Given.Command == Options::Action::Fix || Given.Command == Options::Action::Tune;
  return llvm::formatv("{0}'{1}' is {2}{3}{4}{5}", Row.Sites.empty() ? "" : "the rewrite of ", Check.Kernel,
                       verdictName(Check.Result),
                       Row.Withheld                                   ? ", and is withheld"
                       : Fixing && Check.Result == Verdict::Unchecked ? ", and is kept all the same"
                                                                      : "",
                       Check.Reason.empty() ? "" : ": ", Check.Reason);
}

/// CMake and nvcc choose an old architecture unless told otherwise, which is easily missed.
static std::string oldTargetMessage(const Report &Done, const Options &Given) {
  for (const Unit &Parsed : Done.Found.Units)
    if (Done.leftAlone() && Parsed.Arch.Number < FirstAsyncArch && !Given.Parsing.Arch && !Parsed.Findings.empty())
      return "Most rules need sm_80 or later, and " + shownPath(Parsed.Build.File) + " is built for " +
             Parsed.Arch.name() + ".";
  return "";
}

std::string verdictMessage(const LoneVerdict &Check) {
  return llvm::formatv("'{0}' is {1}: {2}", Check.Kernel, Check.resultName(), Check.Reason);
}

Problems problemsAndVerdicts(const Report &Done, const Options &Given) {
  Problems All = Done.Trouble;
  if (std::string Old = oldTargetMessage(Done, Given); !Old.empty()) // Nobody reads the log of a job that passes.
    All.warn("", Old);
  for (const Assessment &Row : Done.Kernels)
    if (!Row.WithheldFor && Row.Check.Result != Verdict::Same)
      (Row.Check.Result == Verdict::Wrong ? All.Errors : All.Warnings)
          .push_back({Row.Where, verdictMessage(Row, Given), Row.Check.Notes});
  for (const LoneAssessment &Row : Done.Alone)
    if (Row.Check.Result != LoneVerdict::Kind::Clean)
      (Row.Check.Result == LoneVerdict::Kind::Faulty ? All.Errors : All.Warnings)
          .push_back({Row.Check.Where, verdictMessage(Row.Check), Row.Check.Notes});
  return All;
}

std::string leftAloneMessage(const Report &Done, const Options &Given) {
  size_t Sites = Done.leftAlone();
  if (!Sites)
    return "";
  std::string Message = counted(Sites, "site") + " left alone" + (Given.Missed ? "." : "; --missed tells why.");
  if (std::string Old = oldTargetMessage(Done, Given); !Old.empty())
    Message += " " + Old;
  if (size_t Legal = Done.leftForNoGain(); Legal && !Given.Parsing.Planning.Eager)
    Message += " --eager takes " + counted(Legal, "legal site") + " with too little predicted gain.";
  return Message;
}

} // namespace memlift
