#include "tool/fix/Replanning.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace memlift {

Setting settingAt(const Finding &Site, StringRef Knob, StringRef Value) {
  return {Knob.str(), Value.str(), Site.Rule, Site.Where.File, Site.Where.Line};
}

std::vector<Setting> settingsFor(const Alternative &Other, const Finding &Site) {
  std::vector<Setting> Settings;
  if (Other.Rule != Site.Rule)
    Settings.push_back(settingAt(Site, LeaveKnob, LeaveValue));
  for (const Knob &Each : Other.Knobs)
    Settings.push_back({Each.Name, Each.Value, Other.Rule, Other.Where.File, Other.Where.Line});
  return Settings;
}

std::set<size_t> unitsOf(const std::set<Instance> &Instances) {
  auto All = map_range(Instances, [](const Instance &Each) { return Each.Unit; });
  return {All.begin(), All.end()};
}

size_t indexIn(const Survey &Base, const Unit &Parsed) {
  const auto IsSame = [&](const Unit &Known) {
    const Command &One = Known.Build, &Other = Parsed.Build;
    return One.File == Other.File && One.Directory == Other.Directory && Known.Arch == Parsed.Arch &&
           One.words() == Other.words();
  };
  return find_if(Base.Units, IsSame) - Base.Units.begin();
}

std::set<Instance> instancesOf(const Finding &Site, const Survey &Found, const Survey &Base) {
  std::set<Instance> Result;
  for (const Unit &Parsed : Found.Units)
    if (const Finding *Own = readsEditOf(Parsed, Site) ? findingIn(Parsed, Site) : nullptr)
      for (const std::string &Symbol : Own->Symbols)
        Result.insert({indexIn(Base, Parsed), Symbol});
  return Result;
}

Survey surveyAgain(const Survey &Base, const std::set<size_t> &Units, Selection Files, ParseOptions Options,
                   Problems &Trouble) {
  Options.Catalogue = false;
  const auto IsNeeded = [&](const Selection::Entry &Entry) {
    return any_of(Units, [&](size_t Index) { return Base.Units[Index].Build.File == Entry.Build.File; });
  };
  // If none is, what was named builds only as a part of another file.
  if (none_of(Files.Chosen, IsNeeded))
    return survey(Files, Options, Trouble);
  for (Selection::Entry &Entry : std::exchange(Files.Chosen, {}))
    if (IsNeeded(Entry))
      Files.Chosen.push_back(std::move(Entry));
    else
      Files.Others.push_back(std::move(Entry.Build));
  return survey(Files, Options, Trouble);
}

} // namespace memlift
