#include "tool/fix/Survey.h"

#include "support/Paths.h"
#include "support/Process.h"
#include "support/Progress.h"
#include "tool/fix/Agreement.h"
#include "tool/fix/OtherSources.h"
#include "tool/project/Parse.h"
#include "tool/verify/Pairing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetOperations.h"

using namespace llvm;

namespace memlift {
namespace {

auto siteOf(const Finding &Found) {
  return std::tuple_cat(std::tie(Found.Where, Found.Kernel, Found.Rule), std::tuple(Found.RestsOn.empty()));
}

/// By name, the twins that findings add to headers which other sources read without the kernel.
using Twins = std::map<std::string, Edit>;

/// Why Other does not let the edits of Found, which Owner asks for, be made. Empty if it does.
std::string objection(const Unit &Other, const Unit &Owner, const Finding &Found, Twins &Claimed) {
  std::string Name = shownPath(Other.Build.File) + (Other.Build.File == Owner.Build.File ? ", under other flags," : "");
  if (!Other.Compiles)
    return Name + (Other.Finished ? " has this code too, and does not parse"
                                  : " may have this code too, and the run was stopped before it was read");
  if (const Finding *Own = findingIn(Other, Found); Own && Own->State == Status::Fixable)
    return agreeOnSharedText(*Own, Other, Found, Owner) ? "" : Name + " needs a different rewrite of this code";
  for (const Finding &Own : Other.Findings)
    if (Own.Where == Found.Where && Own.Kernel == Found.Kernel && Own.RestsOn == Found.RestsOn &&
        Own.State != Status::Fixable)
      return Name + " has this code too, and there: " + Own.Reason;

  bool ReadsKernel = false;
  for (const KernelDefinition &Kernel : Owner.Kernels) {
    if (Kernel.Name != plainName(Found.Kernel))
      continue;
    if (Other.Kernels.contains(Kernel))
      return Name + " has this kernel too, and does not ask for this rewrite";
    if (Found.Relaunches && Other.reads(Kernel.File) && namesElsewhere(Other, Owner, Kernel.Name))
      return Name + " may launch this kernel in text that its build leaves out";
    ReadsKernel |= Other.reads(Kernel.File);
  }
  if (ReadsKernel || onlyRedeclares(Found, Other))
    return "";
  const auto Added = twinsAddedBy(Found, Other);
  if (!Added)
    return Name + " includes this code without the kernel, and may use it in another way";
  // Other goes on calling the originals, so only a twin's name matters to it.
  for (const auto &[Twin, Change] : *Added) {
    if (usesName(Other, Twin))
      return (Twine(Name) + " includes this code too, and has its own '" + Twin + "'").str();
    if (Claimed.try_emplace(Twin, *Change).first->second != *Change)
      return "another source needs a different '" + Twin + "'; run fix again once that one is written";
  }
  return "";
}

/// The files that two units saw with different texts.
std::set<std::string> changedWhileRead(ArrayRef<Unit> Units) {
  std::map<StringRef, StringRef> FirstSeen;
  std::set<std::string> Changed;
  for (const Unit &Parsed : Units)
    for (const auto &[File, Text] : Parsed.Sources)
      if (auto [Seen, New] = FirstSeen.try_emplace(File, Text); !New && Seen->second != Text)
        Changed.insert(File);
  return Changed;
}

void requireAgreement(Finding &Found, const Unit &Owner, const std::set<std::string> &Changed, Twins &Claimed,
                      Survey &Result) {
  for (const Edit &Change : Found.Edits) {
    auto Text = Owner.Sources.find(Change.File);
    if (Text == Owner.Sources.end())
      return withdraw(Found, "it would change the system header " + Change.File);
    if (Changed.contains(Change.File))
      return withdraw(Found, shownPath(Change.File) + " changed while memlift read it");
    Result.Sources.try_emplace(Change.File, Text->second);
  }
  std::vector<std::pair<std::string, Prediction>> Elsewhere;
  std::vector<Edit> OtherLaunches;
  for (const Unit &Other : Result.Units) {
    if (&Other == &Owner || !readsEditOf(Other, Found))
      continue;
    if (std::string Why = objection(Other, Owner, Found, Claimed); !Why.empty())
      return withdraw(Found, Why);
    const Finding *Own = findingIn(Other, Found);
    if (!Own)
      continue;
    for (const Edit &Change : Own->Edits) {
      if (is_contained(Found.Edits, Change) || is_contained(OtherLaunches, Change))
        continue;
      if (!Other.Sources.contains(Change.File) || Changed.contains(Change.File))
        return withdraw(Found, "its launch in " + shownPath(Change.File) + " cannot be edited");
      Result.Sources.try_emplace(Change.File, Other.Sources.at(Change.File));
      OtherLaunches.push_back(Change);
    }
    if (Own->Gain)
      Elsewhere.emplace_back("in " + shownPath(Other.Build.File), Own->Gain->Predicted);
    // A unit that has included memlift.cuh some other way does not ask for it again.
    for (const Location &Place : Own->IncludeAt)
      if (none_of(Found.IncludeAt, [&](const Location &Known) { return Known.File == Place.File; }))
        Found.IncludeAt.push_back(Place);
  }
  append_range(Found.Edits, OtherLaunches);
  combineGains(Found, Elsewhere, Owner.Eager);
}

bool failsAlone(const Unit &Parsed) { return Parsed.Build.Lone && Parsed.Finished && !Parsed.Compiles; }

/// Decides which units a survey needs, and parses them.
class Reader {
public:
  Reader(const Selection &Files, const ParseOptions &Options, std::vector<Unit> &Units)
      : Files(Files), Options(Options), Units(Units) {}

