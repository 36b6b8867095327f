#include "rules/plan/Variants.h"

#include <deque>

namespace memlift {
namespace {

constexpr size_t RunnersUp = 3;

std::optional<StringRef> valueOf(ArrayRef<Knob> Knobs, StringRef Name) {
  const Knob *Found = llvm::find_if(Knobs, [&](const Knob &Each) { return Each.Name == Name; });
  return Found == Knobs.end() ? std::nullopt : std::optional<StringRef>(Found->Value);
}

/// Variants that agree in this are likely to fare alike with ptxas. Less is cheaper.
auto footprintOf(const Variant &Each) {
  size_t Unrolled = 0;
  for (const LoopAhead &Loop : Each.Makes.Loops)
    Unrolled += Loop.UnrollsTiles + Loop.Unrolled.size();
  return std::tuple(Each.Makes.AddedShared, Each.Makes.AddedRegisters, Unrolled);
}

/// A descent that turns one group of knobs at a time.
class Search {
public:
  Search(const Knobs &Site, ArrayRef<Proposal> Plainest, Proposer Propose, const PlanOptions &Options)
      : Site(Site), Propose(Propose), Model(kernelsOf(Plainest), Options) {
    Best = weigh(Plainest);
  }

  void run(ArrayRef<KnobGroup> Groups) {
    turn(Groups.front());
    const Variant *Shaped = Best;
    for (const KnobGroup &Each : Groups.drop_front())
      turn(Each);
    if (Best != Shaped)
      turn(Groups.front());
  }

  std::vector<Variant> shortlist() {
    std::vector<Variant> Result = {*Best};
    std::multimap<double, const Variant *, std::greater<>> ByMerit;
    for (const Variant &Each : Seen)
      if (Each.Predicted.Pays)
        ByMerit.emplace(Each.Predicted.Merit, &Each);
    const SmallVector<const Variant *> Paying(llvm::make_second_range(ByMerit));
    const auto Cheapest = std::ranges::min_element(Paying, {}, [](const Variant *Each) { return footprintOf(*Each); });
    for (const Variant *Each : Paying)
      if ((Result.size() <= RunnersUp || Each == *Cheapest) &&
          !llvm::is_contained(llvm::map_range(Result, footprintOf), footprintOf(*Each)))
        Result.push_back(*Each);
    return Result;
  }

private:
  /// Null if it lacks a knob that a setting names: `stages=3` is no way to ask for registers.
  const Variant *weigh(ArrayRef<Proposal> Answers) {
    if (Answers.empty())
      return nullptr;
    const std::vector<Knob> &Has = Answers.front().Knobs;
    if (const auto Known = std::ranges::find(Seen, Has, &Variant::Knobs); Known != Seen.end())
      return &*Known;
    if (!Seen.empty() && llvm::any_of(Seen.front().Knobs, [&](const Knob &Each) {
          return isPinned(Each.Name) && !llvm::is_contained(Has, Each);
        }))
      return nullptr;
    const Variant &New = Seen.emplace_back(Has, Answers.front().Makes, Model.predict(Answers));
    if (Best && isBetter(New.Predicted, Best->Predicted))
      Best = &New;
    return &New;
  }

  bool isPinned(StringRef Name) const { return Site.setting(Name).has_value(); }
  const Variant *sketch(ArrayRef<Knob> Asked) { return weigh(Propose(Site.with(Asked), Detail::Sketch)); }

  void turn(ArrayRef<KnobKind> Group) {
    std::vector<Knob> Others = Best->Knobs;
    std::erase_if(Others, [&](const Knob &Each) {
      return llvm::is_contained(llvm::map_range(Group, std::mem_fn(&KnobKind::Name)), Each.Name);
    });
    if (const Variant *Start = sketch(Others))
      combine(Group, Others, *Start);
  }

  /// Tries the combinations of the knobs, from a variant that has Asked and their plainest values.
  void combine(ArrayRef<KnobKind> Group, std::vector<Knob> &Asked, const Variant &From) {
    if (Group.empty())
      return;
    const KnobKind &Kind = Group.consume_front();
    combine(Group, Asked, From);
    const std::optional<StringRef> Plain = valueOf(From.Knobs, Kind.Name);
    if (!Plain || isPinned(Kind.Name))
      return;
    for (const StringRef Value : Kind.Values.empty() ? Site.valuesOf(Kind.Name) : ArrayRef(Kind.Values)) {
      Asked.push_back({Kind.Name.str(), Value.str()});
      if (const Variant *Next = Value == Plain ? nullptr : sketch(Asked);
          Next && valueOf(Next->Knobs, Kind.Name) == Value)
        combine(Group, Asked, *Next);
      Asked.pop_back();
    }
  }

  const Knobs &Site;
  Proposer Propose;
  Forecaster Model;
  std::deque<Variant> Seen;
  const Variant *Best = nullptr;
};

} // namespace

std::vector<Variant> shortlist(const Knobs &Site, ArrayRef<KnobGroup> Groups, ArrayRef<Proposal> Plainest,
                               Proposer Propose, const PlanOptions &Options) {
  Search Variants(Site, Plainest, Propose, Options);
  Variants.run(Groups);
  return Variants.shortlist();
}

} // namespace memlift
