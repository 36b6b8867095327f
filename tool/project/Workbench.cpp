#include "tool/project/Workbench.h"

#include "tool/project/Paths.h"
#include "tool/project/Process.h"

using namespace llvm;

namespace memlift {

Expected<Workbench> Workbench::open(const Unit &Parsed, const FileTexts &Original, Scope Work) {
  Expected<Mirror> View = Mirror::of(Parsed);
  if (!View)
    return View.takeError();
  Workbench Bench(Parsed, std::move(*View));
  Bench.Work = Work;
  for (const auto &File : Original)
    if (Parsed.reads(File.first))
      Bench.Original.insert(File);
  Bench.Targets = {Parsed.Arch};
  if (Work.OldestTarget && !Parsed.Tools.Targets.empty() && Parsed.Tools.Targets.front().Number != Parsed.Arch.Number)
    Bench.Targets.push_back(Parsed.Tools.Targets.front());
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
    return (Merged ? compileForBoth(*Parsed, View) : compileForCheck(*Parsed, View, Targets[Job - Extra]))
        .moveInto(Builds[Job - Extra]);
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
  Versions Result{{}, OriginalBuilds.front().Kernels, Builds->front().Kernels};
  Result.Both.File = shownPath(Parsed->Build.File);
  Result.Both.Kernels = Parsed->Catalogue;
  for (auto [Arch, Before, After] : zip_equal(Targets, OriginalBuilds, *Builds))
    Result.Both.Builds.push_back({Arch.Number, Before.Code, std::move(After.Code)});
  return Result;
}

Expected<Versions> Workbench::build(const Draft &Rewritten) {
  Expected<Versions> Result = build(Rewritten.Files);
  if (Result)
    for (const Draft::Site &Copy : Rewritten.Sites)
      if (const Finding *Own = findingIn(*Parsed, *Copy.From))
        Result->Both.Sites.push_back({Own->Symbols, Copy.File, Copy.FirstLine, Copy.LastLine, Copy.Async});
  return Result;
}

Error Workbench::buildOriginalAsGiven() {
  if (Error Failure = View.show(Original))
    return Failure;
  return compileAsGiven(*Parsed, View);
}

} // namespace memlift
