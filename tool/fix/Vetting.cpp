#include "tool/fix/Vetting.h"

#include "support/Paths.h"
#include "support/Progress.h"
#include "tool/cache/Cache.h"
#include "tool/fix/Choice.h"
#include "tool/fix/Marks.h"
#include "tool/fix/Payoff.h"
#include "tool/fix/Write.h"
#include "tool/project/Parse.h"
#include "tool/project/Reparse.h"
#include "tool/verify/Pairing.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

using Findings = std::vector<const Finding *>;

struct Rejection {
  const Finding *Site;
  std::string Why;
  Status State = Status::Refused;
  StringRef Excuse; ///< Set if it is for a cost that lint cannot know.
};

/// What to drop for a loss. A new layout that pays is first tried alone. Any other goes with the rest, and then the
/// kernel's findings on its old layout are tried.
Findings culprits(const Assessment &Row) {
  const auto IsFutile = [](const Loss &Each) { return Each.Cause == Loss::Kind::Wavefronts; };
  const auto LayoutPays = [](const Finding *Site) {
    return Site->changesLayout() && Site->Gain && Site->Gain->Predicted.Pays;
  };
  Findings Others = Row.Sites;
  erase_if(Others, [](const Finding *Site) { return Site->changesLayout(); });
  return any_of(Row.Sites, LayoutPays) && none_of(Row.Losses, IsFutile) && !Others.empty() ? Others : Row.Sites;
}

/// One unit's part. Trials run side by side, so each keeps what it learns until the round ends.
class Trial {
public:
  Trial(const Unit &Parsed, const Survey &Found, const RewriteContext &Project, const VettingOptions &Options)
      : Parsed(Parsed), Found(Found), Project(Project), Options(Options) {
    // The mirror holds its own copy of a file that is to be edited.
    for (const std::string &File : make_first_range(Parsed.Reads))
      if (!Found.Sources.contains(File))
        Times[File] = lastSaved(File);
  }

  /// Whether the unit has been through the findings and bounds that stand now.
  bool isCurrent(const Bounds &All) const { return findingsSeenBy(Parsed, Found) == Tried && ownOf(All) == Held; }

  void run(const Bounds &All) {
    if (isCurrent(All))
      return;
    const Findings Standing = Tried = findingsSeenBy(Parsed, Found);
    Held = ownOf(All);
    Rows.clear();
    if (Standing.empty())
      return;
    if (!Parsed.Compiles)
      return reject(Standing, shownPath(Parsed.Build.File) + " does not compile");
    Error Failure = attempt();
    // The two versions are built in turn, so a save in between makes them differ through no fault of the rewrite.
    if (std::string Saved = Failure || !Rejected.empty() ? savedMeanwhile() : ""; !Saved.empty()) {
      consumeError(std::move(Failure));
      Rows = Withheld = {};
      Rejected.clear();
      Errors = {{{Saved}, "it changed while memlift ran, which upset the check; run memlift again"}};
      reject(Standing, shownPath(Saved) + " changed while memlift ran");
    } else if (Failure) {
      Errors.push_back({{Parsed.Build.File}, toString(std::move(Failure))});
      reject(Standing, "it could not be checked in " + shownPath(Parsed.Build.File));
    }
  }

  /// Builds the findings that stand, and checks nothing.
  Expected<Rewrite> buildStanding(const Bounds &All) {
    if (Error Failure = open())
      return Failure;
    return buildRewrite(Parsed, *Bench, findingsSeenBy(Parsed, Found), Project, ownOf(All));
  }

  /// Gives up a row's rewrite for its WithheldFor.
  void decline(const Assessment &Row) {
    const Loss &Cost = *Row.WithheldFor;
    for (const Finding *Site : culprits(Row))
      Rejected.push_back(
          Cost.breaksLaunch()
              ? Rejection{Site, "a launch could fail, as " + Cost.describe(), Status::Refused, Cost.excuse()}
              : Rejection{Site, Cost.describe() + "; --eager takes it all the same", Status::NoGain, Cost.excuse()});
    Withheld.push_back(Row);
  }

  std::vector<Assessment> Rows, Withheld;
  std::vector<Problem> Errors;
  std::vector<Rejection> Rejected;
  Bounds Held;

private:
  Bounds ownOf(Bounds All) const {
    std::erase_if(All, [&](const auto &Each) { return !Parsed.reads(Each.first.File); });
    return All;
  }