  void addChosen() {
    parseAll(to_vector(map_range(Files.Chosen, [](const Selection::Entry &Entry) { return &Entry.Build; })),
             Options.Arch);
    replaceFragments();
    if (!Options.Log->Closed)
      reconcile();
  }

  /// The units that are added from now on are there for the sake of this finding, among others.
  void askAbout(const Finding &Found) {
    Asked.push_back(&Found);
    for (const Edit &Change : Found.Edits) {
      std::set<std::string> &Kernels = Edited[Change.File];
      Kernels.insert(plainName(Found.Kernel).str());
      for (const std::string &Symbol : Found.Symbols) // A site in a function may be in several kernels.
        Kernels.insert(plainName(checking::qualifiedName(Symbol)).str());
    }
  }

  /// Adds the units that have a say in the edits.
  void addWitnesses() {
    const std::set<std::string> Names(make_first_range(Edited).begin(), make_first_range(Edited).end());
    if (Names.empty())
      return;
    addIncluders(Names);
    addOtherTargets(Names);
    // Clang stops at a missing header, so what such a unit reads is only known from its text.
    for (Unit &Parsed : Units)
      if (!Parsed.Compiles)
        for (const std::string &File : Options.Cache->filesOf(Parsed.Build))
          Parsed.Reads[File];
  }

private:
  /// As PlanOptions::Only. A source's own functions are edited in place, for which it has to see all their callers.
  std::set<std::string> kernelsToAsk(const Command &Build) const {
    std::set<std::string> Kernels;
    for (const auto &[File, Editors] : Edited)
      if (!Edited.contains(Build.File) && Options.Cache->filesOf(Build).contains(File))
        set_union(Kernels, Editors);
    return Kernels;
  }

