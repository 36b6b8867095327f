#include "tool/fix/Assessment.h"

#include "rules/cost/Occupancy.h"
#include "support/Process.h"
#include "tool/cache/Cache.h"
#include "tool/fix/Payoff.h"
#include "tool/verify/catalogue/Catalogue.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace memlift {
namespace {

std::optional<Footprint> footprintIn(const std::map<std::string, Resources> &Kernels, const Target &Arch,
                                     const Assessment &Row) {
  auto Used = Kernels.find(demangle(Row.Check.PtxSymbol));
  if (Used == Kernels.end())
    return std::nullopt;
  Footprint Cost{Used->second};
  if (Row.Check.BlockThreads)
    Cost.ResidentBlocks =
        residentBlocks(Arch.Number, {Row.Check.BlockThreads, Cost.Used.Registers,
                                     Cost.Used.SharedBytes + Cost.Used.dynamicBytes(Row.Check.DynamicShared)});
  return Cost;
}

void weigh(Assessment &Row, const Unit &Parsed, ArrayRef<Versions::Usage> Targets) {
  const auto Own = to_vector(map_range(Row.Sites, [&](const Finding *Site) { return findingIn(Parsed, *Site); }));
  if (const std::optional<ConflictCount> &Count = Row.Check.Conflicts)
    if (std::optional<Loss> Futile = futileLayout(Count->Before, Count->After, Row.Arch))
      Row.Losses.push_back(*Futile);
  for (const Versions::Usage &Built : Targets) {
    std::optional<Footprint> Before = footprintIn(Built.Before, Built.Arch, Row),
                             After = footprintIn(Built.After, Built.Arch, Row);
    if (Before && After) {
      const std::optional<Payoff> Predicted = payoffOf(Own, Row.Check.Symbol, Built.Arch, Before->Used, After->Used);
      if (Predicted)
        Row.Payoffs.push_back(*Predicted);
      if (!Predicted || !Predicted->Built.Pays)
        append_range(Row.Losses, lossesBetween(*Before, *After, Built.Arch));
    }
    if (&Built == Targets.begin()) {
      Row.Before = Before;
      Row.After = After;
    }
  }
}

void addSite(Assessment &Row, const Finding &Site) {
  if (Row.Sites.empty())
    Row.Where = Site.Where;
  Row.Sites.push_back(&Site);
  if (!is_contained(Row.Rules, Site.Rule))
    Row.Rules.push_back(Site.Rule);
}

/// Runs a check that needs no GPU. It gets no cubins, since each has the path and the time of its compilation in it.
template <class Row>
Error onCpu(StringRef Kind, const Unit &Parsed, Comparison &Both, std::vector<Row> &Verdicts,
            function_ref<Expected<std::vector<Row>>()> Check) {
  for (BuildPair &Each : concat<BuildPair>(Both.Builds, Both.Twins))
    Each.Original.Cubin = Each.Rewritten.Cubin = "";
  return cache::remember(Kind, std::tuple_cat(Parsed.setting(), std::tie(Both)), Verdicts,
                         [&] { return Check().moveInto(Verdicts); });
}

} // namespace

void CheckOptions::applyTo(Versions &Built, const Unit &Parsed) const {
  Comparison &Both = Built.Both;
  Both.OnlyKernel = Kernel;
  Both.AssumeDisjoint = AssumeDisjoint;
  Both.Infer = Infer;
  Both.CompileUnoptimised = [&Parsed](const BuildPair &Like) {
    return compileUnoptimised(Parsed, {Like.target(), Like.machine()});
  };
  Both.Registers.clear();
  for (const Versions::Usage &Each : Built.Targets)
    for (const auto &[Name, Before] : Each.Before)
      if (const auto After = Each.After.find(Name); After != Each.After.end())
        Both.Registers[Name].push_back({Each.Arch, Before.Registers, After->second.Registers});
}

Expected<std::vector<Assessment>> assess(const Unit &Parsed, Versions Built, ArrayRef<const Finding *> Applied,
                                         const CheckOptions &Options) {
  std::vector<KernelVerdict> Verdicts;
  Options.applyTo(Built, Parsed);
  auto Run = [&] {
    if (Options.Device == DeviceChoice::Cpu || (Options.Device == DeviceChoice::Auto && !gpu::gpuPresent()))
      return onCpu<KernelVerdict>("verdict", Parsed, Built.Both, Verdicts,
                                  [&] { return check(Built.Both, DeviceChoice::Cpu); });
    return (Options.Device ? check(Built.Both, *Options.Device) : skipCheck(Built.Both)).moveInto(Verdicts);
  };
  // With no site the check would compare every kernel, which is right only when nothing was applied.
  if (Applied.empty() || !Built.Both.Sites.empty())
    if (Error Failure = survivingCrashes(Run))
      return Failure;

  std::vector<Assessment> Rows;
  auto AddRow = [&](KernelVerdict Check) -> Assessment & {
    return Rows.emplace_back(
        Assessment{std::move(Check), Parsed.Build.File, Parsed.mainCode().Machine, {Parsed.Build.File}});
  };
  for (KernelVerdict &Check : Verdicts)
    AddRow(std::move(Check));

  for (const Finding *Site : Applied) {
    const Finding *Own = findingIn(Parsed, *Site);
    if (!Own)
      continue;
    bool Covered = false;
    for (Assessment &Row : Rows)
      if (is_contained(Own->Symbols, Row.Check.Symbol)) {
        addSite(Row, *Site);
        Covered = true;
      }
    if (Covered)
      continue;
    KernelVerdict Missing;
    Missing.Kernel = Site->Kernel;
    Missing.Symbol = Own->Symbols.empty() ? "" : Own->Symbols.front();
    Missing.Device = "cpu";
    Missing.Reason = "the compiler emitted no code for it; launch it or instantiate it in this file";
    addSite(AddRow(std::move(Missing)), *Site);
  }
  for (Assessment &Row : Rows)
    weigh(Row, Parsed, Built.Targets);
  return Rows;
}

Expected<std::vector<LoneAssessment>> assessAlone(const Unit &Parsed, Versions Built, const CheckOptions &Options) {
  Options.applyTo(Built, Parsed);
  std::vector<LoneVerdict> Verdicts;
  auto Run = [&] {
    return onCpu<LoneVerdict>("alone", Parsed, Built.Both, Verdicts, [&] { return checkAlone(Built.Both); });
  };
  if (Error Failure = survivingCrashes(Run))
    return Failure;
  std::vector<LoneAssessment> Rows;
  Rows.reserve(Verdicts.size());
  for (LoneVerdict &Check : Verdicts)
    Rows.push_back({std::move(Check), Parsed.Build.File, Parsed.mainCode().Machine});
  return Rows;
}

} // namespace memlift
