#include "tool/cli/Commands.h"

#include "tool/project/Paths.h"
#include "tool/project/Vetting.h"
#include "tool/project/Write.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

/// What only ptxas knows: a rewrite can be right, and still cost more than it gains.
void warnOfCosts(const Assessment &Row, Problems &Trouble) {
  if (!Row.Before || !Row.After)
    return;
  auto Warn = [&](const std::string &Cost) {
    Trouble.Warnings.push_back({Row.Where, formatv("on {0}, the rewrite of '{1}' {2}; time it before you keep it",
                                                   Row.Arch.name(), Row.Check.Kernel, Cost)});
  };
  if (Row.After->ResidentBlocks < Row.Before->ResidentBlocks)
    Warn(
        formatv("lowers its resident blocks from {0} to {1}", *Row.Before->ResidentBlocks, *Row.After->ResidentBlocks));
  if (Row.After->Used.LocalBytes > Row.Before->Used.LocalBytes)
    Warn(formatv("raises its local memory from {0} to {1} bytes", Row.Before->Used.LocalBytes,
                 Row.After->Used.LocalBytes));
}

void warnOfOldTargets(const Survey &Found, Problems &Trouble) {
  constexpr unsigned FirstWithAsyncCopies = 80;
  for (const Unit &Parsed : Found.Units)
    if (const auto &Targets = Parsed.Tools.Targets;
        !Targets.empty() && Targets.back().Number < FirstWithAsyncCopies && !findingsSeenBy(Parsed, Found).empty())
      Trouble.warn(Parsed.Build.File,
                   "it is built for " + Targets.back().name() +
                       " at most, where rewritten code makes plain copies; add sm_80 or later to gain from it");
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
  Done.Summary = formatv("The patch rewrites {0}; apply it {1} with `git apply` or `patch -p1`.",
                         counted(Done.fixable(), "site"), Here ? "here" : "in " + Folder);
  return Error::success();
}

Error write(const FileTexts &Before, const FileTexts &After, Report &Done) {
  if (Error Failure = writeFiles(Before, After))
    return Failure;
  std::vector<std::string> Names;
  for (const std::string &File : make_first_range(After)) {
    Done.Written.push_back(File);
    Names.push_back(shownPath(File));
  }
  Done.Summary = formatv("Rewrote {0}, and wrote {1}.", counted(Done.fixable(), "site"), join(Names, ", "));
  return Error::success();
}

} // namespace

void fix(const Options &Given, const Selection &Files, Report &Done) {
  HeaderPlan Header = planHeader(Files, Done.Found, Done.Trouble);
  Vetted Result = vet(Done.Found, Header, {Given.Checking, Given.RequireSame, !Given.Diff}, Done.Trouble);
  Done.Kernels = std::move(Result.Kernels);
  for (const Assessment &Row : Done.Kernels)
    if (Row.Withheld)
      Done.raise(Row.Check.Result == Verdict::Wrong ? Ending::Found : Ending::Unchecked);
    else
      warnOfCosts(Row, Done.Trouble);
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
  if (Error Failure = (Given.Diff ? printAsPatch : write)(Before, Result.Files, Done)) {
    Done.Trouble.error("", toString(std::move(Failure)));
    for (Assessment &Row : Done.Kernels)
      Row.Withheld = true;
  }
}

} // namespace memlift
