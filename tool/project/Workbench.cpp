#include "tool/project/Workbench.h"

#include "support/Paths.h"
#include "support/Process.h"
#include "tool/cache/Cache.h"
#include "tool/project/Reparse.h"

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
  const auto Contents = to_vector(map_range(make_first_range(Parsed.Reads), cache::contentOf));
  Bench.Key = cache::digestOf(cache::encode(Parsed.setting(), Contents, Bench.Original, Bench.Targets, Work.AsGiven));
  if (Error Failure = cache::remember("original", Bench.Key, Bench.OriginalBuilds, [&] {
        Error Outcome = Bench.compileOriginalHere();
        Bench.OriginalBuilds = Bench.BuiltHere;
        return Outcome;
      }))
    return createStringError("it does not compile as it is:\n" + toString(std::move(Failure)));
  return Bench;
}

Error Workbench::compileOriginalHere() {
  return BuiltHere.empty() ? compile({}, /*AsGiven=*/false).moveInto(BuiltHere) : Error::success();
}

Expected<std::vector<CompiledFile>> Workbench::compile(FileTexts Changed, bool AsGiven) {
  Changed.insert(Original.begin(), Original.end());
  if (Error Failure = View.show(std::move(Changed)))
    return Failure;

  // The user's command is the longest job, so it starts first.
  bool Merged = AsGiven && sameCallDoesBoth(*Parsed);
  size_t Extra = AsGiven && !Merged;
  std::vector<CompiledFile> Builds(Targets.size());
  std::vector<std::string> Failures(Extra + Targets.size());
  const Extras Also{.AsGiven = Merged, .DebugRegisters = Work.AsGiven};
  forEachInParallel(Failures.size(), [&, Read = cache::Recording::current()](size_t Job) {
    const cache::Recording Into(Read);
    Failures[Job] = toString(
        Job < Extra ? compileAsGiven(*Parsed, View)
                    : compileForCheck(*Parsed, View, Targets[Job - Extra], Also).moveInto(Builds[Job - Extra]));
  });
  for (const std::string &Failure : Failures)
    if (!Failure.empty())
      return createStringError(Failure);
  return Builds;
}

Expected<Versions> Workbench::build(const FileTexts &Changed) {
  if (const auto Known = Kept.find(Changed); Known != Kept.end())
    return Known->second;
  // The two versions are remembered as a pair, since they have to come from one path.
  std::pair<std::vector<CompiledFile>, std::vector<CompiledFile>> Both;
  if (Error Failure = cache::remember("rewrite", std::tie(Key, OriginalBuilds, Changed), Both, [&] {
        Error Outcome = compileOriginalHere();
        Both.first = BuiltHere;
        if (Error Failure = Outcome ? std::move(Outcome) : compile(Changed, Work.AsGiven).moveInto(Both.second))
          return Failure;
        return addHostCode(*Parsed, textsToParse(Changed, Original), Both.first, Both.second);
      }))
    return Failure;
  Versions Result = pairOf(Both.first, std::move(Both.second));
  if (Work.KeepBuilds)
    Kept.emplace(Changed, Result);
  return Result;
}

Versions Workbench::pairOf(const std::vector<CompiledFile> &Old, std::vector<CompiledFile> New) const {
  Versions Result;
  Result.Both.File = shownPath(Parsed->Build.File);
  Result.Both.Kernels = Parsed->Catalogue;
  for (auto [Code, Before, After] : zip_equal(Targets, Old, New)) {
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

Error Workbench::buildOriginalAsGiven() {
  if (Error Failure = View.show(Original))
    return Failure;
  return compileAsGiven(*Parsed, View);
}

} // namespace memlift
