#include "tool/fix/UnitPlan.h"

#include "rules/cost/Forecast.h"
#include "rules/cost/Workload.h"
#include "support/LineEnding.h"
#include "support/Paths.h"
#include "support/Process.h"
#include "tool/cache/Cache.h"
#include "tool/fix/Agreement.h"
#include "tool/fix/Phases.h"
#include "tool/fix/Survey.h"
#include "tool/project/Configuration.h"
#include "tool/project/Parse.h"
#include "tool/verify/catalogue/Catalogue.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr size_t MaxErrorsShown = 20;

/// What Clang's errors mean for a unit.
struct Damage {
  std::vector<Problem> Errors;
  std::vector<BrokenKernel> Broken, Hidden;
};

/// An error in host code can hide a launch, and with it an instantiation that an edit would change unseen.
void breakHiddenKernels(Damage &Found, Unit &Result) {
  for (const BrokenKernel &Template : Found.Hidden) {
    auto IsIt = [&](const auto &Item) { return plainName(Item.Kernel) == Template.Kernel; };
    if (any_of(Found.Broken, IsIt))
      continue;
    Found.Broken.push_back(Template);
    erase_if(Result.Findings, IsIt);
  }
}

/// Clang rejects some code that nvcc accepts. Outside the kernels, that is no reason to stop.
void judgeErrors(Damage Found, Unit &Result) {
  breakHiddenKernels(Found, Result);
  if (Found.Errors.empty() || (Result.Compiles && Found.Broken.empty()))
    return;

  size_t Hidden = Found.Errors.size() - std::min(Found.Errors.size(), MaxErrorsShown);
  Result.Errors.assign(Found.Errors.begin(), Found.Errors.end() - Hidden);
  if (Hidden)
    Result.Errors.back().Notes.push_back({{}, formatv("{0} more errors in this file are not shown", Hidden)});
  if (!Result.Compiles &&
      none_of(Result.Errors, [&](const Problem &Shown) { return Shown.Where.File == Result.Build.File; }))
    Result.Errors.push_back({{Result.Build.File}, "it does not parse, because of errors in what it includes"});
  for (const BrokenKernel &Kernel : Found.Broken)
    Result.Errors.push_back(
        {Kernel.Where,
         formatv("kernel '{0}' is left alone: Clang cannot parse it, its launch, or something that it uses{1}",
                 Kernel.Kernel, Result.Compiles ? ", although the build's compiler can" : "")});
}

/// The other rules move text that a layout change edits, and their proofs depend on the tiles' layout and size.
Error planOnNewLayout(ParseOptions Options, size_t KnownErrors, Unit &Result) {
  erase_if(Options.Planning.Rules, [](StringRef Name) { return ruleNamed(Name).When == Phase::Layout; });
  if (!Options.Edits || Options.Planning.Rules.empty() ||
      none_of(Result.Findings, std::mem_fn(&Finding::changesLayout)))
    return Error::success();
  LaidOutText LaidOut(Result.Findings, Result.Sources);
  for (Setting &Each : Options.Planning.Settings)
    Each.Line = LaidOut.lineOf(Each.File, Each.Line);
  return Options.Cache->with(Result, LaidOut.files(), [&](Parse &Second) {
    if (Second.errors().size() > KnownErrors) {
      for (Finding &Found : make_filter_range(Result.Findings, std::mem_fn(&Finding::changesLayout)))
        withdraw(Found, "with its tiles laid out anew, the file does not parse: " + Second.errors().back().Message);
      return Error::success();
    }
    Unit Again;
    Second.plan(Options.Planning, Again);
    Result.Sources.merge(Again.Sources);
    LaidOut.merge(std::move(Again.Findings), Result.Findings);
    return Error::success();
  });
}