  std::string savedMeanwhile() const {
    for (const auto &[File, Time] : Times)
      if (lastSaved(File) != Time)
        return File;
    return "";
  }

  Error open() {
    if (Bench)
      return Error::success();
    FileTexts Original = Found.Sources;
    Original.insert(Project.Header.Replaced.begin(), Project.Header.Replaced.end());
    return Workbench::open(Parsed, Original, {.AsGiven = true, .KeepBuilds = true}).moveInto(Bench);
  }

  Error attempt() {
    if (Error Failure = open())
      return Failure;
    Expected<Rewrite> Made = build(Tried);
    if (!Made)
      return blame(toString(Made.takeError()));
    Held = Made->Held;
    if (Error Failure = compareMeanings(Made->Text); Failure || !Rejected.empty())
      return Failure;
    if (Error Failure = assess(Parsed, std::move(Made->Built), Tried, Options.Checking).moveInto(Rows))
      return Failure;
    Made->describeIn(Rows, Parsed);
    for (Assessment &Row : Rows) {
      if (!Row.Check.Speed.empty() && isSlowdown(*Row.Check.Speedup))
        Row.Losses.insert(Row.Losses.begin(), timedAt(*Row.Check.Speedup, Row.Check.TimedOn));
      judge(Row);
    }
    return Error::success();
  }

  /// Rejects the findings in a function whose old text has come to mean something else.
  Error compareMeanings(const Draft &Rewritten) {
    const FileTexts Texts = textsToParse(Rewritten.Files, Found.Sources);
    Meanings After;
    auto Read = [&] {
      return Options.Parsing.Cache->with(Parsed, Texts, [&](Parse &Again) -> Error {
        if (Again.isFatal())
          return createStringError("the rewrite does not parse: " + Again.errors().back().Message);
        After = Again.meaningsIn(Found.Sources);
        return Error::success();
      });
    };
    if (Error Failure =
            cache::remember("meanings", std::tuple_cat(Parsed.setting(), std::tie(Texts, Found.Sources)), After, Read))
      return Failure;
    for (const ChangedMeaning &Change : changesBetween(Parsed.Meant, After)) {
      const FunctionMeanings &Function = Parsed.Meant.at(Change.Function);
      Findings Culprits = Tried;
      erase_if(Culprits, [&](const Finding *Site) {
        return none_of(Site->Edits, [&](const Edit &Each) {
          return Each.File == Function.Begin.File && Each.Offset >= Function.Begin.Offset &&
                 Each.Offset <= Function.End.Offset + 1;
        });
      });
      Errors.push_back({Change.Where, formatv("a rewrite is dropped, because it would change the meaning of '{0}': {1}",
                                              Change.Function, Change.What)});
      reject(Culprits.empty() ? Tried : Culprits, "it would change what other text means");
    }
    return Error::success();
  }

  static bool movesStreams(const Finding *Site) {
    return any_of(Site->Edits, [](const Edit &Each) {
      return any_of(Each.Sites, [](const Edit::Site &Marked) { return Marked.Needs.Streams; });
    });
  }

  void judge(Assessment Row) {
    // An instantiation that only nvcc made has the sites of its template.
    if (Row.Sites.empty())
      for (const Assessment &Other : Rows)
        if (checking::qualifiedName(Other.Check.Symbol) == checking::qualifiedName(Row.Check.Symbol))
          append_range(Row.Sites, Other.Sites);
    if (const auto Broken = find_if(Row.Losses, std::mem_fn(&Loss::breaksLaunch)); Broken != Row.Losses.end()) {
      Row.WithheldFor = *Broken;
      return decline(Row);
    }
    if (Row.Check.Result == Verdict::Wrong) {
      reject(Row.Sites, "the check found it wrong: " + Row.Check.Reason);
    } else if (!Options.KeepUnchecked && Row.Check.Result != Verdict::Same) {
      // No launch may reach a stream's fast path, and that should not cost the kernel its tiles' rewrites.
      if (any_of(Row.Sites, movesStreams))
        erase_if(Row.Sites, std::not_fn(movesStreams));
      reject(Row.Sites, "it is unchecked: " + Row.Check.Reason + "; --allow-unchecked takes it all the same");
    } else {
      return;
    }
    Withheld.push_back(std::move(Row));
  }

