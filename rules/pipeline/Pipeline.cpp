// memlift-pipeline: in a loop that fills shared memory, waits at a barrier and computes, the loads of later tiles
// overlap the compute of this one.
#include "rules/pipeline/Schedule.h"
#include "rules/plan/Planning.h"
#include "rules/tiles/CopyHints.h"
#include "rules/tiles/Lookahead.h"
#include "rules/tiles/WideText.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// With no more warps than this on a multiprocessor, one tile's compute is too short to hide a load.
constexpr unsigned FewWarps = 16;

/// One instantiation or call of a loop.
struct Instance {
  Kernel *In = nullptr;
  const Node *Loop = nullptr, *Fill = nullptr;
  Schedule Planned;
  SmallVector<OrReason<StagedTile>, 2> AsStages; ///< Both by tile.
  SmallVector<OrReason<RegisterTile>, 2> AsRegisters;
  std::optional<Reason> Assumption;
  bool MayWiden = true, Widened = false;
  SmallVector<const Node *> Tried; ///< The stores that widen was last given, and what it made of them.
  std::vector<WideCopy> Wide;
  bool WantsBulk = false, CanBulk = false;
  bool HasChoice = false; ///< Whether some tile can be loaded in either way.

  BlockDemand demand() const {
    BlockDemand After = In->Demand;
    for (const StagedTile &Each : Planned.Staged)
      After.SharedBytes += Each.Bytes * (Planned.Stages * Planned.TilesPerStage - 1) +
                           (Each.MissingAlign && After.SharedBytes % Each.MissingAlign ? Each.MissingAlign : 0);
    After.SharedBytes += WantsBulk ? WideBytes * Planned.Stages : 0;
    return After;
  }
};

/// Widens what it can of the copies into these tiles.
std::vector<WideCopy> widen(const Planning &Plan, Instance &One, ArrayRef<StagedTile *> Tiles) {
  SmallVector<CopySite> Copies;
  for (const StagedTile *Each : Tiles)
    if (Each->Bytes % WideBytes == 0 && One.MayWiden)
      Copies.append(Each->Copies);
  auto Stores = llvm::map_to_vector(Copies, [](const CopySite &Site) { return Site.Store; });
  if (Stores != One.Tried)
    One.Wide = planWideCopies(*One.In, Plan.Source, Copies, /*InStages=*/true);
  One.Tried = std::move(Stores);
  One.Widened |= !One.Wide.empty();
  return One.Wide;
}

std::optional<Reason> findNarrowCopy(const StagedTile &Tile, ArrayRef<WideCopy> Wide) {
  for (const CopySite &Site : Tile.Copies)
    if (staysTooNarrow(Site, Wide))
      return Reason{describeNarrowCopy(Site).Text, Site.Store->location(), "in this store"};
  return std::nullopt;
}

std::optional<Reason> match(const Planning &Plan, Instance &One) {
  const KernelModel &Model = One.In->Model;
  if (std::optional<Reason> Obstacle = Plan.obstacleIn(*One.In))
    return Obstacle;
  for (const Node &Step : Model.nodes(*One.Loop)) {
    if (One.In->Taken.contains(&Step) || Step.What == Node::Async)
      return Reason{"it already loads asynchronously or ahead", Step.location(), "here"};
    if (std::optional<Reason> Why = checkCrossing(Step))
      return Why;
  }
  OrReason<TileLoop> Loop = matchTileLoop(Model, *One.Loop, *One.Fill);
  if (!Loop)
    return Loop.reason();
  One.Planned.Loop = std::move(*Loop);
  for (const Tile &Filled : One.Planned.Loop.Tiles) {
    One.AsStages.push_back(stageTile(*One.In, Plan.Source, One.Planned.Loop, Filled));
    One.AsRegisters.push_back(fetchTile(*One.In, Plan.Source, One.Planned.Loop, Filled));
  }
  SmallVector<StagedTile *> Candidates;
  for (OrReason<StagedTile> &Each : One.AsStages)
    if (Each)
      Candidates.push_back(&*Each);
  const std::vector<WideCopy> Wide = widen(Plan, One, Candidates);
  for (OrReason<StagedTile> &Each : One.AsStages)
    if (const std::optional<Reason> Why = Each && !One.WantsBulk ? findNarrowCopy(*Each, Wide) : std::nullopt)
      Each = *Why;
  return std::nullopt;
}

