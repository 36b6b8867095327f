#include "tool/cli/Commands.h"

#include "rules/cost/Occupancy.h"
#include "support/Paths.h"
#include "tool/fix/Payoff.h"
#include "tool/fix/Vetting.h"
#include "tool/fix/Write.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr StringLiteral WayOutOfUnchecked =
    "only `same` is written, and that takes a '// memlift-launch:' line on which the CPU can run both versions; "
    "--allow-unchecked writes the rewrite as it is, for your own tests or `memlift bundle` to try on a GPU";

void warnOfLostLaunch(const Assessment &Row, Problems &Trouble) {
  Problem Warning{Row.Where, formatv("the rewrite of '{0}' is dropped, because a launch that works now could fail",
                                     Row.Check.Kernel)};
  for (const Loss &Each : make_filter_range(Row.Losses, std::mem_fn(&Loss::breaksLaunch)))
    Warning.Notes.push_back({{}, Each.describe()});
  Warning.Notes.push_back(
      {{}, "if the program makes no such launch, say so with __launch_bounds__; fewer --stages may fit too"});
  Trouble.Warnings.push_back(std::move(Warning));
}

/// What only ptxas knows: a rewrite can be right, and still cost more than it gains.
void warnOfLosses(const Assessment &Row, Problems &Trouble) {
  const auto IsSlower = [](const Payoff &Each) { return isSlowdown(Each.Built.Worst); };
  if (Row.Losses.empty() ||
      (!Row.Withheld && none_of(Row.Payoffs, IsSlower) && none_of(Row.Losses, std::mem_fn(&Loss::isObserved))))
    return;
  Problem Warning{Row.Where,
                  formatv(Row.Withheld
                              ? "the rewrite of '{0}' is dropped, because it costs more than it is likely to gain"
                              : "the rewrite of '{0}' is kept, though it may cost more than it gains",
                          Row.Check.Kernel)};
  for (const Loss &Each : Row.Losses)
    Warning.Notes.push_back({{}, Each.describe()});
  for (const Payoff &Each : Row.Payoffs)
    if (!Each.Built.Pays)
      Warning.Notes.push_back({{},
                               formatv("on {0} it is predicted to run at {1:F2}x with ptxas's figures",
                                       Each.Arch.name(), Each.Built.Speedup)});
  if (Row.Withheld && Row.After && Row.Before && Row.After->Used.MaxThreads != Row.Before->Used.MaxThreads)
    Warning.Notes.push_back(
        {{}, "that is with __launch_bounds__ for the largest block that the original allows; give it your own"});
  if (Row.Withheld)
    Warning.Notes.push_back(
        {{}, "--eager keeps it, where no NOLINT comment marks the site; `memlift tune` times its variants"});
  Trouble.Warnings.push_back(std::move(Warning));
}

void warnOfOldTargets(const Survey &Found, Problems &Trouble) {
  const auto NeedsAsync = [](const Finding *Site) { return ruleNamed(Site->Rule).FirstArch >= FirstAsyncArch; };
  for (const Unit &Parsed : Found.Units)
    if (const std::vector<Target> Targets = Parsed.Tools.targets();
        !Targets.empty() && Targets.back().Number < FirstAsyncArch && any_of(findingsSeenBy(Parsed, Found), NeedsAsync))
      Trouble.warn(Parsed.Build.File,
                   "it is built for " + Targets.back().name() +
                       " at most, where rewritten code makes plain copies; add sm_80 or later to gain from it");
}

std::string marks(const Report &Done) {
  return counted(Done.Marked, "dropped site") + " with NOLINT, so that lint passes";
}

Error printAsPatch(const FileTexts &Before, const FileTexts &After, Report &Done) {
  // Neither git nor patch takes a path that leaves the folder.
  std::vector<std::string> Files(make_first_range(After).begin(), make_first_range(After).end());
  std::string Folder = canonicalPath(".");
  bool Here = isWithin(Folder, commonFolder(Files));
  if (!Here)
    Folder = commonFolder(Files);
  if (Error Failure = makePatch(Before, After, Folder).moveInto(Done.Patch))
    return Failure;
  const std::string Apply = formatv("apply it {0} with `git apply` or `patch -p1`.", Here ? "here" : "in " + Folder);
  Done.Summary = Done.Marked && !Done.fixable()
                     ? formatv("Nothing was rewritten. The patch marks {0}; {1}", marks(Done), Apply).str()
                     : formatv("The patch rewrites {0}{1}; {2}", counted(Done.fixable(), "site"),
                               Done.Marked ? ", and marks " + marks(Done) : "", Apply)
                           .str();
  return Error::success();
}

