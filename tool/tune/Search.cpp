#include "tool/tune/Search.h"

#include "tool/tune/Ranking.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace memlift::tuning {
namespace {

/// A knob with more values than this is a scale, and one step goes only so far along it.
constexpr ptrdiff_t FewValues = 4, LongestStep = 2;
/// A step that gave less than this share of its parent's speed is not tried from elsewhere.
constexpr double ClearLoss = 0.95;

auto siteOf(const Setting &Each) { return std::tie(Each.File, Each.Line, Each.Rule); }
bool sameKnob(const Setting &One, const Setting &Other) {
  return siteOf(One) == siteOf(Other) && One.Knob == Other.Knob;
}

Recipe with(Recipe How, const Setting &Move) {
  std::erase_if(How.Settings, [&](const Setting &Old) {
    return Move.Knob == LeaveKnob ? siteOf(Old) == siteOf(Move) : sameKnob(Old, Move);
  });
  How.Settings.insert(Move);
  return How;
}

bool offers(const Variant &From, const Setting &Move) {
  return any_of(From.Findings, [&](const Finding &Site) {
    return any_of(Site.Knobs, [&](const Knob &Each) { return sameKnob(settingAt(Site, Each.Name, ""), Move); });
  });
}

/// By the length of the step, then by how much the knob changes.
using RankedMoves = std::multimap<std::pair<size_t, size_t>, Setting>;

void addMoves(const Finding &Site, ArrayRef<Setting> Pinned, RankedMoves &Moves) {
  size_t Rank = 0;
  for (const KnobKind &Kind : knobKinds()) {
    auto Offered = find_if(Site.Knobs, [&](const Knob &Each) { return Each.Name == Kind.Name; });
    auto Pins = [&](const Setting &Each) {
      return Each.Knob == Kind.Name && (Each.Rule.empty() || Each.Rule == Kind.Rule);
    };
    if (Kind.Rule != Site.Rule || Offered == Site.Knobs.end() || any_of(Pinned, Pins))
      continue;
    ptrdiff_t Count = std::ssize(Kind.Values), Now = (find(Kind.Values, Offered->Value) - Kind.Values.begin()) % Count;
    for (auto [Index, Value] : enumerate(Kind.Values))
      if (ptrdiff_t Step = std::abs(ptrdiff_t(Index) - Now);
          Value != Offered->Value && (Count <= FewValues || Step <= LongestStep))
        Moves.emplace(std::pair(Step, Rank), settingAt(Site, Kind.Name, Value));
    ++Rank;
  }
  Moves.emplace(std::pair(1, Rank), settingAt(Site, LeaveKnob, LeaveValue));
}

bool hasLost(const Subject &Kernel, const Setting &Move) {
  return any_of(Kernel.Variants, [&](const Variant &Each) {
    return Each.Move == Move && Each.Parent->competes() &&
           (!Each.competes() || Each.Time->Speedup < ClearLoss * Each.Parent->Time->Speedup);
  });
}

} // namespace

std::vector<Candidate> alternatives(const Subject &Kernel) {
  if (!Kernel.Centre)
    return {};
  std::multimap<double, Candidate, std::greater<>> ByMerit;
  for (const Finding &Site : Kernel.Centre->Findings)
    for (const Alternative &Other : Site.Gain ? ArrayRef(Site.Gain->Alternatives) : ArrayRef<Alternative>()) {
      // The model chooses the other knobs as it did before, and the variant gets a short name.
      std::vector<Setting> Moves = settingsFor(Other, Site);
      erase_if(Moves, [&](const Setting &Move) {
        return Move.Rule == Site.Rule && is_contained(Site.Knobs, Knob{Move.Knob, Move.Value});
      });
      Candidate Next{{.Settings = Kernel.Centre->How.Settings}};
      for (const Setting &Move : Moves)
        Next.How = with(Next.How, Move);
      if (Moves.size() == 1)
        std::tie(Next.Parent, Next.Move) = std::pair(Kernel.Centre, Moves.front());
      ByMerit.emplace(Other.Predicted.Merit - Site.Gain->Predicted.Merit, std::move(Next));
    }
  auto InOrder = make_second_range(ByMerit);
  return {InOrder.begin(), InOrder.end()};
}

std::vector<Candidate> singleMoves(const Subject &Kernel, ArrayRef<Setting> Pinned) {
  if (!Kernel.Centre)
    return {};
  RankedMoves Moves;
  for (const Finding &Site : Kernel.Centre->Findings)
    addMoves(Site, Pinned, Moves);
  std::vector<Candidate> Result;
  for (const Setting &Move : make_second_range(Moves))
    if (!hasLost(Kernel, Move))
      Result.push_back({with({.Settings = Kernel.Centre->How.Settings}, Move), Kernel.Centre, Move});
  return Result;
}

std::vector<Candidate> pairedMoves(const Subject &Kernel) {
  std::vector<const Variant *> Steps;
  for (const Variant &Each : Kernel.Variants)
    if (Each.Move && !Each.Failed)
      Steps.push_back(&Each);
  // A step that spills or costs resident blocks is the least likely to gain from company.
  auto Costly = [](const Variant *Each) { return int(Each->Losses > Each->Parent->Losses); };
  std::multimap<std::pair<int, size_t>, Candidate> Pairs;
  for (auto [Later, Second] : enumerate(Steps))
    for (auto [Earlier, First] : enumerate(ArrayRef(Steps).take_front(Later)))
      if (!sameKnob(*First->Move, *Second->Move) && offers(*First, *Second->Move) && offers(*Second, *First->Move))
        Pairs.emplace(std::pair(Costly(First) + Costly(Second), Earlier + Later),
                      Candidate{with(First->How, *Second->Move)});
  auto InOrder = make_second_range(Pairs);
  return {InOrder.begin(), InOrder.end()};
}

std::vector<Candidate> descend(Subject &Kernel, ArrayRef<Setting> Pinned) {
  std::multimap<double, const Variant *, std::greater<>> Gains;
  for (const Variant &Each : Kernel.Variants)
    if (Each.competes() && Kernel.Centre && (!Kernel.Centre->competes() || beats(*Each.Time, *Kernel.Centre->Time)))
      Gains.emplace(Each.Time->Speedup, &Each);
  if (Gains.empty())
    return {};

  const Variant *Former = std::exchange(Kernel.Centre, Gains.begin()->second);
  std::vector<Candidate> Result;
  Recipe Together{.Settings = Kernel.Centre->How.Settings};
  std::vector<Setting> Taken;
  for (const Variant *Each : make_second_range(Gains)) {
    if (Each->Parent != Former || any_of(Taken, [&](const Setting &Move) { return sameKnob(Move, *Each->Move); }))
      continue;
    Taken.push_back(*Each->Move);
    Together = with(Together, *Each->Move);
    Result.insert(Result.begin(), {Together});
  }
  append_range(Result, singleMoves(Kernel, Pinned));
  return Result;
}

std::string nameOf(const Recipe &How) {
  std::map<std::pair<unsigned, std::string>, std::string> BySite;
  for (const Setting &Each : How.Settings) {
    std::string &Text = BySite[{Each.Line, Each.Rule}];
    Text += (Text.empty() ? ":" : ",") + (Each.Knob == LeaveKnob ? "" : Each.Knob + "=") + Each.Value;
  }
  std::string Name;
  for (const auto &[Site, Text] : BySite)
    Name +=
        ((Name.empty() ? "" : " ") + StringRef(Site.second).split('-').second + "@" + Twine(Site.first) + Text).str();
  return !Name.empty() ? Name : How.Eager ? "eager" : "default";
}

} // namespace memlift::tuning