bool splitsLoads(const StagedTile &Tile) {
  return llvm::any_of(Tile.Copies, [](const CopySite &Site) { return Site.Lane; });
}

/// Gives each tile the best way of loading that every instance allows.
std::optional<Reason> chooseLoaders(MutableArrayRef<Instance> All, const Knobs &Site, bool MayStage) {
  const StringRef Wanted = Site.setting("staging").value_or("mixed");
  std::optional<Reason> FirstWhy;
  for (Instance &One : All) {
    One.Planned.Staged.clear();
    One.Planned.InRegisters.clear();
  }
  for (size_t Index = 0; Index < All.front().AsStages.size(); ++Index) {
    const auto *Unstaged = llvm::find_if(All, [&](const Instance &One) { return !One.AsStages[Index]; });
    const auto *Unfetched = llvm::find_if(All, [&](const Instance &One) { return !One.AsRegisters[Index]; });
    const bool Stages = MayStage && Unstaged == All.end(), Registers = Unfetched == All.end();
    const bool PrefersRegisters =
        Stages && (Wanted == "mixed" ? splitsLoads(*All.front().AsStages[Index]) : Wanted == "registers");
    for (Instance &One : All) {
      One.HasChoice |= Stages && Registers;
      if (Stages && !(Registers && PrefersRegisters))
        One.Planned.Staged.push_back(*One.AsStages[Index]);
      else if (Registers)
        One.Planned.InRegisters.push_back(*One.AsRegisters[Index]);
    }
    if (Stages || Registers || FirstWhy)
      continue;
    FirstWhy = Unstaged != All.end()
                   ? Unstaged->AsStages[Index].reason()
                   : Reason{"more stages would pass the 48 KB limit on static shared memory; use smaller tiles"};
    FirstWhy->Text += "; nor can the tile go through registers: " + Unfetched->AsRegisters[Index].reason().Text;
  }
  const Schedule &First = All.front().Planned;
  return First.Staged.empty() && First.InRegisters.empty() ? FirstWhy : std::nullopt;
}

bool costsBlocks(const Instance &One, unsigned Arch) {
  return residentBlocks(Arch, One.demand()) < residentBlocks(Arch, One.In->Demand);
}

std::optional<Reason> chooseSchedule(const PlanOptions &Options, const Knobs &Site, MutableArrayRef<Instance> All) {
  const auto SetStages = [&](unsigned Stages) {
    for (Instance &One : All)
      One.Planned.Stages = Stages;
    return llvm::all_of(All, [](const Instance &One) { return One.demand().SharedBytes <= SharedMemoryLimit; });
  };
  if (llvm::any_of(All, [&](const Instance &One) { return One.AsStages.size() != All.front().AsStages.size(); }))
    return Reason{"its instantiations and callers fill different tiles"};
  if (std::optional<Reason> Why = chooseLoaders(All, Site, true))
    return Why;
  // Registers hold one tile, which ties a loader that fills them to two stages of one tile.
  const bool AllStaged = All.front().Planned.InRegisters.empty();
  const std::optional<unsigned> Stages = Site.number("stages") ? Site.number("stages") : Options.Stages;
  const unsigned Tiles = AllStaged ? Site.number("tiles").value_or(1) : 1;
  for (Instance &One : All)
    One.Planned.TilesPerStage = Tiles;
  if (AllStaged && (Stages > 2 || Tiles > 1)) {
    if (SetStages(Stages.value_or(2)))
      return std::nullopt;
    return Reason{llvm::formatv("{0} stages{1} would pass the 48 KB limit on static shared memory", Stages.value_or(2),
                                Tiles > 1 ? " of " + std::to_string(Tiles) + " tiles" : "")};
  }
  const unsigned Machine = Options.Machine.value_or(Options.Arch);
  const auto WantsThree = [&](const Instance &One) {
    const unsigned Warps = residentBlocks(Machine, One.In->Demand) * llvm::divideCeil(One.In->Demand.Threads, 32);
    return Warps <= FewWarps && !costsBlocks(One, Machine);
  };
  if (!Stages && AllStaged && SetStages(3) && llvm::all_of(All, WantsThree))
    return std::nullopt;
  return SetStages(2) ? std::nullopt : chooseLoaders(All, Site, false);
}