Error checkInputs(const Command &Build, ParseCache &Cache) {
  if (!Build.Lone && !sys::fs::exists(Build.File))
    return createStringError("the compile database lists it, but it does not exist; configure the project again, or "
                             "build it if it generates this file");
  for (const std::string &File : Cache.filesOf(Build))
    if (Error Failure = checkSourceSize(File))
      return Failure;
  Expected<std::string> Text = readFile(Build.File);
  if (!Text)
    return Text.takeError();
  // Its first letter is ASCII, with or without a byte order mark before it.
  if (StringRef(*Text).take_front(4).contains('\0'))
    return createStringError("it is UTF-16 or UTF-32, or no text at all; save it as UTF-8");
  return Error::success();
}

/// The compilers end a line at a carriage return by itself, whereas edits, annotations and the check's marks do not.
void refuseLoneReturns(Unit &Result) {
  for (const auto &[File, Text] : Result.Sources) {
    const size_t At = findLoneReturn(Text);
    if (At == StringRef::npos)
      continue;
    Result.Errors.push_back({{File},
                             formatv("line {0} ends in a carriage return with no line feed; save the file with LF or "
                                     "CRLF line endings",
                                     StringRef(Text).take_front(At).count('\n') + 1)});
    for (Finding &Found : Result.Findings)
      if (any_of(Found.Edits, [&](const Edit &Change) { return Change.File == File; }))
        withdraw(Found, "memlift cannot keep the line endings of " + shownPath(File));
  }
}

/// Whether the edits lie in text that is left out. Beside them there may be insertions, such as a new function.
bool isLeftOut(const Finding &Found, ArrayRef<std::pair<Location, Location>> Skipped) {
  auto IsSkipped = [&](const Edit &Change) {
    return any_of(Skipped, [&](const auto &Text) {
      return Text.first.File == Change.File && Text.first.Offset <= Change.Offset &&
             Change.Offset + Change.Length <= Text.second.Offset;
    });
  };
  return any_of(Found.Edits, IsSkipped) &&
         all_of(Found.Edits, [&](const Edit &Change) { return !Change.Length || IsSkipped(Change); });
}

using Predictions = std::map<Finding *, std::vector<std::pair<std::string, Prediction>>>;

/// Withdraws each rewrite that the code as Arch reads it has too, and does not ask for. The instructions are still
/// those of Result's architecture, since memlift.cuh falls back on any other.
Error consultArch(const Target &Arch, ParseOptions Options, Unit &Result, Predictions &Elsewhere) {
  Unit Other{Result.Build, Result.Tools, Arch, Result.Reads, Result.OnlyKernels};
  std::vector<std::pair<Location, Location>> Skipped;
  size_t Errors = 0;
  auto PlanAsItIs = [&](Parse &First) {
    Other = First.unit();
    First.plan(Options.Planning, Other);
    Skipped = First.skippedText();
    Errors = First.errors().size();
    return Error::success();
  };
  auto PlanBothPhases = [&] {
    Error Failure = Options.Cache->with(Other, {}, PlanAsItIs);
    return Failure ? std::move(Failure) : planOnNewLayout(Options, Errors, Other);
  };
  const bool Chooses = !Options.Planning.Simplest;
  if (Chooses)
    Options.Planning.Machine = Result.Tools.codeFor(Arch).Machine.Number;
  if (Error Failure = PlanBothPhases())
    return Failure;
  if (const auto Pins = pinsFor(Other, to_vector_of<const Finding *>(make_pointer_range(Result.Findings)));
      Chooses && !Pins.empty()) {
    append_range(Options.Planning.Settings, Pins);
    Other = {Result.Build, Result.Tools, Arch, Result.Reads, Result.OnlyKernels};
    if (Error Failure = PlanBothPhases())
      return Failure;
  }

  for (Finding &Found : Result.Findings) {
    const Finding *Own = findingIn(Other, Found);
    if (Own && Own->Gain && Chooses)
      Elsewhere[&Found].emplace_back("on " + Arch.name(), Own->Gain->Predicted);
    auto IsKernel = [&](const KernelDefinition &Each) { return Each.Name == plainName(Found.Kernel); };
    if (Found.State != Status::Fixable ||
        (Own ? Own->Edits == Found.Edits : isLeftOut(Found, Skipped) || (!Errors && none_of(Other.Kernels, IsKernel))))
      continue;
    withdraw(Found,
             "the code differs for " + Arch.name() + ", which the build has too, and " +
                 (Own && Own->State != Status::Fixable ? "there: " + Own->Reason : "needs another rewrite there"));
  }
  return Error::success();
}