  Unit parse(const Command &Build, const std::optional<Target> &Arch) const {
    Journal &Log = *Options.Log;
    if (Log.Closed) {
      const auto Known = Log.Units.find({Build, Arch});
      return Known != Log.Units.end() ? Known->second : Unit{.Build = Build, .Compiles = false, .Finished = false};
    }
    ParseOptions Own = Options;
    Own.Arch = Arch;
    Own.Planning.Only = kernelsToAsk(Build);
    Unit Parsed = parseInBuild(Build, Own, Files);
    if (const std::vector<Setting> Pins = pinsFor(Parsed, Asked); !Pins.empty()) {
      append_range(Own.Planning.Settings, Pins);
      Parsed = parseInBuild(Build, Own, Files);
    }
    // The number in a new function's name depends on which other kernels were planned.
    const auto Differs = [&](const Finding *Found) {
      const Finding *Theirs = Found->Edits.empty() ? nullptr : findingIn(Parsed, *Found);
      return Theirs && Theirs->State == Status::Fixable && Theirs->Edits != Found->Edits;
    };
    if (!std::exchange(Own.Planning.Only, {}).empty() && any_of(Asked, Differs))
      Parsed = parseInBuild(Build, Own, Files);
    withoutInterruption([&] { Log.Units.try_emplace({Build, Arch}, Parsed); });
    return Parsed;
  }

  void parseAll(ArrayRef<const Command *> Commands, const std::optional<Target> &Arch) {
    size_t First = Units.size();
    Units.resize(First + Commands.size());
    forEachWithProgress("reading the sources", Commands.size(),
                        [&](size_t Index) { Units[First + Index] = parse(*Commands[Index], Arch); });
  }

  /// The units' rewrites in these files, by the merit of all that the unit does to the kernel.
  std::multimap<double, std::pair<const Unit *, const Finding *>> choicesIn(const std::set<std::string> &Shared) const {
    std::multimap<double, std::pair<const Unit *, const Finding *>> Choices;
    for (const Unit &Parsed : Units) {
      auto Own = make_filter_range(Parsed.Findings, [&](const Finding &Site) {
        return !Parsed.Simplest && Site.State == Status::Fixable && Site.GivesWayTo.empty() &&
               Shared.contains(Site.Where.File);
      });
      std::map<StringRef, double> Merits;
      for (const Finding &Site : Own)
        Merits[Site.Kernel] += Site.Gain ? Site.Gain->Predicted.Merit : 0;
      for (const Finding &Site : Own)
        Choices.emplace(Merits[Site.Kernel], std::pair(&Parsed, &Site));
    }
    return Choices;
  }

  /// Has the chosen units plan the text that they share alike. The unit with the least to gain has the first say, since
  /// its choice is the likeliest to lose in no other.
  void reconcile() {
    std::map<StringRef, unsigned> Readers;
    for (const Unit &Parsed : Units)
      for (const std::string &File : make_first_range(Parsed.Reads))
        ++Readers[File];
    std::set<std::string> Shared;
    for (const auto &[File, Count] : Readers)
      if (Count > 1)
        Shared.insert(File.str());

    std::list<Finding> Taken;
    std::map<std::string, std::vector<const Finding *>> ByKernel;
    std::vector<const Finding *> All;
    std::vector<std::vector<Setting>> Pinned(Units.size());
    for (size_t Known = -1; std::exchange(Known, All.size()) != All.size();) {
      for (const auto Choices = choicesIn(Shared); const auto &[Parsed, Site] : make_second_range(Choices)) {
        std::vector<const Finding *> &Earlier = ByKernel[Site->Kernel];
        if (none_of(Earlier, [&](const Finding *Each) { return siteOf(*Each) == siteOf(*Site); }) &&
            pinsFor(*Parsed, Earlier).empty())
          All.push_back(Earlier.emplace_back(&Taken.emplace_back(*Site)));
      }
      forEachInParallel(All.size() == Known ? 0 : Units.size(), [&](size_t Index) {
        const std::vector<Setting> Pins = pinsFor(Units[Index], All);
        if (Pins.empty())
          return;
        append_range(Pinned[Index], Pins);
        ParseOptions Own = Options;
        append_range(Own.Planning.Settings, Pinned[Index]);
        Units[Index] = parseInBuild(Units[Index].Build, Own, Files);
      });
    }
  }

