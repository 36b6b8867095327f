// memlift-store-hint: a store to global memory gets a cache hint.
// The stores to one output in one function make one finding, as do those that are left alone for one reason.
#include "rules/analysis/Paths.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/plan/Planning.h"
#include "rules/store-hint/Store.h"
#include "rules/store-hint/Streams.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace hints {
namespace {

using llvm::formatv;

constexpr StringRef HintKnob = "hint", DefaultHint = "cg", SitesKnob = "sites";

/// A store, in one frame of one kernel.
struct Instance {
  Kernel *In;
  const Node *Step;
  std::optional<Store> Assigned;
  std::optional<Reason> Illegal;
  bool IsCandidate = false; ///< It may be to global memory, and no other rule has taken it.
  bool IsDead = false;      ///< A constant condition keeps it from running.

  const Frame &frame() const { return Assigned ? Assigned->frame() : *Step->In; }
  const FunctionDecl &function() const { return *frame().Function; }
  SourceLocation location() const { return inUserCode(*Step).location(); }
  bool isLive() const { return IsCandidate && !IsDead; }
};

using Instances = SmallVector<const Instance *, 2>;

std::optional<Reason> legal(const Planning &Plan, Kernel &In, const Store &Site) {
  if (std::optional<Reason> Why = Plan.obstacleIn(In))
    return Why;
  if (std::optional<Reason> Why = checkAssignment(In.Model, Site))
    return Why;
  if (std::optional<Reason> Why = checkSpace(In.Model, Site))
    return Why;
  if (!Plan.Source.range(*Site.Place) || !Site.Assignment->getExprLoc().isFileID())
    return writtenByMacro({});
  return checkOptimiser(In, *Site.Write);
}

void rewrite(const SourceText &Source, const Store &Site, StringRef Hint, EditList &Edits) {
  const TextRange Place = *Source.range(*Site.Place);
  Edits.insertBefore(Place, formatv("{0}memlift::hinted{1}(", gapBefore(Source, Place),
                                    Hint == DefaultHint ? "" : "<memlift::store::" + Hint.str() + ">")
                                .str());
  Edits.insertAfter(Place, ")");
  Edits.markSite(
      Place.through(Source.extent(Site.Assignment->getExprLoc())),
      {.What = Transfer::HintedStore, .Effects = WritesGlobal, .Noun = "store", .Manner = " with its cache hint"});
}

bool isDead(const KernelModel &Model, const Node &Step) {
  return llvm::any_of(controlOf(Model, Step, Model.root()).Guards, [&](const Node *Guard) {
    const auto *Condition = Guard->What == Node::Branch ? conditionOf(*Guard) : nullptr;
    bool Holds = false;
    return Condition && Condition->EvaluateAsBooleanCondition(Holds, Model.context()) &&
           Holds != Guard->Children[1]->contains(Step);
  });
}

bool mayBeGlobal(const Node &Write) {
  return Write.What == Node::Write && llvm::any_of(Write.Targets, [](const Object *Memory) {
           return Memory->Where == Space::Global || (Memory->Where == Space::Unknown && !Memory->Mirrors);
         });
}

std::string outputOf(const Instance &Each) {
  const auto Named =
      llvm::find_if(Each.Step->Targets, [](const Object *Memory) { return Memory->Where == Space::Global; });
  return Named == Each.Step->Targets.end() ? "" : " to " + (*Named)->name();
}

class HintPlanner {
public:
  explicit HintPlanner(Planning &Plan) : Plan(Plan), Source(Plan.Source) {}

