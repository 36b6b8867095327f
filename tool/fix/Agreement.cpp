#include "tool/fix/Agreement.h"

#include "rules/cost/Forecast.h"
#include "tool/fix/Replanning.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {

std::vector<Setting> pinsFor(const Unit &Other, ArrayRef<const Finding *> Chosen) {
  if (Other.Simplest)
    return {};
  std::vector<const Finding *> Shared;
  std::set<StringRef> Disputed;
  for (const Finding *Site : Chosen) {
    const auto IsKernel = [&](const KernelDefinition &Each) { return Each.Name == plainName(Site->Kernel); };
    if (Site->State != Status::Fixable || !Site->GivesWayTo.empty() || !readsEditOf(Other, *Site) ||
        none_of(Other.Kernels, IsKernel))
      continue;
    Shared.push_back(Site);
    if (const Finding *Own = findingIn(Other, *Site);
        !Own || Own->State != Status::Fixable || Own->Knobs != Site->Knobs)
      Disputed.insert(Site->Kernel);
  }
  std::vector<Setting> Pins;
  for (const Finding *Site : Shared) {
    if (!Disputed.contains(Site->Kernel))
      continue;
    Pins.push_back(settingAt(*Site, LeaveKnob, "on")); // A site may have no knobs.
    for (const Knob &Each : Site->Knobs)
      Pins.push_back(settingAt(*Site, Each.Name, Each.Value));
  }
  return Pins;
}

void combineGains(Finding &Found, ArrayRef<std::pair<std::string, Prediction>> Elsewhere, bool Eager) {
  if (Elsewhere.empty() || !Found.Gain || Found.State != Status::Fixable)
    return;
  std::vector<Prediction> Parts{Found.Gain->Predicted};
  append_range(Parts, make_second_range(Elsewhere));
  Found.Gain->Predicted = combine(Parts);
  if (Eager || Found.Gain->Predicted.Pays)
    return;
  const auto &[Place, Worst] =
      *std::ranges::min_element(Elsewhere, {}, [](const auto &Each) { return Each.second.Worst; });
  const bool Here = Parts.front().Worst < Worst.Worst;
  withdraw(Found, formatv("the same text is predicted to run at {0:F2}x {1}; --eager takes it all the same",
                          Here ? Parts.front().Worst : Worst.Worst, Here ? "in another use" : Place));
  Found.State = Status::NoGain;
}

} // namespace memlift
