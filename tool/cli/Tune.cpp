// `tune`, `tune --results` and `bundle --variants`.
#include "tool/cli/Commands.h"

#include "support/Paths.h"
#include "tool/tune/Building.h"
#include "tool/tune/Planning.h"
#include "tool/tune/Record.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace memlift::tuning;

namespace memlift {
namespace {

constexpr unsigned MostRounds = 4;

Campaign begin(const Options &Given, const Selection &Files, Report &Done, bool EveryKernel) {
  Campaign Work{Files,
                std::exchange(Done.Found, {}),
                Given.Parsing,
                Given.Checking,
                Given.KeepUnchecked,
                Done.Trouble,
                [](const Twine &Step) { errs() << "memlift: " << Step << '\n'; }};
  findSubjects(Work, EveryKernel);
  requireLaunches(Work);
  return Work;
}

size_t ownVariants(const Subject &Kernel) {
  return count_if(Kernel.Variants, [](const Variant &Each) { return !Each.IsReference; });
}

/// The model's choice, those that it ranks next, and one step from the first in each direction.
void planFirstRound(Campaign &Work, size_t Most) {
  planDefaults(Work);
  const auto Room = [&](const Subject &Kernel) { return Most - std::min(Most, ownVariants(Kernel)); };
  planVariants(Work, alternatives, Room);
  planVariants(Work, [&](Subject &Kernel) { return singleMoves(Kernel, Work.Parsing.Planning.Settings); }, Room);
}

Error search(Campaign &Work, const TuneOptions &Given) {
  Builder Compiler(Work);
  planFirstRound(Work, Given.MostVariants);
  for (unsigned Round = 1;; ++Round) {
    Compiler.buildNew();
    Expected<std::vector<gpu::BundledFile>> Files = bundleVariants(Work);
    if (!Files || Files->empty())
      return Files.takeError();
    size_t Kernels = count_if(Work.Subjects, [](const Subject &Each) { return !Each.Entries.empty(); });
    Work.Progress(formatv("round {0}: timing the variants of {1}", Round, counted(Kernels, "kernel")));
    Expected<gpu::Results> Found = runVariants(*Files, Given.Running);
    if (Error Failure = Found ? takeResults(Work, *Found) : Found.takeError())
      return Failure;
    for (const Subject &Each : Work.Subjects)
      if (Each.Best && !Each.Entries.empty())
        Work.Progress(
            formatv("round {0}: {1}: {2:F2}x with {3}", Round, Each.Name, Each.Best->Time->Speedup, Each.Best->Name));
    if (Round == MostRounds)
      return Error::success();
    planVariants(
        Work, [&](Subject &Kernel) { return descend(Kernel, Work.Parsing.Planning.Settings); },
        [&](const Subject &) { return Given.MostVariants; });
  }
}

Error takeStoredResults(Campaign &Work, StringRef Path) {
  Expected<gpu::Results> Found = gpu::readResults(Path);
  if (!Found)
    return Found.takeError();
  if (!Found->Tuning)
    return createFileError(Path, createStringError("these results hold no variants; make the bundle with --variants"));
  if (Error Failure = readRecord(Work, *Found->Tuning))
    return createFileError(Path, std::move(Failure));
  if (Error Failure = takeResults(Work, *Found))
    return createFileError(Path, std::move(Failure));
  for (Subject &Kernel : Work.Subjects)
    if (Kernel.Result == Speed::NotTimed && Kernel.Reason.empty())
      Kernel.Reason = "the results have no time for it as it is now";
  replanWinners(Work);
  return Error::success();
}

void warnOfWrongVariants(Campaign &Work) {
  for (const Subject &Kernel : Work.Subjects)
    for (const Variant &Each : Kernel.Variants)
      if (Each.Check == Verdict::Wrong)
        Work.Trouble.Warnings.push_back({Kernel.Where, formatv("variant '{0}' of '{1}' is wrong, and is dropped: {2}",
                                                               Each.Name, Kernel.Name, Each.Reason)});
}

bool sameSite(const Finding &One, const Finding &Other) {
  return One.Where == Other.Where && One.Kernel == Other.Kernel;
}

/// The survey in which only the winners' sites are fixable.
Survey withWinners(Campaign &Work) {
  Survey Result{.Units = std::move(Work.Base.Units), .Selected = Work.Base.Selected, .Sources = Work.Base.Sources};
  for (Unit &Parsed : Result.Units)
    Parsed.Findings.clear();
  for (const Subject &Kernel : Work.Subjects)
    if (Kernel.Result == Speed::Faster)
      addFindings(*Kernel.Best, to_vector(seq(Result.Units.size())), Result);
  std::list<Finding> Rest = Work.Base.Findings;
  Rest.remove_if([&](const Finding &Site) {
    return any_of(Result.Findings, [&](const Finding &Taken) { return sameSite(Site, Taken); });
  });
  for (Finding &Site : Rest)
    if (Site.State == Status::Fixable) {
      withdraw(Site, "no gain from it was measured");
      Site.State = Status::NoGain;
    }
  Result.Findings.splice(Result.Findings.end(), Rest);
  Result.Findings.sort([](const Finding &One, const Finding &Other) { return One.Where < Other.Where; });
  return Result;
}

std::string tally(const std::deque<Subject> &Kernels) {
  std::map<Speed, size_t> Counts;
  for (const Subject &Each : Kernels)
    ++Counts[Each.Result];
  std::vector<std::string> Parts;
  Parts.reserve(Counts.size());
  for (auto [Result, Count] : Counts)
    Parts.push_back(formatv("{0} {1}", Count, speedName(Result)));
  return counted(Kernels.size(), "kernel") + ": " + join(Parts, ", ") + ".";
}

} // namespace

void tune(const Options &Given, const Selection &Files, Report &Done) {
  Campaign Work = begin(Given, Files, Done, /*EveryKernel=*/false);
  // What earlier rounds found still stands if a later one fails.
  if (Error Failure =
          Given.Tuning.Results.empty() ? search(Work, Given.Tuning) : takeStoredResults(Work, Given.Tuning.Results))
    Done.Trouble.error("", toString(std::move(Failure)));
  warnOfWrongVariants(Work);

  Done.Found = withWinners(Work);
  if (Done.fixable())
    Work.Progress("building and checking the winners");
  fix(Given, Files, Done);
  for (Subject &Kernel : Work.Subjects) {
    auto Stands = [&](const Finding &Won) {
      return any_of(Done.Found.Findings,
                    [&](const Finding &Site) { return sameSite(Site, Won) && Site.Edits == Won.Edits; });
    };
    Kernel.Written = Kernel.Result == Speed::Faster && all_of(Kernel.Best->Findings, Stands) &&
                     (!Done.Written.empty() || !Done.Patch.value_or("").empty());
    if (Given.RequireSame && !Kernel.Written && any_of(Kernel.Variants, std::mem_fn(&Variant::Withheld)))
      Done.raise(Ending::Unchecked);
  }
  if (!Work.Subjects.empty())
    Done.Summary = tally(Work.Subjects) + " " +
                   (any_of(Work.Subjects, [](const Subject &Each) { return Each.Written; }) ? Done.Summary
                                                                                            : "Nothing was rewritten.");
  Done.Tuned = std::move(Work.Subjects);
  Done.TimedOn = Work.Device;
}

void bundleVariants(const Options &Given, const Selection &Files, Report &Done) {
  Campaign Work = begin(Given, Files, Done, /*EveryKernel=*/!Given.Tuning.Against.empty());
  std::vector<Fingerprint> Units = takeFingerprints(Work);
  Builder Compiler(Work);
  size_t Most = Given.Tuning.MostVariants, Errors = Done.Trouble.Errors.size();
  for (const std::string &Other : Given.Tuning.Against) {
    Options Comparing = Given;
    Comparing.Against = Other;
    Report Side{.Found = Work.Base};
    Work.Progress("building and checking " + Other);
    for (const BuiltUnit &Pair : buildPairs(Comparing, Files, Side))
      if (!Work.Subjects.empty())
        Compiler.addReference("against:" + Other, Pair.Parsed - Side.Found.Units.data(), Pair.Built);
    append_range(Done.Trouble.Errors, Side.Trouble.Errors);
  }
  if (Done.Trouble.Errors.size() > Errors)
    return;
  planFirstRound(Work, Most);
  Compiler.buildNew();
  planVariants(Work, pairedMoves, [&](const Subject &Kernel) { return Most - std::min(Most, ownVariants(Kernel)); });
  Compiler.buildNew();
  warnOfWrongVariants(Work);

  std::vector<gpu::BundledFile> Bundled;
  Error Failure = tuning::bundleVariants(Work).moveInto(Bundled);
  if (json::Value Record = writeRecord(Work, Units); !Failure && (!Bundled.empty() || Done.Trouble.Errors.empty())) {
    Failure = gpu::writeBundle(Given.Output, Bundled, &Record);
    Done.Written.push_back(canonicalPath(Given.Output));
  }
  size_t Kernels = count_if(Work.Subjects, [](const Subject &Each) { return !Each.Entries.empty(); });
  if (Failure) {
    Done.Trouble.error(canonicalPath(Given.Output), toString(std::move(Failure)));
    Done.Written.clear();
  } else if (Kernels) {
    Done.Summary = formatv("Bundled the variants of {0}; on a machine with a GPU, run {1}/run, and give its "
                           "results.json to `memlift tune --results`.",
                           counted(Kernels, "kernel"), StringRef(Given.Output).rtrim('/'));
  } else if (!Done.Written.empty()) {
    Done.Trouble.warn("", "no kernel has both a variant and a launch line, so the bundle times nothing");
  }
  Done.Found = std::move(Work.Base);
  Done.Tuned = std::move(Work.Subjects);
}

} // namespace memlift