std::optional<Reason> legal(const Planning &Plan, Instance &One) {
  Schedule &Planned = One.Planned;
  if (Plan.Options.Arch >= FirstClusterArch) {
    OrReason<SmallVector<BulkCopy, 2>> Bulk = matchBulkLoader(*One.In, Plan.Source, Planned);
    One.CanBulk = bool(Bulk);
    if (One.WantsBulk && !Bulk)
      return Bulk.reason();
    if (One.WantsBulk)
      Planned.Bulk = std::move(*Bulk);
  }
  Planned.Wide = widen(Plan, One, llvm::to_vector(llvm::make_pointer_range(Planned.Staged)));
  for (StagedTile &Each : Planned.Staged) {
    if (std::optional<Reason> Why = One.WantsBulk ? std::nullopt : findNarrowCopy(Each, Planned.Wide))
      return Why;
    const auto NeedsIt = [&](const WideCopy &Copy) { return Copy.Needs.Tiles.contains(Each.Variable); };
    if ((One.WantsBulk || llvm::any_of(Planned.Wide, NeedsIt)) && isUnaligned(*Each.Variable))
      Each.MissingAlign = std::max(Each.MissingAlign, WideBytes);
  }
  SmallVector<const Node *> Stores, Declarations;
  SmallVector<Fetch> Fetches;
  for (const StagedTile &Each : Planned.Staged) {
    llvm::append_range(Stores, Each.Filled->Stores);
    Declarations.push_back(Each.Declaration);
  }
  for (const RegisterTile &Each : Planned.InRegisters)
    for (const Fetch &Load : Each.Fetches)
      if (llvm::none_of(Fetches, [&](const Fetch &Known) { return Known.Load == Load.Load; }))
        Fetches.push_back(Load);
  OrReason<Fission> Parts = sliceForLoader(One.In->Model, Planned.Loop, *One.Fill, Fetches, Stores, Declarations);
  if (!Parts)
    return Parts.reason();
  Planned.Parts = std::move(*Parts);
  Planned.Barriers = planBarriers(One.In->Model, Planned);
  if (Planned.TilesPerStage > 1 && Planned.Barriers.Unshared)
    return Planned.Barriers.Unshared;
  return checkWrites(One.In->Model, One.Loop->span(), Planned.Parts.Reads, One.Assumption);
}

/// A pipeline pays when there is a next tile and it costs no resident block.
std::optional<Reason> worth(Instance &One, unsigned Arch) {
  if (std::optional<Reason> Why = checkRepeats(One.In->Values, *One.Loop))
    return Why;
  if (costsBlocks(One, Arch))
    return Reason{llvm::formatv("the stages would cut the resident blocks on sm_{0} from about {1} to {2}", Arch,
                                residentBlocks(Arch, One.In->Demand), residentBlocks(Arch, One.demand()))};
  if (llvm::any_of(One.Planned.Staged, splitsLoads))
    return Reason{"one wide load would become several narrow copies, which is slower"};
  return std::nullopt;
}

