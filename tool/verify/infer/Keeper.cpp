#include "tool/verify/infer/Keeper.h"

using namespace llvm;

namespace memlift::checking {

bool Harvest::gainsFrom(const Probe &Result) const {
  return Reached.empty() ||
         any_of(zip(Result.Reached, Reached), [](const auto &Pair) { return std::get<0>(Pair) & ~std::get<1>(Pair); });
}

int64_t Keeper::unit(size_t Index) const {
  const std::optional<Input> &Place = Finder.Runner.slots()[Index].Place;
  const auto Found = Place ? Kept.Units.find(*Place) : Kept.Units.end();
  return Found == Kept.Units.end() ? 0 : Found->second;
}

bool Keeper::onlyWholeTiles(size_t Index) const {
  const std::optional<size_t> Argument = Finder.Runner.slots()[Index].Argument;
  return !Finder.Options.AnyLaunch && unit(Index) > 1 && Argument &&
         Finder.Subject.Source->Parameters[*Argument].CountsWholeTiles;
}

bool Keeper::admissible(const Trial &Values) const {
  return none_of(Finder.Counts,
                 [&](size_t Index) { return onlyWholeTiles(Index) && Values.number(Index) % unit(Index); });
}

void Keeper::record(const Probe &Result) {
  addReached(Kept.Reached, Result.Reached);
  if (!Kept.Texts.insert(printLaunchLine(Result.Line)).second)
    return;
  Kept.Found.Launches.push_back({Result.Line, Role});
  Kept.Steps += Result.Steps + Result.TotalBytes; // Seeding and comparing a byte costs about as much as a step.
  ++KeptInKind;
}

Probe Keeper::keep(const Trial &Values) {
  if (!admissible(Values) || (Kept.Steps > KeptBudget && KeptInKind > 0))
    return {};
  Probe Result = Finder.probe(Values);
  if (Result.Clean)
    record(Result);
  return Result;
}

bool Keeper::keepIfNew(const Trial &Values) {
  if (!admissible(Values))
    return false;
  if (const Probe Result = Finder.probe(Values, Prober::Reject::Faulty); !Result.Clean || !Kept.gainsFrom(Result))
    return false;
  nextKind();
  return keep(Values).Clean;
}

std::optional<Sample> Keeper::keepFinest(function_ref<Trial(int64_t)> Make, int64_t Granule) {
  for (; Granule <= 8; Granule *= 2) {
    Sample Made{Make(Granule)};
    Made.Result = keep(Made.Values);
    if (Made.Result.Clean)
      return Made;
    if (Made.Result.Failure && !Made.Result.failed(cpu::Fault::Kind::Misaligned) &&
        !Made.Result.failed(cpu::Fault::Kind::Trap))
      break;
  }
  return std::nullopt;
}

} // namespace memlift::checking
