#include "tool/fix/Choice.h"

#include "rules/cost/Forecast.h"
#include "support/Progress.h"
#include "tool/fix/Payoff.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <deque>

using namespace llvm;

namespace memlift {
namespace {

/// Besides lint's own variant. Each costs a run of the compiler.
constexpr size_t MostBuilds = 3;
/// A rewrite that pays gives way only to one that promises this much more Prediction::Merit.
constexpr double ClearlyBetter = 0.05;

const CheckOptions NoCheck{.Device = std::nullopt};

/// What a variant asks of a multiprocessor.
struct Demand {
  std::multiset<std::string> Rules;
  std::array<uint64_t, 4> Amounts{};

  void add(const Finding &Site) {
    Rules.insert(Site.Rule);
    if (!Site.Gain)
      return;
    for (const Forecast &Each : make_pointee_range(Site.Gain->Forecasts)) {
      auto &[Shared, Registers, Unrolled, Tiles] = Amounts;
      Shared += Each.Made.AddedShared;
      Registers += Each.Made.AddedRegisters;
      for (const BatchedLoop &Loop : Each.Made.Batches)
        Tiles += Loop.Trips;
      for (const LoopAhead &Loop : Each.Made.Loops) {
        Unrolled += Loop.Unrolled.size() + Loop.UnrollsTiles;
        Tiles += Loop.TilesPerStage;
      }
    }
  }

  bool isAtLeast(const Demand &Other) const {
    return Rules == Other.Rules && std::ranges::equal(Amounts, Other.Amounts, std::greater_equal());
  }
};

struct Variant {
  std::vector<Setting> Settings;
  bool MayPay = true;                         ///< That is not known of one that leaves a site out.
  Bounds Held;                                ///< Their findings are set when it is installed.
  std::vector<Finding> Findings;              ///< As Survey::Findings and Reserve, in any state.
  std::map<size_t, std::vector<Finding>> Own; ///< As Unit::Findings, by unit.
  Demand Asks;                                ///< Of those that are in force.

  /// Once it is built. A larger one is better.
  struct Score {
    bool Launches = false, Pays = false;
    double Merit = -HUGE_VAL;
    auto operator<=>(const Score &) const = default;
  } Result;
  std::optional<Loss> Lost;
};

/// The kernels that share findings, and the search for their best variant.
struct Contest {
  std::set<Instance> Instances;
  std::set<std::string> Files; ///< Those that lint's variant edits. Only they are known to be fit for it.
  std::deque<Variant> Built;   ///< lint's is the first.
  std::multimap<double, Variant, std::greater<>> Waiting; ///< By the merit that it may have.
  const Variant *Installed = nullptr;

  const Variant &best() const { return *std::ranges::max_element(Built, {}, &Variant::Result); }

  std::optional<Variant> next() {
    if (Waiting.empty() || Built.size() > MostBuilds ||
        (best().Result.Pays && Waiting.begin()->first < best().Result.Merit + ClearlyBetter))
      return std::nullopt;
    auto Next = Waiting.begin();
    // The last chance goes to the most modest one, since the others are likely to fail as their like have.
    if (Built.size() == MostBuilds && !best().Result.Pays)
      for (auto Each = Next; Each != Waiting.end(); ++Each)
        Next = Each->second.MayPay ? Each : Next;
    return std::move(Waiting.extract(Next).mapped());
  }

  bool holds(size_t Unit, const Finding &Own) const {
    return any_of(Own.Symbols, [&](const std::string &Symbol) { return Instances.contains({Unit, Symbol}); });
  }
};

std::string describe(const Variant &First) {
  std::vector<std::string> Rules(First.Asks.Rules.begin(), First.Asks.Rules.end());
  Rules.erase(unique(Rules), Rules.end());
  return join(Rules, " and ");
}

class Chooser {
public:
  Chooser(Survey &Found, const RewriteContext &Project, const ParseOptions &Parsing, UnitBuilder Build)
      : Found(Found), Project(Project), Parsing(Parsing), Build(Build), Units(Found.Units.size()) {}