Error planInto(Unit &Result, ParseOptions Options) {
  Damage Found;
  auto PlanAsItIs = [&](Parse &First) {
    Result = First.unit();
    if (First.testsArch()) // Each architecture is then asked about its own code.
      Options.Planning.OtherMachines.clear();
    if (Options.Plan) {
      Found.Broken = First.plan(Options.Planning, Result);
      Found.Hidden = First.hiddenKernels();
    }
    if (Options.Catalogue)
      First.catalogue(Result);
    Found.Errors = First.errors();
    Result.Compiles = First.compiles();
    Result.TestsArch = First.testsArch();
    Result.Eager = Options.Planning.Eager;
    Result.Simplest = Options.Planning.Simplest;
    return Error::success();
  };
  if (Error Failure = Options.Cache->with(Result, {}, PlanAsItIs))
    return Failure;
  if (Error Failure = planOnNewLayout(Options, Found.Errors.size(), Result))
    return Failure;
  auto IsFixable = [](const Finding &Site) { return Site.State == Status::Fixable; };
  Predictions Elsewhere;
  for (const Target &Arch : Result.Tools.targets())
    if (Result.TestsArch && Arch != Result.Arch && any_of(Result.Findings, IsFixable))
      if (Error Failure = consultArch(Arch, Options, Result, Elsewhere))
        return Failure;
  for (const auto &[Site, Others] : Elsewhere)
    combineGains(*Site, Others, Options.Planning.Eager);
  judgeErrors(std::move(Found), Result);
  refuseLoneReturns(Result);
  return Error::success();
}

void addCommand(const Unit &Parsed, PlanOptions &Planning) {
  Planning.Arch = Parsed.Arch.Number;
  Planning.Machine = Parsed.mainCode().Machine.Number;
  if (!Parsed.TestsArch)
    Planning.OtherMachines = Parsed.Tools.otherMachines(Parsed.Arch);
  Planning.RestrictParameters = Parsed.Tools.RestrictsParameters;
}

Error parseInto(Unit &Result, ParseOptions Options) {
  if (Error Failure = checkInputs(Result.Build, *Options.Cache))
    return Failure;
  if (Error Failure = applyConfiguration(Result.Build.File, Options))
    return Failure;
  if (Error Failure = askToolkit(Result.Build, Options.Arch).moveInto(Result.Tools))
    return Failure;
  Result.Arch = Options.Arch.value_or(defaultArch(Result.Tools));
  if (!Options.Catalogue)
    Result.OnlyKernels = Options.Planning.Only;
  addCommand(Result, Options.Planning);

  const auto &[Arch, Planning, Plan, Catalogue, Edits, Parses, Log] =
      Options; // So that no new option is left out of the key.
  const auto Key = std::tuple(Result.setting(), cache::contentOf(Result.Build.File), Planning, Plan, Catalogue, Edits);
  return cache::remember("unit", Key, Result, [&] { return planInto(Result, Options); });
}

} // namespace

Error completeOptions(const Unit &Parsed, ParseOptions &Options) {
  addCommand(Parsed, Options.Planning);
  Options.Planning.NamedElsewhere = Parsed.NamedElsewhere;
  return applyConfiguration(Parsed.Build.File, Options);
}

Unit parseUnit(const Command &Build, const ParseOptions &Options) {
  Unit Result{Build};
  Result.Reads[Build.File].insert(absolutePath(Build.Directory, Build.Source));
  if (Error Failure = survivingCrashes([&] { return parseInto(Result, Options); })) {
    Result.Findings.clear();
    Result.Errors.push_back({{Build.File}, toString(std::move(Failure))});
    Result.Compiles = false;
  }
  return Result;
}

} // namespace memlift