std::string summarise(const Schedule &Planned) {
  if (Planned.Staged.empty())
    return "tile loop can load the next tile into registers while it computes";
  if (!Planned.Bulk.empty())
    return llvm::formatv("tile loop can become a {0}-stage pipeline of bulk copies", Planned.Stages);
  return llvm::formatv("tile loop can become a {0}-stage cp.async pipeline{1}{2}{3}", Planned.Stages,
                       Planned.Wide.empty() ? "" : " of 16-byte copies",
                       Planned.Parts.Fetches.empty() ? "" : " with some tiles through registers",
                       Planned.TilesPerStage > 1 ? " with " + std::to_string(Planned.TilesPerStage) + " tiles a stage"
                                                 : "");
}

/// Takes the settings that cannot make a loop illegal, and lists the knobs that matter.
std::vector<Knob> turnKnobs(Knobs Site, Instance &One) {
  Schedule &Planned = One.Planned;
  const bool AllStaged = Planned.InRegisters.empty();
  if (One.HasChoice)
    Site.offer("staging", AllStaged ? "async" : Planned.Staged.empty() ? "registers" : "mixed");
  if (One.CanBulk)
    Site.offer("loader", One.WantsBulk ? "bulk" : "cp.async");
  if (AllStaged)
    Site.offer("stages", llvm::Twine(Planned.Stages));
  if (AllStaged && !Planned.Barriers.Unshared && !One.WantsBulk)
    Site.offer("tiles", llvm::Twine(Planned.TilesPerStage));
  const StringRef Unroll = Site.setting("unroll").value_or("source");
  const bool HasPragma = Planned.Loop.Whole->Statement != Planned.Loop.Whole->Source;
  Planned.UnrollsTiles = !HasPragma && (Unroll == "tiles" || Unroll == "both" || Planned.TilesPerStage > 1);
  Planned.UnrollsCompute = Unroll == "compute" || Unroll == "both";
  Site.offer("unroll", Unroll);
  if (!One.WantsBulk)
    Planned.Hints = chooseHints(Site, Planned.copies(), Planned.Wide);
  return Site.Offered;
}

Grounds groundsOf(const SourceText &Source, const Instance &One) {
  const Schedule &Planned = One.Planned;
  Grounds Proofs = {.Window = One.Loop->span(),
                    .Changed = {One.Loop},
                    .ReachesBack = !Planned.Bulk.empty(),
                    .OrdersAll = Planned.Barriers.Removed != nullptr,
                    .CopiesBytes = true};
  for (const StagedTile &Each : Planned.Staged) {
    Proofs.Changed.append(Each.Filled->Stores);
    Proofs.Reshaped.push_back(Each.Filled->Memory);
  }
  for (const Fetch &Each : Planned.Parts.Fetches)
    Proofs.Changed.push_back(Each.Load);
  Proofs.Holds = [&Source, In = One.In, Own = std::make_shared<Schedule>(Planned)](Arithmetic &Values) {
    for (StagedTile Each : Own->Staged) {
      const auto Needs = [&](const WideCopy &Copy) {
        return Copy.Needs.Tiles.contains(Each.Variable) && !Copy.testsStagesOf(*Each.Variable);
      };
      Each.Align = std::max(Each.Align, llvm::any_of(Own->Wide, Needs) ? WideBytes : 1);
      if (!holdsFor(Values, *In, Source, Own->Loop, Each))
        return false;
    }
    for (const RegisterTile &Each : Own->InRegisters)
      for (const Fetch &Load : Each.Fetches)
        if (!llvm::all_of(Each.Dimensions.at(Load.Load),
                          [&](const FetchDimension &Loop) { return fitsRegisters(Values, Loop); }))
          return false;
    return llvm::all_of(Own->Wide, [&](const WideCopy &Copy) { return holdsUntested(Values, Copy); }) &&
           llvm::all_of(Own->Bulk, [&](const BulkCopy &Copy) { return holdsFor(Values, Source, Copy); });
  };
  return Proofs;
}