  Choices run() {
    if (none_of(Found.Units, choosesVariants))
      return {};
    build(to_vector(seq(Units.size())));
    openContests();
    for (std::vector<Contest *> Open = planNext(); !Open.empty(); Open = planNext()) {
      std::set<size_t> Changed;
      for (Contest *Each : Open) {
        install(*Each, Each->Built.back());
        Changed.merge(unitsOf(Each->Instances));
      }
      build(to_vector(Changed));
      for (Contest *Each : Open)
        score(*Each);
      for (Contest *Each : Open)
        install(*Each, Each->best());
    }

    Choices Result{.Held = Held};
    for (const Contest &Each : Contests) {
      const Variant &First = Each.Built.front();
      if (Each.best().Settings.empty())
        continue;
      const Choices::Change Why{
          formatv("this is the best of {0} variants that were built; lint's, by {1}, gave way as {2}",
                  Each.Built.size(), describe(First),
                  First.Lost ? First.Lost->describe() : "ptxas's figures predict less of it"),
          (First.Lost ? First.Lost->excuse() : "another rewrite won").str()};
      for (const Instance &Holder : Each.Instances)
        Result.Changed[Holder] = Why;
    }
    return Result;
  }

private:
  struct BuiltUnit {
    std::vector<const Finding *> Applied;
    std::optional<Rewrite> Made;
    std::vector<Assessment> Rows;
    std::optional<Bounds> Blocks; ///< From boundsForBlocks, once that has been needed.
  };

  void build(ArrayRef<size_t> Which) {
    forEachWithProgress("compiling the rewrites", Which.size(), [&](size_t Job) {
      const Unit &Parsed = Found.Units[Which[Job]];
      BuiltUnit &Into = Units[Which[Job]] = {findingsSeenBy(Parsed, Found)};
      if (!Into.Applied.empty() && Parsed.Compiles)
        Into.Made = expectedToOptional(Build(Which[Job], Held));
      if (!Into.Made)
        return;
      consumeError(assess(Parsed, Into.Made->Built, Into.Applied, NoCheck).moveInto(Into.Rows));
      Into.Made->describeIn(Into.Rows, Parsed);
    });
  }

  void openContests() {
    std::vector<Assessment *> Rows;
    std::set<const Assessment *> Given;
    for (auto [Each, Parsed] : zip_equal(Units, Found.Units))
      for (Assessment &Row : Each.Rows) {
        Rows.push_back(&Row);
        if (!choosesVariants(Parsed))
          Given.insert(&Row);
      }
    for (const std::vector<Assessment *> &Group : groupBySites(Rows)) {
      if (any_of(Group, [&](const Assessment *Row) { return Given.contains(Row); }))
        continue;
      Contest &Made = Contests.emplace_back();
      for (const Assessment *Row : Group)
        for (const Finding *Site : Row->Sites) {
          Made.Instances.merge(instancesOf(*Site, Found, Found));
          for (const Edit &Change : Site->Edits)
            Made.Files.insert(Change.File);
        }
      Made.Installed = &Made.Built.emplace_back();
      score(Made);
      // Most kernels stay as they are, and need no copy of their findings.
      if (!Made.Waiting.empty())
        takeFindings(Made, Found, Made.Built.front());
      for (Variant &Bounded : make_second_range(Made.Waiting))
        if (!Bounded.Held.empty())
          takeFindings(Made, Found, Bounded);
    }
  }

