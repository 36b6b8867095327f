#include "rules/plan/Planning.h"

#include "rules/model/Names.h"

#include "clang/AST/Mangle.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

std::string symbolOf(const FunctionDecl &Function) {
  const std::unique_ptr<MangleContext> Mangler(Function.getASTContext().createMangleContext());
  if (!Mangler->shouldMangleDeclName(&Function))
    return Function.getNameAsString();
  std::string Symbol;
  llvm::raw_string_ostream Stream(Symbol);
  Mangler->mangleName(GlobalDecl(&Function, KernelReferenceKind::Kernel), Stream);
  return Symbol;
}

} // namespace

bool Proposal::take(OrReason<EditList> Made) {
  if (Made)
    Edits = std::move(*Made);
  else
    Why = Made.reason();
  return Edits.has_value();
}

void Proposal::judge(Grounds Proofs, const std::optional<Reason> &Assumption, const std::optional<Reason> &Futile,
                     const PlanOptions &Options) {
  RestsOn = std::move(Proofs);
  // Of two objections, report the one that the options do not waive.
  const bool Assumes = Assumption && (!Options.Unsafe || !Futile || Options.Eager);
  State = Assumes ? Status::Unsafe : Futile ? Status::NoGain : Status::Fixable;
  Why = Assumes ? *Assumption : Futile.value_or(Reason());
}

Reason noRoomForMbarrier() {
  return {"the launch's dynamic shared memory may leave no room for an mbarrier's 8 bytes"};
}

bool agree(ArrayRef<Proposal> Answers) {
  return llvm::all_of(Answers, [&](const Proposal &Each) { return Each.Edits && Each.Edits == Answers.front().Edits; });
}