  Expected<Rewrite> build(const Findings &Applied) { return buildRewrite(Parsed, *Bench, Applied, Project, Held); }

  /// Finds the kernels whose rewrites do not build.
  Error blame(const std::string &Message) {
    if (Error Failure = Bench->buildOriginalAsGiven())
      return createStringError("it does not compile as it is:\n" + toString(std::move(Failure)));
    MapVector<StringRef, Findings> ByKernel;
    for (const Finding *Site : Tried)
      ByKernel[Site->Kernel].push_back(Site);
    Findings Kept;
    bisect(to_vector(make_second_range(ByKernel)), Message, Kept);
    if (Rejected.empty()) // Each half built, and so in the end did the whole.
      return createStringError("its compiler failed once, and then succeeded on the same text:\n" + Message);
    return Error::success();
  }

  /// Kept builds, and fails with Message once all these kernels are added.
  void bisect(ArrayRef<Findings> Kernels, const std::string &Message, Findings &Kept) {
    if (Kernels.size() == 1) {
      const Finding &First = *Kernels.front().front();
      Errors.push_back({First.Where, formatv("the rewrite of '{0}' is dropped, because {1} rejects it:\n{2}",
                                             First.Kernel, Parsed.Build.compilerName(), Message)});
      return reject(Kernels.front(), "the result does not compile");
    }
    for (ArrayRef<Findings> Half : {Kernels.take_front(Kernels.size() / 2), Kernels.drop_front(Kernels.size() / 2)}) {
      Findings More = Kept;
      for (const Findings &Kernel : Half)
        append_range(More, Kernel);
      if (Error Failure = build(More).takeError())
        bisect(Half, toString(std::move(Failure)), Kept);
      else
        Kept = std::move(More);
    }
  }

  void reject(const Findings &Sites, const std::string &Why) {
    for (const Finding *Site : Sites)
      Rejected.push_back({Site, Why});
  }

  const Unit &Parsed;
  const Survey &Found;
  const RewriteContext &Project;
  const VettingOptions &Options;
  std::optional<Workbench> Bench;
  Findings Tried;
  std::map<std::string, sys::TimePoint<>> Times;
};

Findings fixable(const Survey &Found) {
  Findings Sites;
  for (const Finding &Site : Found.Findings)
    if (Site.State == Status::Fixable)
      Sites.push_back(&Site);
  return Sites;
}

void withdrawUnwritable(Survey &Found, const HeaderPlan &Header, Problems &Trouble) {
  std::map<std::string, bool> Refused;
  // Another run, on a file that shares a header with these, may have written just what this one would.
  if (std::optional<Draft> Wanted = expectedToOptional(draft(fixable(Found), Found.Sources, Header)))
    for (const auto &[File, Text] : Wanted->Files)
      if (expectedToOptional(readFile(File)) == Text)
        Refused[File] = false;
  auto IsRefused = [&](const std::string &File, const FileTexts &Before) {
    auto [Known, New] = Refused.try_emplace(File, false);
    if (Error Failure = New ? checkReplaceable(File, Before) : Error::success()) {
      Trouble.error(File, toString(std::move(Failure)));
      Known->second = true;
    }
    return Known->second;
  };
  for (Finding &Site : concat<Finding>(Found.Findings, Found.Reserve)) {
    std::string Obstacle;
    for (const Edit &Change : Site.Edits)
      if (IsRefused(Change.File, Found.Sources))
        Obstacle = Change.File;
    for (const auto &[Copy, Text] : Header.textsFor(&Site))
      if (Obstacle.empty() && IsRefused(Copy, Header.Replaced))
        Obstacle = Copy;
    if (!Obstacle.empty())
      withdraw(Site, shownPath(Obstacle) + " cannot be written");
  }
  settleLayouts(Found);
}

/// A rewrite has to pay over all the units that have it, so it is weighed once all have been heard.
void declineUnpaid(MutableArrayRef<Trial> Trials, const Survey &Found) {
  std::set<const Finding *> Lost;
  std::vector<Assessment *> Rows;
  for (auto [Each, Parsed] : zip_equal(Trials, Found.Units)) {
    if (!Parsed.Eager)
      append_range(Rows, make_pointer_range(Each.Rows));
    for (const Rejection &Made : Each.Rejected)
      Lost.insert(Made.Site);
  }
  const auto IsLost = [&](const Assessment *Row) {
    return std::ranges::find_first_of(Row->Sites, Lost) != Row->Sites.end();
  };
  for (const std::vector<Assessment *> &Group : groupBySites(Rows))
    if (none_of(Group, IsLost))
      blameUnpaid(Group);
  for (Trial &Each : Trials)
    for (const Assessment &Row : Each.Rows)
      if (Row.WithheldFor)
        Each.decline(Row);
}