  void run(ArrayRef<Occurrence> Found) {
    for (const Occurrence &Each : Found)
      for (const Node &Step : Each.In->Model.nodes())
        match(*Each.In, Step);
    Sites.remove_if([](const auto &Site) { return llvm::none_of(Site.second, std::mem_fn(&Instance::isLive)); });
    for (auto &All : llvm::make_second_range(Sites))
      for (Instance &Each : All)
        if (Each.Assigned && !Each.Illegal)
          Each.Illegal = legal(Plan, *Each.In, *Each.Assigned);
    findTwins();
    for (auto &All : llvm::make_second_range(Sites))
      group(All);
    for (const Instances &Stores : llvm::make_second_range(InPlace))
      propose(Stores, false);
    for (const Instances &Stores : llvm::make_second_range(InTwins))
      propose(Stores, true);
    for (const Instances &Stores : llvm::make_second_range(Refused))
      refuse(Stores);
  }

private:
  /// Assignments to other memory are noted too, since the same text may be a global store in another frame.
  void match(Kernel &In, const Node &Step) {
    Instance Found = {&In, &Step, assignmentOf(Step)};
    if (!Found.Assigned && mayBeGlobal(Step))
      Found.Illegal = describeOtherWrite(Step);
    if (!Found.Assigned && !Found.Illegal)
      return;
    if (In.Taken.contains(&Step))
      Found.Illegal = Reason{"another rule has rewritten it"};
    else
      Found.IsCandidate = mayBeGlobal(Step) && !Plan.isSuppressed(Found.location());
    Found.IsDead = Found.IsCandidate && isDead(In.Model, Step);
    Sites[Found.Assigned ? Found.Assigned->Assignment->getExprLoc() : Found.location()].push_back(std::move(Found));
  }

  bool isTwinned(const Instance &Each) const { return Twinned.contains(Each.function().getLocation()); }

  /// A function whose store cannot change for every caller is copied. Its other stores, and those of the functions
  /// that lead to it, have to be hinted in the copies too.
  void findTwins() {
    for (size_t Known = -1; std::exchange(Known, Twinned.size()) != Twinned.size();) {
      for (const auto &All : llvm::make_second_range(Sites)) {
        const bool Differ = llvm::any_of(All, [](const Instance &Each) { return Each.Illegal.has_value(); });
        for (const Instance &Each : All)
          if (!Each.Illegal && Each.isLive() && (Differ || isTwinned(Each) || !Plan.Unit.isFullySeen(Each.function())))
            for (const Frame *Called = &Each.frame(); Called->Caller && !checkDuplicable(Source, *Called);
                 Called = Called->Caller)
              Twinned.insert(Called->Function->getLocation());
      }
    }
  }

  void group(MutableArrayRef<Instance> All) {
    const Instance *Obstacle = llvm::find_if(All, [](const Instance &Each) { return Each.Illegal.has_value(); });
    const auto Live = llvm::make_filter_range(All, std::mem_fn(&Instance::isLive));
    // Every kernel of a finding has to be seen running each of its stores.
    std::string Key = outputOf(*Live.begin());
    for (const Instance &Each : Live)
      Key += formatv(" {0}", static_cast<const void *>(Each.In));
    for (Instance &Each : Live) {
      if (isTwinned(Each) && !Each.Illegal) {
        InTwins[Each.In->Model.kernel().getLocation()].push_back(&Each);
      } else if (Obstacle != All.end()) {
        Each.Illegal = Each.Illegal.value_or(*Obstacle->Illegal);
        Refused[{Each.In->Model.kernel().getLocation(), outputOf(Each) + Each.Illegal->Text}].push_back(&Each);
      } else {
        InPlace[{Each.function().getLocation(), Key}].push_back(&Each);
      }
    }
  }

  /// "store to 'out'", or "3 stores to 'out'".
  std::string describe(const Instances &Stores) const {
    std::set<SourceLocation> Places;
    std::set<std::string> Outputs;
    for (const Instance *Each : Stores) {
      Places.insert(Each->location());
      Outputs.insert(outputOf(*Each));
    }
    return (Places.size() == 1 ? "store" : formatv("{0} stores", Places.size()).str()) +
           (Outputs.size() == 1 ? *Outputs.begin() : "");
  }

  void refuse(const Instances &Stores) {
    SmallVector<Proposal, 1> Answers;
    for (const Instance *Each : Stores)
      Answers.push_back({.In = Each->In, .Host = &Each->frame(), .Where = Each->location(), .Why = *Each->Illegal});
    settle(Stores, Answers);
  }

  void settle(const Instances &Stores, MutableArrayRef<Proposal> Answers) {
    const std::string LeftAlone = describe(Stores) + " left without a hint";
    for (Proposal &Each : Answers)
      Each.LeftAlone = LeftAlone;
    Plan.settle(Answers);
  }