  /// Parses the commands that nobody named, if they seem to include one of Included and have no unit yet.
  void addIncluders(const std::set<std::string> &Included) {
    std::vector<const Command *> Includers;
    for (const Command &Other : Files.Others)
      if (any_of(Options.Cache->filesOf(Other), [&](const std::string &File) { return Included.contains(File); }) &&
          none_of(Units, [&](const Unit &Known) { return Other.Lone && Known.Build.File == Other.File; }))
        Includers.push_back(&Other);
    size_t First = Units.size();
    parseAll(Includers, Options.Arch);
    // A neighbour's flags are only a guess, so its failure to parse says nothing.
    Units.erase(std::remove_if(Units.begin() + First, Units.end(), failsAlone), Units.end());
  }

  /// With no database to say what is compiled, a `.cu` file that builds only as a part of another is a header.
  void replaceFragments() {
    std::set<std::string> Failed, Included;
    for (const Unit &Parsed : make_filter_range(Units, failsAlone))
      Failed.insert(Parsed.Build.File);
    if (Failed.empty() || !Files.Root.empty())
      return;
    addIncluders(Failed);
    for (const Unit &Parsed : Units)
      if (Parsed.Compiles)
        set_union(Included, make_first_range(Parsed.Reads));
    erase_if(Units, [&](const Unit &Parsed) { return failsAlone(Parsed) && Included.contains(Parsed.Build.File); });
  }

  /// A unit may include an edited file for only some of its targets. It gets a unit of its own for the newest of those.
  void addOtherTargets(const std::set<std::string> &Included) {
    for (size_t Index = 0, Known = Units.size(); Index < Known; ++Index) {
      if (!Units[Index].TestsArch)
        continue;
      const Command Build = Units[Index].Build;
      std::set<std::string> Unread = set_intersection(Options.Cache->filesOf(Build), Included);
      auto TakesAny = [&](const Unit &Parsed) {
        return std::erase_if(Unread, [&](const std::string &File) { return Parsed.reads(File) || !Parsed.Finished; });
      };
      TakesAny(Units[Index]);
      for (const std::vector<Target> All = Units[Index].Tools.targets(); const Target &Arch : reverse(All)) {
        if (Unread.empty() || Arch == Units[Index].Arch)
          continue;
        parseAll(&Build, Arch);
        if (!TakesAny(Units.back()))
          Units.pop_back();
      }
    }
  }