Proposal propose(Planning &Plan, const Knobs &Site, Instance &One) {
  Proposal Answer = {.In = One.In, .Host = One.Loop->In, .Where = One.Loop->location()};
  const std::optional<Reason> Illegal = legal(Plan, One);
  Answer.Knobs = turnKnobs(Site, One);
  if (!Answer.take(Illegal ? *Illegal : rewriteLoop(Plan.Unit, Plan.Source, One.In->Model, One.Planned)))
    return Answer;
  const std::optional<Reason> Futile = worth(One, Plan.Options.Machine.value_or(Plan.Options.Arch));
  Answer.judge(groundsOf(Plan.Source, One), One.Assumption, Futile, Plan.Options);
  Answer.Summary = summarise(One.Planned);
  Answer.AddedShared = One.demand().SharedBytes - One.In->Demand.SharedBytes;
  Answer.Takes = {One.Loop};
  for (const StagedTile &Each : One.Planned.Staged)
    llvm::append_range(Answer.Takes, Each.Filled->Stores);
  for (const RegisterTile &Each : One.Planned.InRegisters)
    llvm::append_range(Answer.Takes, Each.Filled->Stores);
  return Answer;
}

/// Copies stay narrow unless all instances widen them in the same way.
SmallVector<Proposal, 1> proposeAll(Planning &Plan, ArrayRef<Occurrence> Found, bool MayWiden = true) {
  const Knobs Site = Plan.knobsAt(Found.front().At->location());
  const bool WantsBulk = Site.setting("loader") == "bulk" && Plan.Options.Arch >= FirstClusterArch;
  MayWiden = MayWiden && mayWiden(Site) && !WantsBulk;
  std::vector<Instance> All;
  for (const Occurrence &Each : Found)
    All.push_back({.In = Each.In,
                   .Loop = Each.At,
                   .Fill = Each.match<const Node *>(),
                   .MayWiden = MayWiden,
                   .WantsBulk = WantsBulk});
  std::optional<Reason> Why;
  for (Instance &One : All)
    Why = Why ? Why : match(Plan, One);
  Why = Why ? Why : chooseSchedule(Plan.Options, Site, All);
  SmallVector<Proposal, 1> Answers;
  for (Instance &One : All)
    Answers.push_back(Why ? Proposal{.In = One.In, .Host = One.Loop->In, .Where = One.Loop->location(), .Why = *Why}
                          : propose(Plan, Site, One));
  const bool Widened = llvm::any_of(All, [](const Instance &One) { return One.Widened; });
  return Widened && !agree(Answers) ? proposeAll(Plan, Found, false) : Answers;
}

void find(Planning &Plan, Kernel &In) {
  findFillingLoops(Plan, In, {"no loop with a barrier loads it from global memory"}, "fill not pipelined");
}

} // namespace

SmallVector<CopySite> Schedule::copies() const {
  SmallVector<CopySite> All;
  for (const StagedTile &Each : Staged)
    All.append(Each.Copies);
  return All;
}

Rule pipelineRule() {
  return {.Name = "memlift-pipeline",
          .LeftAlone = "tile loop not pipelined",
          .FirstArch = FirstAsyncArch,
          .Instruction = "cp.async",
          .Knobs = {{"staging", {"mixed", "async", "registers"}},
                    {"loader", {"cp.async", "bulk"}},
                    {"stages", {"2", "3", "4", "5", "6", "7", "8"}},
                    {"tiles", {"1", "2", "4"}},
                    {"width", {"16", "element"}},
                    {"unroll", {"source", "tiles", "compute", "both"}},
                    {"cache", {"cg", "ca"}},
                    {"l2", {"0", "128", "256"}}},
          .Find = find,
          .Propose = [](Planning &Plan, ArrayRef<Occurrence> Site) { Plan.settle(proposeAll(Plan, Site)); }};
}

} // namespace memlift