void Planning::run(ArrayRef<Kernel *> Family) {
  const auto Demands = llvm::map_to_vector(Family, [](const Kernel *Each) { return Each->Demand; });
  for (const Phase When : AllPhases) {
    for (const auto [Each, Demand] : llvm::zip(Family, Demands)) {
      Each->Demand = Demand;
      Each->Taken.clear();
    }
    for (const Rule *Each : Enabled)
      if (Each->When == When)
        run(*Each, Family);
  }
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

bool Planning::accepts(Status State) const {
  return State == Status::Fixable || (State == Status::NoGain && Options.Eager) ||
         (State == Status::Unsafe && Options.Unsafe);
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

bool Planning::AcceptedEdits::overlap(const Edit &Other) const {
  const auto Near = llvm::make_range(ByOffset.lower_bound(Other.Offset - std::min(Other.Offset, Longest)),
                                     ByOffset.lower_bound(Other.Offset + Other.Length));
  return llvm::any_of(llvm::make_second_range(Near),
                      [&](const Edit &Each) { return Other.Offset < Each.Offset + Each.Length && Each != Other; });
}

std::optional<Reason> Planning::disagreement(ArrayRef<Proposal> Answers, SmallVectorImpl<Claim> &Claims) {
  const Proposal &First = Answers.front();
  const FunctionDecl &Host = *First.Host->Function;
  if (Unit.isSplit(Host))
    return Reason{
        llvm::formatv("the instantiations and callers of '{0}' are too large to analyse together; spread them "
                      "over more files",
                      Host.getNameAsString()),
        Host.getLocation(), "defined here"};
  if (!Unit.isFullySeen(Host))
    return Reason{llvm::formatv("the edit would change '{0}' for callers that memlift cannot see; make it a static "
                                "function of this file that only kernels call",
                                Host.getNameAsString()),
                  Host.getLocation(), "defined here"};
  if (Answers.size() != Unit.instancesOf(Host) || !agree(Answers))
    return Reason{
        llvm::formatv("the instantiations and callers of '{0}' do not all allow the same edit", Host.getNameAsString()),
        Host.getLocation(), "defined here"};
  for (const Proposal &Each : Answers) {
    TypeConditions Types(*Each.In);
    if (std::optional<Reason> Why =
            Others.check(Each.In->Model, *Each.Host, Each.RestsOn, *Each.Edits, Each.AddedShared, Types))
      return Why;
    Types.addFor(Each.RestsOn);
    Claims.push_back({Each.In, &Each.RestsOn, Types.Needed.takeVector()});
  }
  return std::nullopt;
}

OrReason<std::vector<Edit>> Planning::forEveryBuild(ArrayRef<Proposal> Answers, ArrayRef<Claim> Claims) {
  EditList Edits = *Answers.front().Edits;
  if (std::optional<Reason> Why = checkMacros(Unit, Edits))
    return *Why;
  for (const Proposal &Each : Answers)
    if (std::optional<Reason> Why = keepAlignments(Source, Each.In->Model, Each.AddedShared, Each.RestsOn,
                                                   Others.namesIn(Each.In->Model), Edits))
      return *Why;
  OrReason<std::vector<Edit>> Finished = assertConstants(Source, Claims, Edits);
  if (!Finished)
    return Finished;
  llvm::append_range(*Finished, Edits.finish());
  std::ranges::sort(*Finished, {}, [](const Edit &Each) { return std::tie(Each.File, Each.Offset, Each.Length); });
  for (const Edit &Mine : *Finished)
    if (Accepted[{Current->When, Mine.File}].overlap(Mine))
      return Reason{"the edit overlaps that of another finding"};
  return Finished;
}

void Planning::settle(ArrayRef<Proposal> Answers) {
  // A gain in one instantiation is enough, but every one has to be legal.
  const Proposal *Decisive = &*std::ranges::max_element(Answers, {}, &Proposal::State);
  if (Decisive->State == Status::NoGain)
    Decisive = &*std::ranges::min_element(Answers, {}, &Proposal::State);
  const Proposal *Named = llvm::find_if(
      Answers, [&](const Proposal &Each) { return isSelectedBy(Each.In->Model.kernel(), Options.Kernel); });
  if (Named == Answers.end() || isSuppressed(Decisive->Where) || knobsAt(Decisive->Where).isOff())
    return;

  Finding Result = describe(Current->Name, Named->In->Model.kernel(), Decisive->Where);
  Result.When = Current->When;
  for (const Proposal &Each : Answers)
    if (std::string Symbol = symbolOf(Each.In->Model.kernel()); !llvm::is_contained(Result.Symbols, Symbol))
      Result.Symbols.push_back(std::move(Symbol));
  Result.State = Decisive->State;
  Reason Why = Decisive->Why;
  if (Decisive->Edits && Result.State != Status::Refused) {
    SmallVector<Claim> Claims;
    std::optional<Reason> Obstacle = disagreement(Answers, Claims);
    if (!Obstacle && accepts(Result.State)) {
      if (OrReason<std::vector<Edit>> Edits = forEveryBuild(Answers, Claims))
        Result.Edits = std::move(*Edits);
      else
        Obstacle = Edits.reason();
    }
    if (Obstacle) {
      Result.State = Status::Refused;
      Why = *Obstacle;
    }
  }
  if (Why.Where.isValid() && !Why.Detail.empty())
    Result.Notes.push_back({Source.locate(Why.Where), Why.Detail});

  if (!Decisive->Edits || !accepts(Result.State)) {
    const StringRef LeftAlone = Decisive->LeftAlone.empty() ? Current->LeftAlone : Decisive->LeftAlone;
    const StringRef WayOut = !Decisive->Edits                 ? ""
                             : Result.State == Status::NoGain ? "; --eager takes it all the same"
                             : Result.State == Status::Unsafe ? "; --unsafe assumes that it does not"
                                                              : "";
    Result.Reason = (LeftAlone + ": " + Why.Text + WayOut).str();
    Findings.push_back(std::move(Result));
    return;
  }

  Result.Reason = Decisive->Summary;
  if (Result.State != Status::Fixable)
    Result.Reason += (Result.State == Status::NoGain ? ", though " : ", assuming this never happens: ") + Why.Text;
  Result.State = Status::Fixable;
  Result.Knobs = Decisive->Knobs;
  Result.InKernel = Current->InKernel;
  for (const Edit &Each : Result.Edits) {
    AcceptedEdits &InFile = Accepted[{Current->When, Each.File}];
    InFile.ByOffset.emplace(Each.Offset, Each);
    InFile.Longest = std::max(InFile.Longest, Each.Length);
  }
  const bool UsesHeader =
      llvm::any_of(Result.Edits, [](const Edit &Each) { return StringRef(Each.Text).contains("memlift::"); });
  llvm::SmallDenseSet<FileID> Files;
  for (const TextRange Place : Decisive->Edits->places())
    if (UsesHeader && Files.insert(Place.File).second && !Source.includesDeviceHeader(Place))
      Result.IncludeAt.push_back(Source.locate(Source.location(Source.includePoint(Place))));
  Findings.push_back(std::move(Result));
  for (const Proposal &Each : Answers) {
    Each.In->Taken.insert_range(Each.Takes);
    Each.In->Demand.SharedBytes += Each.AddedShared;
  }
}

} // namespace memlift
