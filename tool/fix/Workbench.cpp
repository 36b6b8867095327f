#include "tool/fix/Workbench.h"

#include "support/Paths.h"
#include "support/Process.h"

using namespace llvm;

namespace memlift {

static bool sameCode(const BuildPair &One, const BuildPair &Other) {
  auto CodeOf = [](const Build &Built) { return StringRef(Built.Ptx).split("\n.target ").second.split('\n').second; };
  return CodeOf(One.Original) == CodeOf(Other.Original) && CodeOf(One.Rewritten) == CodeOf(Other.Rewritten);
}

Expected<Workbench> Workbench::open(const Unit &Parsed, const FileTexts &Original, Scope Work) {
  Expected<Mirror> View = Mirror::of(Parsed);
  if (!View)
    return View.takeError();
  Workbench Bench(Parsed, std::move(*View));
  Bench.Work = Work;
  for (const auto &File : Original)
    if (Parsed.reads(File.first))
      Bench.Original.insert(File);
  Bench.Targets = {Parsed.mainCode()};
  for (const Gencode &Each : Parsed.Tools.Codes)
    if (Work.OtherTargets && Each != Parsed.mainCode())
      Bench.Targets.push_back(Each);
  if (Error Failure = Bench.compile({}, /*AsGiven=*/false).moveInto(Bench.OriginalBuilds))
    return createStringError("it does not compile as it is:\n" + toString(std::move(Failure)));
  return Bench;
}

Expected<std::vector<Compiled>> Workbench::compile(FileTexts Changed, bool AsGiven) {
  Changed.insert(Original.begin(), Original.end());
  if (Error Failure = View.show(Changed))
    return Failure;

  // The user's command is the longest job, so it starts first.
  bool Merged = AsGiven && sameCallDoesBoth(*Parsed);
  size_t Extra = AsGiven && !Merged;
  std::vector<Compiled> Builds(Targets.size());
  std::vector<std::string> Failures(Extra + Targets.size());
  auto RunJob = [&](size_t Job) -> Error {
    if (Job < Extra)
      return compileAsGiven(*Parsed, View);
    Compiled &Built = Builds[Job - Extra];
    if (Error Failure = (Merged ? compileForBoth(*Parsed, View) : compileForCheck(*Parsed, View, Targets[Job - Extra]))
                            .moveInto(Built))
      return Failure;
    if (Error Failure =
            Work.AsGiven ? measureDebugRegisters(Built, *Parsed, View, Targets[Job - Extra]) : Error::success())
      return Failure;
    return Work.Disassemble ? measureSharedReads(Built, *Parsed) : Error::success();
  };
  forEachInParallel(Failures.size(), [&](size_t Job) { Failures[Job] = toString(RunJob(Job)); });
  for (const std::string &Failure : Failures)
    if (!Failure.empty())
      return createStringError(Failure);
  return Builds;
}

Expected<Versions> Workbench::build(const FileTexts &Changed) {
  Expected<std::vector<Compiled>> Builds = compile(Changed, Work.AsGiven);
  if (!Builds)
    return Builds.takeError();
  return pairWith(std::move(*Builds));
}

Versions Workbench::pairWith(std::vector<Compiled> Builds) const {
  Versions Result;
  Result.Both.File = shownPath(Parsed->Build.File);
  Result.Both.Kernels = Parsed->Catalogue;
  for (auto [Code, Before, After] : zip_equal(Targets, OriginalBuilds, Builds)) {
    BuildPair Pair{Code.Source.Number, Before.Code, std::move(After.Code), Code.Machine};
    bool Repeats = any_of(Result.Both.Builds, [&](const BuildPair &Known) { return sameCode(Known, Pair); });
    (Repeats ? Result.Both.Twins : Result.Both.Builds).push_back(std::move(Pair));
    // The same code for sm_90 and sm_90a has each loss once.
    if (!Repeats ||
        none_of(Result.Targets, [&](const Versions::Usage &Known) { return Known.Arch.Number == Code.Machine.Number; }))
      Result.Targets.push_back({Code.Machine, Before.Kernels, std::move(After.Kernels)});
  }
  return Result;
}

Expected<Versions> Workbench::build(const Draft &Rewritten) {
  Expected<Versions> Result = build(Rewritten.Files);
  if (!Result)
    return Result;
  Result->Both.OriginalLines = Rewritten.OriginalLines;
  for (const Draft::Site &Copy : Rewritten.Sites)
    if (const Finding *Own = findingIn(*Parsed, *Copy.From))
      Result->Both.Sites.push_back({Own->Symbols, Copy.File, Copy.FirstLine, Copy.LastLine, Copy.Needs});
  return Result;
}

Error Workbench::buildOriginalAsGiven() {
  if (Error Failure = View.show(Original))
    return Failure;
  return compileAsGiven(*Parsed, View);
}

} // namespace memlift
