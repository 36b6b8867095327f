#include "rules/plan/Planning.h"

#include "rules/model/Names.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

Reason noRoomForMbarrier() {
  return {"the launch's dynamic shared memory may leave no room for an mbarrier's 8 bytes"};
}

Planning::Trial::Trial(Planning &Plan, ArrayRef<Kernel *> Kernels)
    : Plan(Plan), Findings(Plan.Findings.size()), Edits(Plan.AcceptedInOrder.size()), Names(Plan.Unit.namesGiven()),
      KeptNames(std::exchange(Plan.KeptNames, Names)) {
  for (Kernel *Each : Kernels)
    Before.emplace_back(Each, Each->Demand, Each->Taken, Each->Changed);
}

Planning::Trial::~Trial() {
  // The next phase starts from the text as it is.
  for (auto &[Each, Demand, Taken, Changed] : Before)
    std::tie(Each->Demand, Each->Taken, Each->Changed) = std::tuple(Demand, std::move(Taken), std::move(Changed));
  Plan.Sites.clear();
  if (IsKept)
    return;
  Plan.Findings.resize(Findings);
  for (const auto &[InFile, Entry] : llvm::drop_begin(Plan.AcceptedInOrder, Edits))
    InFile->ByOffset.erase(Entry);
  Plan.AcceptedInOrder.resize(Edits);
  Plan.Unit.forgetNames(Names);
  Plan.KeptNames = KeptNames;
}

/// The rules take their turns in one order, since each knows only of hazards with those before it. So a family that
/// turns out to have sites which pay together is planned again.
void Planning::run(ArrayRef<Kernel *> Family) {
  Together.emplace(Options);
  const auto IsWhole = [&] { return llvm::none_of(Family, std::mem_fn(&Kernel::GivenUp)); };
  for (const bool IsFirst : {true, false}) {
    Trial Pass(*this, Family);
    for (const Phase When : AllPhases) {
      Trial Turns(*this, Family);
      for (const Rule *Each : Enabled)
        if (Each->When == When)
          run(*Each, Family);
      if (IsFirst && IsWhole())
        Together->findWithin(When);
      Turns.keep();
    }
    if (!IsFirst || !Together->any() || !IsWhole()) {
      Pass.keep();
      break;
    }
  }
  Together.reset();
}

void Planning::run(const Rule &Next, ArrayRef<Kernel *> Family) {
  Current = &Next;
  for (Kernel *Each : Family)
    if (!Each->GivenUp)
      attempt([&] { Next.Find(*this, *Each); });
  // One site at a time, so that what each takes counts against the next.
  for (auto &[Place, Site] : std::exchange(Sites, {}))
    while (!attempt([&] { answer(Site); }))
      ;
}

void Planning::answer(Gathered &Site) {
  const auto IsGivenUp = [](const auto &Each) { return Each.In->GivenUp; };
  llvm::erase_if(Site.Found, IsGivenUp);
  llvm::erase_if(Site.Refusals, IsGivenUp);
  if (!Site.Refusals.empty()) {
    for (const Occurrence &Each : Site.Found)
      Site.Refusals.emplace_back(Proposal(Site.Refusals.front())).In = Each.In;
    settle(Site.Refusals);
  } else if (!Site.Found.empty()) {
    Current->Propose(*this, Site.Found);
  }
}

bool Planning::attempt(llvm::function_ref<void()> Work) {
  const KernelModel *Spent = withinBudget(Work);
  if (Spent) {
    Unit.giveUp(*Spent);
    leaveOut(Spent->kernel(), overBudget().Text);
  }
  return !Spent;
}

void Planning::leaveOut(const FunctionDecl &Function, StringRef Why) {
  if (Options.Rules.empty() || !isSelectedBy(Function, Options.Kernel))
    return;
  Findings.push_back(describe(Options.Rules.front(), Function, Function.getLocation()));
  Findings.back().Reason = ("kernel not analysed: " + Why).str();
}

void Planning::refuse(Kernel &In, SourceLocation Where, const Reason &Why, StringRef LeftAlone) {
  Sites[{Where, 0}].Refusals.push_back({.In = &In, .Where = Where, .Why = Why, .LeftAlone = LeftAlone.str()});
}

bool Planning::othersExplainFills() const {
  return llvm::any_of(Enabled, [](const Rule *Each) { return Each->ExplainsEveryFill; });
}

std::optional<Reason> Planning::obstacleIn(const Kernel &Each) const {
  if (Options.Arch < Current->FirstArch)
    return Reason{llvm::formatv("sm_{0} has no {1}; build for sm_{2} or later, or pass --arch=sm_{2}", Options.Arch,
                                Current->Instruction, Current->FirstArch)};
  if (!Unit.context().getLangOpts().CPlusPlus14)
    return Reason{"rewritten code needs C++14 or later"};
  return Each.Model.unsupported();
}

Finding Planning::describe(StringRef Rule, const FunctionDecl &Function, SourceLocation Where) const {
  return {.Rule = Rule.str(), .Where = Source.locate(Where), .Kernel = Function.getQualifiedNameAsString()};
}

std::vector<Proposal> Planning::write(const Knobs &Site, Proposer Propose) {
  Unit.forgetNames(KeptNames);
  return Propose(Site, Detail::Text);
}

void Planning::choose(const Knobs &Site, ArrayRef<KnobGroup> Groups, ArrayRef<Proposal> Plainest, Proposer Propose) {
  if (Options.Simplest || Site.isOff() || !agree(Plainest) || llvm::all_of(Plainest, std::mem_fn(&Proposal::Futile)))
    return settle(Plainest);
  const std::vector<Variant> Ranked = shortlist(Site, Groups, Plainest, Propose, Options);
  for (ArrayRef Left = Ranked; !Left.empty();) {
    const Variant &Next = Left.consume_front();
    const bool IsWritten = &Next == Ranked.data() && Next.Knobs == Plainest.front().Knobs;
    const std::vector<Proposal> Written = IsWritten ? std::vector<Proposal>() : write(Site.with(Next.Knobs), Propose);
    const ArrayRef<Proposal> Answers = IsWritten ? Plainest : ArrayRef(Written);
    std::optional<Finding> Result = weigh(Answers);
    if (Result && Result->State == Status::Refused && !IsWritten)
      continue;
    if (Result && Result->State == Status::Fixable && Result->Gain)
      for (const Variant &Other : Left)
        Result->Gain->Alternatives.push_back({Result->Rule, Result->Where, Other.Knobs, Other.Predicted});
    return report(std::move(Result), Answers);
  }
  settle(write(Site, Propose));
}

} // namespace memlift