  /// Judges the variant that has just been built, and lists those that are one step from it.
  void score(Contest &Kernels) {
    Variant &Latest = Kernels.Built.back();
    std::vector<Assessment *> Rows;
    for (const size_t Index : unitsOf(Kernels.Instances)) {
      if (Units[Index].Rows.empty())
        return;
      append_range(Rows, rowsOf(Kernels, Index, Units[Index].Rows));
    }
    const std::optional<Prediction> Built = combined(Rows), Hoped = combined(Rows, &Payoff::FromSource);
    if (!Built)
      return;
    Latest.Result = {.Launches = true, .Merit = Built->Merit};
    for (const Assessment *Row : Rows)
      for (const Loss &Each : Row->Losses)
        if (Each.breaksLaunch() && std::exchange(Latest.Result.Launches, false))
          Latest.Lost = Each;
    Latest.Result.Pays = Latest.Result.Launches && !blameUnpaid(Rows);
    SetVector<const Finding *> Sites;
    for (const Assessment *Row : Rows) {
      Sites.insert_range(Row->Sites);
      if (!Latest.Lost)
        Latest.Lost = Row->WithheldFor;
    }
    if (!Latest.Held.empty())
      return;

    for (const Finding *Site : Sites) {
      if (!Site->Gain)
        continue;
      const double Without = Hoped->Merit - Site->Gain->Predicted.Merit;
      const auto Wait = [&](double Merit, ArrayRef<Setting> More, bool MayPay) {
        append_range(Kernels.Waiting.emplace(Merit, Variant{Latest.Settings, MayPay})->second.Settings, More);
      };
      for (const Alternative &Other : Site->Gain->Alternatives)
        if (Other.Predicted.Pays)
          Wait(Without + Other.Predicted.Merit, settingsFor(Other, *Site), true);
      if (Sites.size() > 1)
        Wait(Without, settingAt(*Site, LeaveKnob, LeaveValue), false);
    }
    proposeBounds(Kernels, Built->Merit);
  }

  static std::vector<Assessment *> rowsOf(const Contest &Kernels, size_t Index, MutableArrayRef<Assessment> All) {
    std::vector<Assessment *> Rows;
    for (Assessment &Row : All)
      if (Kernels.Instances.contains({Index, Row.Check.Symbol}))
        Rows.push_back(&Row);
    return Rows;
  }

  /// Its merit is what the variant would have if ptxas kept to the bounds with no spill.
  void proposeBounds(Contest &Kernels, double Unbounded) {
    // Another unit might launch the kernel with a larger block.
    if (unitsOf(Kernels.Instances).size() != 1)
      return;
    const size_t Index = Kernels.Instances.begin()->Unit;
    const Unit &Parsed = Found.Units[Index];
    BuiltUnit &Now = Units[Index];
    if (!Now.Blocks)
      Now.Blocks = boundsForBlocks(Parsed, *Now.Made, Now.Applied, Project.Files);
    Bounds Wanted;
    std::optional<Versions> Capped;
    for (const Assessment *Row : rowsOf(Kernels, Index, Now.Rows)) {
      const auto Uses = Parsed.Uses.find(Row->Check.Symbol);
      if (Uses == Parsed.Uses.end() || !Now.Blocks->contains(Uses->second.Defined) ||
          Now.Made->Held.contains(Uses->second.Defined))
        continue;
      const LaunchBound &Limit = Wanted[Uses->second.Defined] = Now.Blocks->at(Uses->second.Defined);
      if (!Capped)
        Capped = Now.Made->Built;
      for (Versions::Usage &Each : Capped->Targets) {
        unsigned &Registers = Each.After[demangle(Row->Check.PtxSymbol)].Registers;
        Registers = std::min(Registers, Limit.registersOn(Each.Arch));
      }
    }
    std::vector<Assessment> Rows;
    if (Capped)
      consumeError(assess(Parsed, std::move(*Capped), Now.Applied, NoCheck).moveInto(Rows));
    if (const std::optional<Prediction> Hope = combined(rowsOf(Kernels, Index, Rows));
        Hope && Hope->Pays && Hope->Merit > Unbounded)
      Kernels.Waiting.emplace(Hope->Merit, Kernels.Built.back())->second.Held = std::move(Wanted);
  }

  /// Gives a new variant to each contest that has one worth a build, and returns those.
  std::vector<Contest *> planNext() {
    std::vector<Contest *> Ready, Looking(make_pointer_range(Contests).begin(), make_pointer_range(Contests).end());
    while (!Looking.empty()) {
      std::vector<std::pair<Contest *, Variant>> Asked;
      ParseOptions Options = Parsing;
      std::set<size_t> Needed;
      for (Contest *Each : std::exchange(Looking, {})) {
        std::optional<Variant> Next = Each->next();
        if (Next && !Next->Held.empty()) {
          Next->Result = {};
          Each->Built.push_back(std::move(*Next));
          Ready.push_back(Each);
        } else if (Next) {
          append_range(Options.Planning.Settings, Next->Settings);
          Needed.merge(unitsOf(Each->Instances));
          Asked.emplace_back(Each, std::move(*Next));
        }
      }
      if (Asked.empty())
        break;
      Problems Repeated; // The first survey has reported them.
      const Survey Again = surveyAgain(Found, Needed, Project.Files, Options, Repeated);
      for (auto &[Each, Next] : Asked) {
        // What has cost too much is not helped by asking for more.
        const auto IsNoCheaper = [&](const Variant &Known) { return Next.Asks.isAtLeast(Known.Asks); };
        const bool Usable = takeFindings(*Each, Again, Next) && none_of(Each->Built, IsNoCheaper);
        if (Usable)
          Each->Built.push_back(std::move(Next));
        (Usable ? Ready : Looking).push_back(Each);
      }
    }
    return Ready;
  }

