#include "bench/model/Replanning.h"

#include "tool/fix/Payoff.h"
#include "tool/fix/Phases.h"
#include "tool/fix/Replanning.h"
#include "tool/project/Parse.h"

#include "clang/AST/Decl.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::recorded {
namespace {

constexpr StringRef TimedArch = "sm_90";

/// The rewrites of one kernel in one phase, with their lines in the text that is planned.
struct Request {
  std::string Kernel, File;
  std::vector<Rewrite> Rewrites;
  std::vector<const Variant *> For;

  bool names(const Finding &Found) const {
    return any_of(Rewrites, [&](const Rewrite &Each) { return isAt(Each, Found); });
  }
  bool isAt(const Rewrite &Each, const Finding &Found) const {
    return Found.Rule == Each.Rule && Found.Where.Line == Each.Line && plainName(Found.Kernel) == Kernel;
  }
};

/// The requests in groups that have the same rules, and each kernel once at most.
std::vector<std::vector<Request>> inTurns(ArrayRef<Request> All) {
  using RuleSet = std::set<std::string>;
  std::map<std::pair<RuleSet, std::string>, size_t> Taken;
  std::map<std::pair<RuleSet, size_t>, std::vector<Request>> Turns;
  for (const Request &Each : All) {
    const auto Names = map_range(Each.Rewrites, std::mem_fn(&Rewrite::Rule));
    const RuleSet Rules(Names.begin(), Names.end());
    Turns[{Rules, Taken[{Rules, Each.Kernel}]++}].push_back(Each);
  }
  const auto Groups = make_second_range(Turns);
  return {Groups.begin(), Groups.end()};
}

/// An async copy was a wide one only if its row says so, whatever the rules have learnt to widen since.
std::vector<Knob> settingsFor(const Rewrite &Timed) {
  std::vector<Knob> All = Timed.Knobs;
  if (!is_contained(All, Knob{"staging", "registers"}))
    All.insert(All.begin(), {"width", "element"});
  return All;
}

PlanOptions optionsFor(ArrayRef<Request> Turn, unsigned Arch) {
  PlanOptions Options{.Arch = Arch, .Eager = true, .Simplest = true};
  for (const Rewrite &Each : Turn.front().Rewrites)
    Options.Rules.push_back(Each.Rule);
  for (const Request &Asked : Turn) {
    Options.Only.insert(Asked.Kernel);
    for (const Rewrite &Each : Asked.Rewrites)
      for (const Knob &Own : settingsFor(Each))
        Options.Settings.push_back({Own.Name, Own.Value, Each.Rule, Asked.File, Each.Line});
  }
  return Options;
}

/// What the findings do together, if they are the rewrites that were asked for.
Expected<Forecast> forecastFor(const Request &Asked, ArrayRef<Finding> Findings) {
  std::vector<const Finding *> Sites;
  for (const Rewrite &Each : Asked.Rewrites) {
    auto AtSite = make_filter_range(Findings, [&](const Finding &Found) { return Asked.isAt(Each, Found); });
    if (AtSite.empty())
      return createStringError(Each.Rule + " has no such site");
    const Finding &Found = *std::ranges::min(to_vector(make_pointer_range(AtSite)), {}, &Finding::State);
    if (Found.State != Status::Fixable)
      return createStringError(Found.Reason);
    if (!all_of(Each.Knobs, [&](const Knob &Own) { return is_contained(Found.Knobs, Own); }))
      return createStringError("the rules give " + spell({Found.Rule, Found.Where.Line, Found.Knobs}));
    if (!Found.Gain || Found.Gain->Forecasts.size() != 1)
      return createStringError(Each.Rule + " does not give one forecast");
    Sites.push_back(&Found);
  }
  return *forecastOf(Sites, Sites.front()->Symbols.front(), Sites.front()->When);
}

class Replanner {
public:
  Replanner(const Table &Timed, bool KnowsLaunches) : Timed(Timed), KnowsLaunches(KnowsLaunches) {}

  Error run(const Unit &Start) {
    std::unique_ptr<Parse> Plain;
    if (Error Failure = parseCleanly(Start, {}).moveInto(Plain))
      return Failure;
    std::vector<Request> AsTheyAre, Layouts;
    for (const KernelDefinition &Kernel : Plain->unit().Kernels)
      for (Request &Each : layoutsOf(Kernel))
        (Each.Rewrites.empty() ? AsTheyAre : Layouts).push_back(std::move(Each));
    planMoves(*Plain, AsTheyAre, LaidOutText({}, {}));

    for (const std::vector<Request> &Turn : inTurns(Layouts)) {
      const Unit Planned = plan(*Plain, Turn);
      const LaidOutText LaidOut(Planned.Findings, Planned.Sources);
      Unit Again = Start;
      for (const Request &Each : Turn)
        Again.OnlyKernels.insert(Each.Kernel);
      std::unique_ptr<Parse> Second;
      if (Error Failure = parseCleanly(Again, LaidOut.files()).moveInto(Second))
        return Failure;
      planMoves(*Second, Turn, LaidOut);
    }
    return Error::success();
  }