Error write(const FileTexts &Before, const FileTexts &After, Report &Done) {
  if (Error Failure = writeFiles(Before, After))
    return Failure;
  std::vector<std::string> Names;
  for (const std::string &File : make_first_range(After)) {
    if (!is_contained(Done.Written, File))
      Done.Written.push_back(File);
    Names.push_back(shownPath(File));
  }
  Done.Summary = Done.Marked && !Done.fixable()
                     ? formatv("Nothing was rewritten. Wrote {0}, to mark {1}.", join(Names, ", "), marks(Done)).str()
                     : formatv("Rewrote {0}, and wrote {1}.{2}", counted(Done.fixable(), "site"), join(Names, ", "),
                               Done.Marked ? " Marked " + marks(Done) + "." : "")
                           .str();
  return Error::success();
}

} // namespace

bool addMissingParts(const Options &Given, const Selection &Files, Report &Done) {
  FileTexts Before, After;
  findMissingParts(Files, Before, After, Done.Trouble);
  if (After.empty())
    return true;
  if (Error Failure = (Given.Diff ? printAsPatch : write)(Before, After, Done)) {
    Done.Trouble.error("", toString(std::move(Failure)));
    return false;
  }
  if (Given.Diff)
    Done.Summary += " The sources may not parse without it, so run memlift again then.";
  return !Given.Diff;
}

void fix(const Options &Given, const Selection &Files, Report &Done) {
  HeaderPlan Header = planHeader(Files, Done.Found, Done.Trouble);
  Vetted Result =
      vet(Files, Done.Found, Header, {Given.Parsing, Given.Checking, Given.KeepUnchecked, !Given.Diff}, Done.Trouble);
  Done.Kernels = std::move(Result.Kernels);
  Done.Marked = Result.Marked;
  // What a rewrite loses on the architecture that was timed, its time has paid for.
  if (Given.Command == Options::Action::Tune)
    for (Assessment &Row : Done.Kernels)
      erase_if(Row.Losses,
               [&](const Loss &Each) { return !Each.breaksLaunch() && Each.Arch.Number == Row.Arch.Number; });
  for (Assessment &Row : Done.Kernels) {
    if (Row.WithheldFor && Row.WithheldFor->breaksLaunch()) {
      warnOfLostLaunch(Row, Done.Trouble);
    } else if (!Row.Withheld || Row.WithheldFor) {
      warnOfLosses(Row, Done.Trouble);
    } else if (Row.Check.Result == Verdict::Wrong) {
      Done.raise(Ending::Found);
    } else {
      Row.Check.Notes.push_back({{}, WayOutOfUnchecked.str()});
      Done.raise(Given.RequireSame ? Ending::Unchecked : Ending::Fine);
    }
  }
  warnOfOldTargets(Done.Found, Done.Trouble);

  if (Given.Diff)
    Done.Patch = "";
  if (Result.Files.empty()) {
    bool Clean = Done.Trouble.Errors.empty() && Done.Kernels.empty();
    Done.Summary =
        Clean ? "Nothing to rewrite in " + counted(Done.Found.Units.size(), "file") + "." : "Nothing was rewritten.";
    return;
  }
  FileTexts Before = Done.Found.Sources;
  Before.merge(Header.Replaced);
  if (!Given.Diff)
    finishRegardless();
  if (Error Failure = (Given.Diff ? printAsPatch : write)(Before, Result.Files, Done)) {
    Done.Trouble.error("", toString(std::move(Failure)));
    for (Assessment &Row : Done.Kernels)
      Row.Withheld = true;
    Done.Marked = 0;
  }
}

} // namespace memlift
