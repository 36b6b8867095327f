// How a rule's answers for one site, in all instantiations and callers, become one finding.
#include "rules/model/Names.h"
#include "rules/plan/Planning.h"

#include "clang/AST/Mangle.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

struct Mangled {
  explicit Mangled(const KernelModel &Model) {
    const FunctionDecl &Function = Model.kernel();
    const std::unique_ptr<MangleContext> Mangler(Function.getASTContext().createMangleContext());
    llvm::raw_string_ostream Stream(Symbol);
    if (Mangler->shouldMangleDeclName(&Function))
      Mangler->mangleName(GlobalDecl(&Function, KernelReferenceKind::Kernel), Stream);
    else
      Stream << Function;
  }

  std::string Symbol;
};

const Proposal *firstWith(ArrayRef<Proposal> Answers, llvm::function_ref<bool(const Proposal &)> Test) {
  const Proposal *Found = llvm::find_if(Answers, Test);
  return Found == Answers.end() ? nullptr : Found;
}

/// A gain in one instantiation is enough.
std::optional<Reason> futilityOf(ArrayRef<Proposal> Answers) {
  return llvm::all_of(Answers, std::mem_fn(&Proposal::Futile)) ? Answers.front().Futile : std::nullopt;
}

void addNote(Finding &Result, const SourceText &Source, const Reason &Why) {
  if (Why.Where.isValid() && !Why.Detail.empty())
    Result.Notes.push_back({Source.locate(Why.Where), Why.Detail});
}

} // namespace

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
    if (std::optional<Reason> Why = Others.check(Each.In->Model, *Each.Host, Each.RestsOn, *Each.Edits,
                                                 Each.Makes.addsShared() || Each.Makes.relaunches(), Types))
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
    if (std::optional<Reason> Why = keepAlignments(Source, Each.In->Model, Each.Makes.addsShared(), Each.RestsOn,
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

void Planning::leaveAlone(Finding &Result, const Proposal &Answer, Status State, const Reason &Why) const {
  Result.State = State;
  Result.Reason = (Answer.LeftAlone.empty() ? Current->LeftAlone.str() : Answer.LeftAlone) + ": " + Why.Text;
  Result.Notes.clear();
  addNote(Result, Source, Why);
  Result.Edits.clear();
  if (State == Status::Refused)
    Result.Gain.reset();
  else if (Result.Gain)
    Result.Gain->Forecasts.clear();
}

std::optional<Finding> Planning::weigh(ArrayRef<Proposal> Answers) {
  // Every instantiation has to be legal.
  const Proposal *Illegal = firstWith(Answers, [](const Proposal &Each) { return !Each.Edits; });
  const SourceLocation Where = (Illegal ? *Illegal : Answers.front()).Where;
  const Proposal *Named =
      firstWith(Answers, [&](const Proposal &Each) { return isSelectedBy(Each.In->Model.kernel(), Options.Kernel); });
  if (!Named || (Illegal && !Contest.empty()) || isSuppressed(Where) || knobsAt(Where).isOff())
    return std::nullopt;

  Finding Result = describe(Current->Name, Named->In->Model.kernel(), Where);
  Result.When = Current->When;
  for (const Kernel *Each : kernelsOf(Answers))
    Result.Symbols.push_back(Each->Model.remembered<Mangled>().Symbol);
  if (Illegal)
    leaveAlone(Result, *Illegal, Illegal->Futile ? Status::NoGain : Status::Refused,
               Illegal->Futile.value_or(Illegal->Why));
  else
    judge(Result, Answers);
  return Result;
}

void Planning::judge(Finding &Result, ArrayRef<Proposal> Answers) {
  const Proposal &First = Answers.front();
  SmallVector<Claim> Claims;
  if (const std::optional<Reason> Obstacle = disagreement(Answers, Claims))
    return leaveAlone(Result, First, Status::Refused, *Obstacle);

  const std::optional<Reason> Futile = futilityOf(Answers);
  bool Pays = !Futile, NeedsOthers = false;
  if (!First.IsAskedFor) {
    Forecaster Model(kernelsOf(Answers), Options);
    Prediction &Predicted = Result.Gain.emplace(Model.predict(Answers)).Predicted;
    NeedsOthers = Pays && !Predicted.Pays && Together->pays(*Current, First.Where);
    Pays = Predicted.Pays = Pays && (Predicted.Pays || NeedsOthers);
    for (const auto &[Symbol, Own] : llvm::zip(Result.Symbols, Model.forecasts()))
      Result.Gain->Forecasts.push_back(std::make_shared<Forecast>(Symbol, Own.Launches, Own.Earlier, Own.Made));
  }

  // Of two objections, the lack of a gain comes first: there is no point in making a site safe that does not pay.
  const Proposal *Assumes = firstWith(Answers, [](const Proposal &Each) { return Each.Assumption.has_value(); });
  const bool IsUnsafe = Assumes && !Options.Unsafe;
  const bool IsEager = Options.Eager && Contest.empty() && First.TakenBy.empty();
  if (!Pays && !IsEager && !knobsAt(First.Where).isNamed()) {
    Reason Why = Futile ? *Futile : describeNoGain(Answers, Result.Gain->Predicted);
    Why.Text += llvm::formatv("; --eager{0}{1}{2} takes it all the same", First.TakenBy.empty() ? "" : " ",
                              First.TakenBy, IsUnsafe ? " --unsafe" : "");
    return leaveAlone(Result, First, Status::NoGain, Why);
  }
  if (IsUnsafe) {
    leaveAlone(Result, First, Status::Unsafe, *Assumes->Assumption);
    Result.Reason += "; --unsafe assumes that it does not";
    return;
  }

  OrReason<std::vector<Edit>> Edits = forEveryBuild(Answers, Claims);
  if (!Edits)
    return leaveAlone(Result, First, Status::Refused, Edits.reason());
  Result.State = Status::Fixable;
  Result.Edits = std::move(*Edits);
  Result.Reason = First.Summary;
  if (const std::optional<Reason> &Waived = Assumes ? Assumes->Assumption : Futile) {
    Result.Reason += (Assumes ? ", assuming this never happens: " : ", though ") + Waived->Text;
    addNote(Result, Source, *Waived);
  }
  if (NeedsOthers)
    Result.Notes.push_back({Result.Where, "it pays only together with the kernel's other rewrites"});
}

void Planning::report(std::optional<Finding> Result, ArrayRef<Proposal> Answers) {
  if (Result && Result->Gain)
    compete(*Result, Answers);
  if (Result && Result->State == Status::Fixable)
    accept(*Result, Answers);
  Unit.forgetNames(KeptNames);
  if (!Result)
    return;

  const auto IsHeldBack = [&](const Proposal &Each) {
    return Each.Makes.Unproven || Each.Futile || (Each.Assumption && !Options.Unsafe);
  };
  if (Result->State == Status::NoGain && Contest.empty() && llvm::none_of(Answers, IsHeldBack))
    Together->Small.push_back({Current, Answers, Result->Gain->Predicted.Merit});
  if (Result->changesLayout())
    llvm::append_range(Together->NewLayouts, Answers);
  Findings.push_back(std::move(*Result));
}

void Planning::accept(Finding &Result, ArrayRef<Proposal> Answers) {
  Result.Knobs = Answers.front().Knobs;
  Result.InKernel = Current->InKernel;
  Result.Relaunches = Answers.front().Makes.relaunches();
  Result.ChangesSymbol = Result.Relaunches && Answers.front().In->Model.kernel().isExternallyVisible();
  for (const Edit &Each : Result.Edits) {
    AcceptedEdits &InFile = Accepted[{Current->When, Each.File}];
    AcceptedInOrder.emplace_back(&InFile, InFile.ByOffset.emplace(Each.Offset, Each));
    InFile.Longest = std::max(InFile.Longest, Each.Length);
  }
  KeptNames = Unit.namesGiven();
  const bool UsesHeader =
      llvm::any_of(Result.Edits, [](const Edit &Each) { return StringRef(Each.Text).contains("memlift::"); });
  llvm::SmallDenseSet<FileID> Files;
  for (const TextRange Place : Answers.front().Edits->places())
    if (UsesHeader && Files.insert(Place.File).second && !Source.includesDeviceHeader(Place))
      Result.IncludeAt.push_back(Source.locate(Source.location(Source.includePoint(Place))));
  for (const Proposal &Each : Answers) {
    Each.In->Taken.insert_range(Each.Takes);
    Each.In->Demand.SharedBytes += Each.Makes.AddedShared;
  }
  if (Result.Gain)
    for (const auto &[In, Own] : llvm::zip(kernelsOf(Answers), Result.Gain->Forecasts)) {
      In->Changed += Own->Made;
      // It would not make the next rewrite's prediction any less trustworthy.
      In->Changed.Unproven = false;
    }
}

} // namespace memlift