  Descriptions Result;

private:
  /// One for each layout that the kernel was timed with, which may be the one that it has.
  std::vector<Request> layoutsOf(const KernelDefinition &Kernel) {
    const auto Known = Timed.find(Kernel.Name);
    if (Known == Timed.end())
      return {};
    std::map<std::string, Request> BySpelling;
    for (const Variant &Each : make_second_range(Known->second.Variants)) {
      Result.try_emplace(&Each);
      const Request Asked{Kernel.Name, Kernel.File, Each.rewritesOf(Phase::Layout)};
      BySpelling.try_emplace(join(map_to_vector(Asked.Rewrites, spell), " "), Asked).first->second.For.push_back(&Each);
    }
    const auto Distinct = make_second_range(BySpelling);
    return {Distinct.begin(), Distinct.end()};
  }

  void planMoves(Parse &Parsed, ArrayRef<Request> Layouts, const LaidOutText &LaidOut) {
    std::vector<Request> Moves;
    for (const Request &Layout : Layouts)
      for (const Variant *Each : Layout.For) {
        Request Asked{Layout.Kernel, Layout.File, Each->rewritesOf(Phase::Move), {Each}};
        for (Rewrite &Moved : Asked.Rewrites)
          Moved.Line = LaidOut.lineOf(Asked.File, Moved.Line);
        if (!Asked.Rewrites.empty() && Result[Each].Obstacle.empty())
          Moves.push_back(std::move(Asked));
      }
    for (const std::vector<Request> &Turn : inTurns(Moves))
      plan(Parsed, Turn);
  }

  /// Plans the requests and no other site, and adds the outcome to their variants.
  Unit plan(Parse &Parsed, ArrayRef<Request> Turn) {
    PlanOptions Options = optionsFor(Turn, Parsed.unit().Arch.Number);
    const LaunchSource Launches = [&](const clang::FunctionDecl &Kernel) { return launchesOf(Parsed, Kernel); };
    Unit Planned;
    for (bool TookMore = true; std::exchange(TookMore, false);) {
      Planned = {};
      Parsed.plan(Options, Planned, Launches);
      for (const Finding &Found : Planned.Findings)
        if (Found.State == Status::Fixable && none_of(Turn, [&](const Request &Each) { return Each.names(Found); })) {
          Options.Settings.push_back(settingAt(Found, LeaveKnob, LeaveValue));
          TookMore = true;
        }
    }
    for (const Request &Asked : Turn)
      record(Asked, forecastFor(Asked, Planned.Findings));
    return Planned;
  }

  void record(const Request &Asked, Expected<Forecast> Made) {
    std::string Obstacle = toString(Made.takeError());
    if (Obstacle.empty() && KnowsLaunches && countWorkloads(*Made) != Timed.at(Asked.Kernel).Launches.size())
      Obstacle = "its workloads are not those of the launches that were timed";
    for (const Variant *Each : Asked.For)
      if (Obstacle.empty())
        Result[Each].Phases.push_back(*Made);
      else
        Result[Each].Obstacle = Obstacle;
  }

  std::vector<ExpectedLaunch> launchesOf(Parse &Parsed, const clang::FunctionDecl &Kernel) const {
    std::vector<ExpectedLaunch> Chosen;
    if (!KnowsLaunches)
      return Chosen;
    const std::vector<ExpectedLaunch> All = Parsed.expectedLaunches()(Kernel);
    for (const int64_t Blocks : Timed.at(Kernel.getNameAsString()).Launches) {
      const auto Same = find_if(All, [&](const ExpectedLaunch &Each) {
        return Each.Grid && Each.Grid->X * Each.Grid->Y * Each.Grid->Z == Blocks;
      });
      if (Same == All.end())
        reportFatalUsageError(formatv("'{0}' has no launch line of {1} blocks", Kernel.getName(), Blocks));
      Chosen.push_back(*Same);
    }
    return Chosen;
  }

  const Table &Timed;
  bool KnowsLaunches;
};

} // namespace

Expected<std::unique_ptr<Parse>> parseCleanly(const Unit &Start, const FileTexts &Edited) {
  Expected<std::unique_ptr<Parse>> Parsed = Parse::of(Start, Edited);
  if (!Parsed || (*Parsed)->errors().empty())
    return Parsed;
  const Problem &First = (*Parsed)->errors().front();
  return createStringError(formatv("{0}:{1}: {2}", First.Where.File, First.Where.Line, First.Message));
}

Expected<Unit> unitOf(StringRef Source) {
  Unit Start;
  if (Error Failure = loneCommand(Source, {("-arch=" + TimedArch).str()}).moveInto(Start.Build))
    return Failure;
  if (Error Failure = askToolkit(Start.Build).moveInto(Start.Tools))
    return Failure;
  Start.Arch = defaultArch(Start.Tools);
  Start.Reads[Start.Build.File].insert(Start.Build.File);
  return Start;
}

Expected<Descriptions> replan(StringRef Source, const Table &Timed, bool KnowsLaunches) {
  Expected<Unit> Start = unitOf(Source);
  Replanner Work(Timed, KnowsLaunches);
  if (Error Failure = Start ? Work.run(*Start) : Start.takeError())
    return Failure;
  return std::move(Work.Result);
}

} // namespace memlift::recorded
