#include "tool/cli/Commands.h"

#include "support/Paths.h"
#include "support/Progress.h"
#include "tool/ci/Baseline.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

Error record(ci::Baseline &Known, const Options &Given, const Selection &Files, Report &Done) {
  std::string Name = shownPath(Known.file());
  if (!Done.Trouble.Errors.empty())
    return createStringError(Name + " is not written, because the errors may hide findings; correct them, or name "
                                    "only the other files");
  Expected<ci::Baseline::Update> Made = Known.record(Files, Given.Parsing, Done.Found);
  if (!Made)
    return Made.takeError();
  if (Made->Written)
    Done.Written.push_back(Known.file());
  Done.Baselined = Known.holdBack(Files, Given.Parsing, Done.Found);
  Done.Summary =
      formatv("{0} holds {1}: {2} added, {3} removed{4}.", Name, counted(Made->Total, "site"), Made->Added,
              Made->Removed, Made->Unseen ? formatv(", {0} kept that this run did not cover", Made->Unseen).str() : "");
  return Error::success();
}

void addFixes(const ci::Suggester &Offers, Report &Done) {
  Progress Step("writing the fixes", Done.fixable());
  std::set<std::string> Obstacles;
  for (const Finding &Site : Done.Found.Findings) {
    if (Site.State != Status::Fixable)
      continue;
    if (ci::Suggestion Fix = Offers.suggest(Site); Fix.Obstacle.empty())
      Done.Fixes[&Site] = std::move(Fix);
    else
      Obstacles.insert(Fix.Obstacle);
    Step.advance();
  }
  for (const std::string &Why : Obstacles)
    Done.Trouble.warn("", "some results have no fix: " + Why);
}

void summarise(const Options &Given, const Selection &Files, Report &Done) {
  bool OnlyNew = !Given.Ci.Baseline.empty();
  std::vector<std::string> Sentences;
  if (size_t Sites = Done.fixable()) {
    Sentences.push_back(counted(Sites, OnlyNew ? "new site" : "site") + " can be rewritten by `memlift fix`.");
    Done.raise(Ending::Found);
  } else if (Done.Trouble.Errors.empty()) {
    Sentences.push_back(
        formatv("Nothing {0}to rewrite in {1}.", OnlyNew ? "new " : "", counted(Done.Found.Units.size(), "file")));
  }
  if (OnlyNew)
    Sentences.push_back("The baseline holds back " + counted(Done.Baselined.size(), "site") + ".");
  if (Files.LeftOut)
    Sentences.push_back(formatv("This run leaves out {0}.", counted(Files.LeftOut, "source")));
  Done.Summary = join(Sentences, " ");
}

} // namespace

Error lint(const Options &Given, Selection Files, Report &Done) {
  if (Given.DumpModel)
    return dumpModels(Given, Files, Done);
  // Before the survey, so that a bad baseline costs no wait.
  std::optional<ci::Baseline> Known;
  if (!Given.Ci.Baseline.empty())
    if (Error Failure = ci::Baseline::open(Given.Ci.Baseline, Done.Repository, Given.Ci.WriteBaseline).moveInto(Known))
      return Failure;

  Progress Line("comparing the findings");
  ci::ShardedSources Shared = ci::keepShard(Files, Given.Ci.Share);
  Done.Found = survey(Files, Given.Parsing, Done.Trouble);
  std::optional<ci::Suggester> Offers;
  if (Given.Parsing.Edits) {
    if (!Done.StoppedBy) // To format them could take long.
      Offers.emplace(Files, Done.Found);
    ci::dropSecondPlans(Done.Found);
  }
  if (Given.Ci.WriteBaseline)
    return record(*Known, Given, Files, Done);
  ci::leaveToOtherShards(Shared, Files, Done.Found);
  if (Known)
    Done.Baselined = Known->holdBack(Files, Given.Parsing, Done.Found);
  if (Offers)
    addFixes(*Offers, Done);
  summarise(Given, Files, Done);
  return Error::success();
}

} // namespace memlift