/// Excuses gets an empty one for each kernel that has a fault, which no comment may hide.
void withdrawRejected(MutableArrayRef<Trial> Trials, Survey &Found, std::map<Instance, std::string> &Excuses) {
  std::map<const Finding *, Rejection> Rejected;
  for (Trial &Done : Trials)
    for (const Rejection &Each : std::exchange(Done.Rejected, {})) {
      Rejected.try_emplace(Each.Site, Each);
      for (const Instance &Holder : instancesOf(*Each.Site, Found, Found))
        if (std::string &Known = Excuses.try_emplace(Holder, Each.Excuse).first->second; Each.Excuse.empty())
          Known.clear();
    }
  for (Finding &Site : Found.Findings)
    if (auto First = Rejected.find(&Site); First != Rejected.end()) {
      withdraw(Site, First->second.Why);
      Site.State = First->second.State;
    }
  settleLayouts(Found);
}

} // namespace

Vetted vet(const Selection &Files, Survey &Found, const HeaderPlan &Header, const VettingOptions &Options,
           Problems &Trouble) {
  const RewriteContext Project{Files, Found.Sources, Header};
  std::vector<Trial> Trials;
  Trials.reserve(Found.Units.size());
  for (const Unit &Parsed : Found.Units)
    Trials.emplace_back(Parsed, Found, Project, Options);

  if (Options.WillWrite)
    withdrawUnwritable(Found, Header, Trouble);
  Choices Chosen = chooseVariants(Found, Project, Options.Parsing,
                                  [&](size_t Index, const Bounds &All) { return Trials[Index].buildStanding(All); });
  std::map<Instance, std::string> Excuses;
  for (const auto &[Holder, Why] : Chosen.Changed)
    Excuses[Holder] = Why.Excuse;
  Bounds &Held = Chosen.Held;
  while (!all_of(Trials, [&](const Trial &Each) { return Each.isCurrent(Held); })) {
    forEachWithProgress("compiling and checking the rewrites", Trials.size(),
                        [&](size_t Index) { Trials[Index].run(Held); });
    declineUnpaid(Trials, Found);
    withdrawRejected(Trials, Found, Excuses);
    // The user may have saved a file in the meantime.
    if (Options.WillWrite)
      withdrawUnwritable(Found, Header, Trouble);
    for (const Trial &Done : Trials)
      mergeBounds(Done.Held, Held);
    dropLapsedBounds(fixable(Found), Held);
  }

  Vetted Result;
  for (auto [Index, Done] : enumerate(Trials)) {
    for (Assessment &Row : concat<Assessment>(Done.Rows, Done.Withheld))
      if (const auto Why = Chosen.Changed.find({Index, Row.Check.Symbol}); Why != Chosen.Changed.end())
        Row.Check.Notes.push_back({{}, Why->second.Note});
    for (const Problem &Failure : Done.Errors)
      if (!is_contained(Trouble.Errors, Failure))
        Trouble.Errors.push_back(Failure);
    append_range(Result.Kernels, Done.Rows);
    for (Assessment &Row : Done.Withheld)
      Result.Kernels.emplace_back(std::move(Row)).Withheld = true;
  }
  Expected<Draft> Final = draft(fixable(Found), Found.Sources, Header, editsOf(Held));
  if (!Final) {
    Trouble.error("", toString(Final.takeError()));
    return Result;
  }
  Result.Files = std::move(Final->Files);
  // A comment would also stop the variants that the user's own options have ruled out.
  std::erase_if(
      Excuses, [&](const auto &Each) { return Each.second.empty() || !choosesVariants(Found.Units[Each.first.Unit]); });
  if (Options.Parsing.Planning.Settings.empty())
    Result.Marked = markDeclined(Found, Options.Parsing, Excuses, Result.Files, Trouble);
  return Result;
}

} // namespace memlift