  OrReason<EditList> editsFor(const Instances &Stores, const Kernel &In, StringRef Hint, bool ByTwins) {
    EditList Edits(Source);
    const Frame &Root = In.Model.frames().front();
    CallTreeEdits Calls(Plan.Unit, Source, Root);
    std::set<std::pair<SourceLocation, const Frame *>> Done;
    for (const Instance *Each : Stores) {
      if (!Done.emplace(Each->Assigned->Assignment->getExprLoc(), ByTwins ? &Each->frame() : nullptr).second)
        continue;
      rewrite(Source, *Each->Assigned, Hint, ByTwins ? Calls.in(Each->frame()) : Edits);
      for (const Frame *Called = &Each->frame(); ByTwins && Called->Caller; Called = Called->Caller)
        if (!checkDuplicable(Source, *Called))
          Calls.duplicate(*Called, {"_hinted", "its stores have a cache hint, and must be to global memory"});
    }
    if (const std::optional<Reason> Why = Calls.resolve(Edits))
      return Reason{"a function on the way to it has other callers, and memlift cannot make an edited copy of it",
                    Why->Where, Why->Detail};
    Edits.append(Calls.in(Root));
    return Edits;
  }

  void propose(const Instances &Stores, bool ByTwins) {
    // A knob's setting names the finding's line, so that has to be the same whichever answer decides.
    const SourceLocation Where = Stores.front()->location();
    Knobs Site = Plan.knobsAt(Where);
    // Streaming loads have gained only beside streaming stores, so one step of a search gives both.
    const StringRef Hint = Site.setting(HintKnob).value_or(Site.setting(LoadsKnob) == "cs" ? "cs" : DefaultHint);
    Site.offer(HintKnob, Hint);

    llvm::MapVector<Kernel *, Instances> ByKernel;
    for (const Instance *Each : Stores)
      ByKernel[Each->In].push_back(Each);
    SmallVector<Proposal, 1> Answers;
    for (const auto &[In, Own] : ByKernel) {
      Proposal &Answer = Answers.emplace_back(
          Proposal{.In = In, .Host = ByTwins ? &In->Model.frames().front() : &Own.front()->frame(), .Where = Where});
      if (!Answer.take(editsFor(Own, *In, Hint, ByTwins)))
        continue;
      for (const Instance *Each : Own)
        Answer.Takes.push_back(Each->Step);
      // A hint orders nothing, so all that it rests on is where the stores go.
      Answer.RestsOn = {
          .Window = {Own.front()->Step->Index, Own.back()->Step->End}, .Changed = Answer.Takes, .OnlyAddresses = true};
      Answer.Makes.Unproven = true;
      if (Site.setting(SitesKnob) == "predicted")
        Answer.TakenBy = "--set sites=all";
      Answer.Summary = formatv("{0} can have the cache hint '{1}'", describe(Stores), Hint);
      Answer.Knobs = Site.Offered;
    }
    hintStreams(Plan.Unit, Source, Site, Answers);
    // An edit in place has been found legal in every frame that has the store, and the others do not mind it.
    if (!ByTwins)
      Answers.resize(Plan.Unit.instancesOf(*Answers.front().Host->Function), Proposal(Answers.front()));
    settle(Stores, Answers);
  }

  using ByOutput = llvm::MapVector<std::pair<SourceLocation, std::string>, Instances,
                                   std::map<std::pair<SourceLocation, std::string>, unsigned>>;

  Planning &Plan;
  const SourceText &Source;
  llvm::MapVector<SourceLocation, SmallVector<Instance, 1>> Sites;
  llvm::DenseSet<SourceLocation> Twinned; ///< Functions.
  ByOutput InPlace, Refused;
  llvm::MapVector<SourceLocation, Instances> InTwins; ///< By kernel.
};

} // namespace
} // namespace hints

Rule storeHintRule() {
  return {.Name = "memlift-store-hint",
          .FirstArch = 70,
          .Instruction = "L1 cache hints",
          // Nearly every kernel has a store. Hints on them all would use up a search's variants.
          .Knobs = {{hints::HintKnob, {"cg", "cs", "wt", "no_allocate"}},
                    {hints::LoadsKnob, {"source", "cs", "l2_256"}},
                    {hints::SitesKnob, {"all", "predicted"}, "predicted"}},
          .CountedAs = "store hint",
          // Which stores make one finding depends on all their callers, so the whole family is one site.
          .Find = [](Planning &Plan, Kernel &In) { Plan.add({}, {&In}); },
          .Propose = [](Planning &Plan, ArrayRef<Occurrence> Family) { hints::HintPlanner(Plan).run(Family); }};
}

} // namespace memlift