  bool belongs(const Contest &Kernels, const Survey &From, const Finding &Site) const {
    return any_of(From.Units, [&](const Unit &Parsed) {
      const Finding *Own = Parsed.reads(Site.Where.File) ? findingIn(Parsed, Site) : nullptr;
      return Own && Kernels.holds(indexIn(Found, Parsed), *Own);
    });
  }

  /// Returns whether there is anything to rewrite, and it can be made in this run.
  bool takeFindings(const Contest &Kernels, const Survey &From, Variant &Into) const {
    const auto IsReady = [&](const Edit &Change) {
      return Kernels.Files.contains(Change.File) && From.Sources.at(Change.File) == Found.Sources.at(Change.File);
    };
    const auto HasHeader = [&](const Location &Place) { return !Project.Header.ByFile.at(Place.File).Copies.empty(); };
    bool Usable = true;
    for (const std::list<Finding> *List : {&From.Findings, &From.Reserve})
      for (const Finding &Site : *List) {
        if (!belongs(Kernels, From, Site))
          continue;
        Into.Findings.push_back(Site);
        if (Site.State != Status::Fixable)
          continue;
        Usable &= set_is_subset(instancesOf(Site, From, Found), Kernels.Instances) && all_of(Site.Edits, IsReady) &&
                  all_of(Site.IncludeAt, HasHeader) && !Project.Header.obstacleTo(Site);
        if (List == &From.Findings)
          Into.Asks.add(Site);
      }
    for (const Unit &Parsed : From.Units)
      for (const size_t Index = indexIn(Found, Parsed); const Finding &Own : Parsed.Findings)
        if (Kernels.holds(Index, Own))
          Into.Own[Index].push_back(Own);
    return Usable && !Into.Asks.Rules.empty();
  }

  void install(Contest &Kernels, const Variant &Chosen) {
    if (Kernels.Installed == &Chosen)
      return;
    for (const KernelDefinition &Kernel : make_first_range(std::exchange(Kernels.Installed, &Chosen)->Held))
      Held.erase(Kernel);
    for (std::list<Finding> *List : {&Found.Findings, &Found.Reserve})
      List->remove_if([&](const Finding &Site) { return belongs(Kernels, Found, Site); });
    append_range(Found.Findings, Chosen.Findings);
    for (const size_t Index : unitsOf(Kernels.Instances)) {
      erase_if(Found.Units[Index].Findings, [&](const Finding &Own) { return Kernels.holds(Index, Own); });
      if (Chosen.Own.contains(Index))
        append_range(Found.Units[Index].Findings, Chosen.Own.at(Index));
    }
    settleLayouts(Found);
    for (const auto &[Kernel, Each] : Chosen.Held) {
      std::vector<const Finding *> &For = (Held[Kernel] = Each).For = {};
      for (const Finding &Site : Found.Findings)
        if (Site.State == Status::Fixable && belongs(Kernels, Found, Site))
          For.push_back(&Site);
    }
  }

  Survey &Found;
  const RewriteContext &Project;
  const ParseOptions &Parsing;
  UnitBuilder Build;
  std::vector<BuiltUnit> Units; ///< As they were last built.
  std::deque<Contest> Contests;
  Bounds Held;
};

} // namespace

Choices chooseVariants(Survey &Found, const RewriteContext &Project, const ParseOptions &Parsing, UnitBuilder Build) {
  return Chooser(Found, Project, Parsing, Build).run();
}

} // namespace memlift