  const Selection &Files;
  const ParseOptions &Options;
  std::vector<Unit> &Units;
  std::vector<const Finding *> Asked;
  std::map<std::string, std::set<std::string>> Edited; ///< For each file, the plain names of the kernels that edit it.
};

} // namespace

const Finding *findingIn(const Unit &Parsed, const Finding &Merged) {
  auto Own = find_if(Parsed.Findings, [&](const Finding &Found) { return siteOf(Found) == siteOf(Merged); });
  return Own == Parsed.Findings.end() ? nullptr : &*Own;
}

bool readsEditOf(const Unit &Parsed, const Finding &Found) {
  return any_of(Found.Edits, [&](const Edit &Change) { return Parsed.reads(Change.File); });
}

std::vector<const Finding *> findingsSeenBy(const Unit &Parsed, const Survey &Found) {
  // A unit may read only a prototype that a finding edits, and not the layout that the finding rests on.
  std::set<Location> Layouts;
  for (const Finding &Site : Found.Findings)
    if (Site.State == Status::Fixable && readsEditOf(Parsed, Site))
      Layouts.insert(Site.RestsOn.begin(), Site.RestsOn.end());
  std::vector<const Finding *> Sites;
  for (const Finding &Site : Found.Findings)
    if (Site.State == Status::Fixable &&
        (readsEditOf(Parsed, Site) || (Site.changesLayout() && Layouts.contains(Site.Where))))
      Sites.push_back(&Site);
  return Sites;
}

void withdraw(Finding &Found, const Twine &Why) {
  Found.Reason = ("not rewritten: " + Why).str();
  Found.State = Status::Refused;
  Found.Notes.clear();
  Found.Edits.clear();
  Found.IncludeAt.clear();
}

void settleLayouts(Survey &Found) {
  std::list<Finding> All;
  All.splice(All.end(), Found.Findings);
  All.splice(All.end(), Found.Reserve);
  All.sort([](const Finding &One, const Finding &Other) { return siteOf(One) < siteOf(Other); });
  std::multimap<Location, Finding *> Standing;
  for (Finding &Layout : make_filter_range(All, std::mem_fn(&Finding::changesLayout)))
    Standing.emplace(Layout.Where, &Layout);
  auto AllStand = [&](ArrayRef<Location> Layouts) {
    return all_of(Layouts, [&](const Location &Where) { return Standing.contains(Where); });
  };

  // No plan was made for some of a kernel's layout changes.
  for (const Finding &Site : All) {
    ArrayRef<Location> Layouts = Site.RestsOn.empty() ? Site.GivesWayTo : Site.RestsOn;
    if (Site.State != Status::Fixable || AllStand(Layouts))
      continue;
    for (const Location &Where : Layouts)
      while (auto Lost = Standing.extract(Where))
        withdraw(*Lost.mapped(),
                 "the kernel's other rewrites need all of its layout changes or none, and one is dropped");
  }
  while (!All.empty()) {
    const Finding &Site = All.front();
    bool InForce = AllStand(Site.RestsOn) && (Site.GivesWayTo.empty() || !AllStand(Site.GivesWayTo));
    std::list<Finding> &Into = InForce ? Found.Findings : Found.Reserve;
    Into.splice(Into.end(), All, All.begin());
  }
}

Survey survey(const Selection &Files, const ParseOptions &Options, Problems &Trouble) {
  Survey Result;
  std::set<std::string> Named;
  for (const Selection::Entry &Entry : Files.Chosen)
    if (Entry.Named)
      Named.insert(Entry.Build.File);
  Reader Sources(Files, Options, Result.Units);
  Sources.addChosen();
  Result.Selected = Result.Units.size();

  // Each site once, with the unit that speaks for it.
  std::map<std::tuple<Location, std::string, std::string, bool>, std::pair<Finding, size_t>> Sites;
  for (auto [Index, Parsed] : enumerate(Result.Units)) {
    for (const Problem &Failure : Parsed.Errors)
      if (!is_contained(Trouble.Errors, Failure))
        Trouble.Errors.push_back(Failure);
    for (const Finding &Found : Parsed.Findings) {
      if (!Named.contains(Parsed.Build.File) && !Files.holds(Found.Where.File))
        continue;
      if (const auto [Site, New] = Sites.try_emplace(siteOf(Found), Found, Index); New)
        Sources.askAbout(Site->second.first);
    }
  }

  Sources.addWitnesses();
  std::set<std::string> Changed = changedWhileRead(Result.Units);
  Twins Claimed;
  for (auto &[Found, Owner] : make_second_range(Sites)) {
    if (Found.State == Status::Fixable)
      requireAgreement(Found, Result.Units[Owner], Changed, Claimed, Result);
    Result.Findings.push_back(std::move(Found));
  }
  settleLayouts(Result);

  const std::string &Kernel = Options.Planning.Kernel;
  auto HasKernel = [&](const Unit &Parsed) {
    return any_of(Parsed.Kernels, [&](const KernelDefinition &Defined) { return Defined.Name == plainName(Kernel); });
  };
  if (Options.Plan && !Kernel.empty() && !Files.LeftOut && Trouble.Errors.empty() && none_of(Result.Units, HasKernel))
    Trouble.error("", "no file defines or instantiates a kernel named '" + Kernel +
                          "'; --kernel takes a name without template arguments");
  return Result;
}

} // namespace memlift
