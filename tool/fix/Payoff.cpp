#include "tool/fix/Payoff.h"

#include "rules/cost/Judgement.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;

namespace memlift {
namespace {

Built figuresOf(const Resources &Used) {
  return {Used.Registers,
          Used.SharedBytes,
          std::max(Used.LocalBytes, Used.SpillBytes),
          Used.SharedReadWidth > 0.0 ? Used.SharedReadWidth : std::nullopt,
          Used.LoadsInFlight,
          Used.LoopLoads,
          Used.WidestGlobal};
}

/// A GPU's time speaks only for the code that it ran.
std::optional<Prediction> measuredGain(const KernelVerdict &Check, const Target &Arch) {
  const bool Faster = Check.Speed == "faster";
  if ((!Faster && Check.Speed != "same") || Check.TimedOn.Number != Arch.Number)
    return std::nullopt;
  const double Speedup = Faster ? *Check.Speedup : 1;
  return Prediction{
      .Speedup = Speedup, .Worst = Speedup, .KnowsLaunch = true, .Pays = Faster, .Merit = std::log(Speedup)};
}

/// Blames the rows for which Cause finds a loss, and returns whether there are any.
bool blame(ArrayRef<Assessment *> Rows, function_ref<std::optional<Loss>(Assessment &)> Cause) {
  bool Any = false;
  for (Assessment *Row : Rows)
    Any |= (Row->WithheldFor = Cause(*Row)).has_value();
  return Any;
}

std::optional<Loss> firstLoss(const Assessment &Row, function_ref<bool(const Loss &)> Counts) {
  const auto First = find_if(Row.Losses, Counts);
  return First == Row.Losses.end() ? std::nullopt : std::optional(*First);
}

bool movesStreams(const Finding *Site) {
  return Site->Gain && any_of(Site->Gain->Forecasts, [](const auto &Each) { return !Each->Made.Streams.empty(); });
}

} // namespace

std::optional<Forecast> forecastOf(ArrayRef<const Finding *> Own, StringRef Symbol, Phase When) {
  std::optional<Forecast> Whole;
  for (const Finding *Site : Own) {
    if (Site->When != When || !Site->Gain)
      continue;
    for (const Forecast &Each : make_pointee_range(Site->Gain->Forecasts)) {
      if (Each.Symbol != Symbol)
        continue;
      if (!Whole)
        Whole = {Each.Symbol, Each.Launches};
      Whole->Made += Each.Made;
    }
  }
  return Whole;
}

std::optional<Payoff> payoffOf(ArrayRef<const Finding *> Own, StringRef Symbol, const Target &Arch,
                               const Resources &Before, const Resources &After) {
  SmallVector<Forecast, 2> Phases;
  for (const Phase When : AllPhases)
    if (std::optional<Forecast> Whole = forecastOf(Own, Symbol, When))
      Phases.push_back(std::move(*Whole));
  if (Phases.empty())
    return std::nullopt;
  const auto With = [&](const std::optional<Built> &New) {
    return compose(predictPhases(Phases, machineFor(Arch.Number), figuresOf(Before), New));
  };
  return Payoff{Arch, With(figuresOf(After)), With(std::nullopt)};
}

std::optional<Prediction> combined(ArrayRef<const Assessment *> Rows, Prediction Payoff::*Which) {
  std::vector<Prediction> Parts;
  for (const Assessment *Row : Rows)
    for (const Payoff &Each : Row->Payoffs)
      Parts.push_back(Each.*Which);
  return Parts.empty() ? std::nullopt : std::optional(combine(Parts));
}

std::vector<std::vector<Assessment *>> groupBySites(ArrayRef<Assessment *> Rows) {
  IntEqClasses Links(Rows.size());
  DenseMap<const Finding *, unsigned> FirstWith;
  for (const auto &[Index, Row] : enumerate(Rows))
    for (const Finding *Site : Row->Sites)
      Links.join(Index, FirstWith.try_emplace(Site, Index).first->second);
  Links.compress();
  std::vector<std::vector<Assessment *>> Groups(Links.getNumClasses());
  for (const auto &[Index, Row] : enumerate(Rows))
    Groups[Links[Index]].push_back(Row);
  return Groups;
}

bool blameUnpaid(ArrayRef<Assessment *> Rows) {
  if (blame(Rows, [&](const Assessment &Row) { return firstLoss(Row, std::mem_fn(&Loss::isObserved)); }))
    return true;

  std::vector<Prediction> Parts;
  std::multimap<double, std::pair<Assessment *, const Payoff *>> Unmeasured; // The worst first.
  for (Assessment *Row : Rows)
    for (const Payoff &Each : Row->Payoffs) {
      const std::optional<Prediction> Measured = measuredGain(Row->Check, Each.Arch);
      Parts.push_back(Measured.value_or(Each.Built));
      if (!Measured)
        Unmeasured.emplace(Each.Built.Worst, std::pair(Row, &Each));
    }
  if (Parts.empty() || combine(Parts).Pays)
    return false;
  const auto Level = [](Assessment &Row) -> std::optional<Loss> {
    if (Row.Check.Speed != "same")
      return std::nullopt;
    return *Row.Losses.insert(Row.Losses.begin(), timedAt(*Row.Check.Speedup, Row.Check.TimedOn));
  };
  if (blame(Rows, Level))
    return true;
  const auto WorstLoss = [&](const Assessment &Row) -> std::optional<Loss> {
    for (const auto &[Holder, Each] : make_second_range(Unmeasured))
      if (const auto First = firstLoss(*Holder, [&](const Loss &Lost) { return Lost.Arch == Each->Arch; });
          First && Holder == &Row)
        return First;
    return std::nullopt;
  };
  if (blame(Rows, WorstLoss))
    return true;
  // With nothing lost, lint's decision stands, unless the figures turn a small gain into a slowdown.
  if (Unmeasured.empty())
    return false;
  const auto &[Row, Worst] = Unmeasured.begin()->second;
  if (isSlowdown(Worst->Built.Worst))
    Row->WithheldFor = Row->Losses.emplace_back(
        Loss{Loss::Kind::Prediction, Worst->Arch,
             formatv("is predicted to run at {0:F2} times the original's speed at its worst launch, once built",
                     Worst->Built.Worst)});
  // For streams, the source only guesses what nvcc does by itself.
  else if (any_of(Row->Sites, movesStreams) && !isWorthADiff(combine(Parts).Speedup))
    Row->WithheldFor =
        Row->Losses.emplace_back(Loss{Loss::Kind::Prediction, Worst->Arch,
                                      "is predicted to gain nothing over what nvcc makes of the original, once built"});
  return Row->WithheldFor.has_value();
}

} // namespace memlift
