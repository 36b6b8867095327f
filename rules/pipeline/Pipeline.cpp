// memlift-pipeline: in a loop that fills shared memory, waits at a barrier and computes, the loads of later tiles
// overlap the compute of this one.
#include "rules/edit/OverlapTest.h"
#include "rules/pipeline/Room.h"
#include "rules/tiles/CopyHints.h"
#include "rules/tiles/Halos.h"
#include "rules/tiles/Lookahead.h"
#include "rules/tiles/Moves.h"
#include "rules/tiles/WideText.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

struct Widening {
  std::vector<WideCopy> Wide;
  std::optional<Reason> NoHalos;
};

/// What no knob changes about one instantiation or call of a loop.
struct Matched {
  Kernel *In = nullptr;
  const Node *Loop = nullptr, *Fill = nullptr;
  TileLoop Tiles;
  std::optional<VotedExit> Vote;
  SmallVector<OrReason<StagedTile>, 2> AsStages; ///< Both by tile.
  SmallVector<OrReason<RegisterTile>, 2> AsRegisters;
  /// By the stores that widen was given, and whether it took halos.
  std::map<std::pair<SmallVector<const Node *>, bool>, Widening> Widened;
};

/// The same, with a way of loading each tile.
struct Instance {
  Matched *Of = nullptr;
  Schedule Planned;
  SmallVector<OrReason<StagedTile>, 2> AsStages; ///< Those whose copies are wide enough.
  std::optional<Reason> Illegal, Assumption;
  Change Fixed; ///< What it does whatever the other knobs are.
  std::vector<unsigned> Rolled;
  bool CanBulk = false;
};

/// What the knobs `staging`, `loader`, `width` and `halo` make of a site. The other knobs need no new analysis.
struct Form {
  StringRef Staging;
  bool WantsBulk = false, MayWiden = false, WidensHalos = false;
  bool HasChoice = false;          ///< Whether some tile can be loaded in either way.
  std::optional<Reason> LacksRoom; ///< For two stages, so that the tiles go through registers.
  std::vector<Instance> All;
};

uint64_t addedShared(const Form &Way, const Instance &One) {
  const Schedule &Planned = One.Planned;
  const uint64_t Before = One.Of->In->Demand.SharedBytes;
  uint64_t After = Before;
  for (const StagedTile &Each : Planned.Staged)
    After += Each.Bytes * (Planned.Stages * Planned.TilesPerStage - 1) +
             (Each.MissingAlign && After % Each.MissingAlign ? Each.MissingAlign : 0);
  After += bytesAddedByHalos(Planned.Wide) * Planned.Stages * Planned.TilesPerStage;
  return After - Before + (Way.WantsBulk ? WideBytes * Planned.Stages : 0);
}

/// All instances keep their stages in the same kind of memory.
std::optional<Reason> findRoom(const Planning &Plan, const Form &Way, Instance &One) {
  const bool AllFit = llvm::all_of(
      Way.All, [&](const Instance &Each) { return Each.Illegal || fitsStatic(*Each.Of->In, addedShared(Way, Each)); });
  return findRoom(Plan, *One.Of->In, addedShared(Way, One), AllFit, One.Planned);
}

/// Widens what it can of the copies into these tiles.
Widening widen(const Planning &Plan, const Form &Way, Matched &One, ArrayRef<StagedTile *> Tiles) {
  if (!Way.MayWiden)
    return {};
  SmallVector<CopySite> Copies, InWholePieces;
  for (const StagedTile *Each : Tiles) {
    Copies.append(Each->Copies);
    if (Each->Bytes % WideBytes == 0)
      InWholePieces.append(Each->Copies);
  }
  const auto [Known, IsNew] = One.Widened.try_emplace(
      {llvm::map_to_vector(Copies, [](const CopySite &Site) { return Site.Store; }), Way.WidensHalos});
  if (IsNew) {
    Widening &Found = Known->second;
    Found.Wide = planWideCopies(*One.In, Plan.Source, InWholePieces, /*InStages=*/true);
    std::vector<WideCopy> Unused = Way.WidensHalos ? std::vector<WideCopy>() : Found.Wide;
    Found.NoHalos = addHaloLoops(*One.In, Plan.Source, Copies, Way.WidensHalos ? Found.Wide : Unused);
  }
  return Known->second;
}

std::optional<Reason> findNarrowCopy(const StagedTile &Tile, ArrayRef<WideCopy> Wide) {
  for (const CopySite &Site : Tile.Copies)
    if (staysTooNarrow(Site, Wide))
      return Reason{describeNarrowCopy(Site).Text, Site.Store->location(), "in this store"};
  return std::nullopt;
}

std::optional<Reason> match(const Planning &Plan, Matched &One) {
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
  One.Tiles = std::move(*Loop);
  // It may tell another block that the tile has been read, while a copy is still in flight.
  for (const Node &Step : Model.nodes(One.Tiles.Phase))
    if (Step.Atomic && Step.isMemoryAccess() && !Step.onlyTouches(Space::Shared))
      return Reason{"no load may move across an atomic operation among the fills", Step.location(), "it is here"};
  const OrReason<std::optional<VotedExit>> Vote = takeVotedExit(*One.In, Plan.Source, One.Tiles);
  if (!Vote)
    return Vote.reason();
  One.Vote = *Vote;
  for (const Tile &Filled : One.Tiles.Tiles) {
    One.AsStages.push_back(stageAnyTile(Plan, *One.In, One.Tiles, Filled));
    One.AsRegisters.push_back(fetchTile(*One.In, Plan.Source, One.Tiles, Filled));
  }
  return std::nullopt;
}

Instance instanceOf(const Planning &Plan, const Form &Way, Matched &Found) {
  Instance One = {.Of = &Found, .Planned = {.Loop = Found.Tiles, .Vote = Found.Vote}, .AsStages = Found.AsStages};
  SmallVector<StagedTile *> Candidates;
  for (OrReason<StagedTile> &Each : One.AsStages)
    if (Each)
      Candidates.push_back(&*Each);
  const std::vector<WideCopy> Wide = widen(Plan, Way, Found, Candidates).Wide;
  for (OrReason<StagedTile> &Each : One.AsStages)
    if (const std::optional<Reason> Why = Each && !Way.WantsBulk ? findNarrowCopy(*Each, Wide) : std::nullopt)
      Each = *Why;
  return One;
}

bool splitsLoads(const StagedTile &Tile) {
  return llvm::any_of(Tile.Copies, [](const CopySite &Site) { return Site.Lane; });
}

/// Gives each tile a way of loading that every instance allows. Copy loops are cut only if no tile has another way.
std::optional<Reason> chooseLoaders(Form &Way, bool MayCut = false) {
  std::vector<Instance> &All = Way.All;
  std::optional<Reason> FirstWhy;
  for (Instance &One : All) {
    One.Planned.Staged.clear();
    One.Planned.InRegisters.clear();
  }
  for (size_t Index = 0; Index < All.front().AsStages.size(); ++Index) {
    const auto Unstaged = llvm::find_if(All, [&](const Instance &One) { return !One.AsStages[Index]; });
    const auto Unfetched = llvm::find_if(All, [&](const Instance &One) { return !One.Of->AsRegisters[Index]; });
    const auto IsCut = [&](const Instance &One) { return One.Of->AsRegisters[Index]->isCut(); };
    const bool Stages = !Way.LacksRoom && Unstaged == All.end();
    const bool Registers = Unfetched == All.end() && (MayCut || llvm::none_of(All, IsCut));
    const bool PrefersRegisters =
        Stages && (Way.Staging == "mixed" ? splitsLoads(*All.front().AsStages[Index]) : Way.Staging == "registers");
    Way.HasChoice |= Stages && Registers;
    for (Instance &One : All) {
      if (Stages && !(Registers && PrefersRegisters))
        One.Planned.Staged.push_back(*One.AsStages[Index]);
      else if (Registers)
        One.Planned.InRegisters.push_back(*One.Of->AsRegisters[Index]);
    }
    if (Stages || Unfetched == All.end() || FirstWhy)
      continue;
    FirstWhy = Unstaged != All.end()
                   ? Unstaged->AsStages[Index].reason()
                   : Reason{"more stages " + Way.LacksRoom->Text, Way.LacksRoom->Where, Way.LacksRoom->Detail};
    FirstWhy->Text += "; nor can the tile go through registers: " + Unfetched->Of->AsRegisters[Index].reason().Text;
  }
  const Schedule &First = All.front().Planned;
  if (!First.Staged.empty() || !First.InRegisters.empty())
    return std::nullopt;
  return MayCut ? FirstWhy : chooseLoaders(Way, true);
}

/// Whether an index that the loader loads for itself can also go into a tile's register. A copy may take its variable
/// for a reference, and a wide one may run its statement for another thread.
bool canFillInPassing(const Schedule &Planned, const Fetch &Index) {
  return Planned.Wide.empty() && Index.Calls.empty() && Index.Load->enclosingLoop() == Planned.Loop.Whole &&
         Index.Expression.Written->getType()->isIntegerType() &&
         llvm::none_of(Planned.copies(), [&](const CopySite &Site) {
           return Site.Statement == Index.Statement ||
                  llvm::any_of(Site.Loads, [&](const Node *Load) { return Index.Statement->contains(*Load); });
         });
}

std::optional<Reason> legal(const Planning &Plan, const Form &Way, Instance &One) {
  Schedule &Planned = One.Planned;
  Kernel &In = *One.Of->In;
  if (std::optional<Reason> Why = checkCuts(Planned))
    return Why;
  if (Plan.Options.Arch >= FirstClusterArch) {
    OrReason<SmallVector<BulkCopy, 2>> Bulk = matchBulkLoader(In, Plan.Source, Planned);
    One.CanBulk = bool(Bulk);
    if (Way.WantsBulk && !Bulk)
      return Bulk.reason();
    if (Way.WantsBulk)
      Planned.Bulk = std::move(*Bulk);
  }
  const Widening Widened = widen(Plan, Way, *One.Of, llvm::to_vector(llvm::make_pointer_range(Planned.Staged)));
  Planned.Wide = Widened.Wide;
  for (StagedTile &Each : Planned.Staged) {
    if (std::optional<Reason> Why = Way.WantsBulk ? std::nullopt : findNarrowCopy(Each, Planned.Wide))
      return Why;
    const auto NeedsIt = [&](const WideCopy &Copy) { return Copy.Needs.Tiles.contains(Each.Variable); };
    if ((Way.WantsBulk || llvm::any_of(Planned.Wide, NeedsIt)) && isUnaligned(*Each.Variable))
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
  for (Fetch &Each : Fetches)
    Each.LoaderUses = canFillInPassing(Planned, Each);
  OrReason<Fission> Parts = sliceForLoader(In.Model, Planned.Loop, *One.Of->Fill, Fetches, Stores, Declarations);
  if (!Parts)
    return Parts.reason();
  Planned.Parts = std::move(*Parts);
  Planned.Barriers = planBarriers(In.Model, Planned);
  if (!Way.WantsBulk) {
    Planned.Indices = matchEarlyIndices(In, Plan.Source, Planned);
    Planned.CopyLoops = findUnrollable(In, Plan.Source, Planned.copies(), Planned.Wide, *Planned.Loop.Whole);
    Planned.NoHalos = Widened.NoHalos;
  }
  if (Planned.Vote)
    Planned.Indices = Reason{"a vote decides whether there is a next tile"};
  if (Planned.hasDynamicTile())
    Planned.Indices = Reason{"its launch may have room for only one stage"};
  return keepApart(In, Planned, One.Assumption);
}

void describe(const SourceText &Source, Instance &One) {
  const KernelModel &Model = One.Of->In->Model;
  const Schedule &Planned = One.Planned;
  for (const BulkCopy &Each : Planned.Bulk)
    addBulkCopy(One.Fixed, *Each.Site.Store, *Each.Site.Loads.front(), Each.Moved);
  for (const RegisterTile &Each : Planned.InRegisters) {
    addFetches(One.Fixed, Model, Planned.Loop, *Each.Filled, Planned.Parts.Fetches, MovedCopy::Registers);
    One.Fixed.AddedRegisters += Each.Registers;
    One.Fixed.Unproven |= llvm::any_of(Each.dimensions(), std::mem_fn(&FetchDimension::MayGoOn));
  }
  addHaloLayouts(One.Fixed, Model, Planned.Wide);
  if (Planned.Barriers.Removed)
    addDroppedBarrier(One.Fixed, Model, *Planned.Barriers.Removed);
  for (const Node *Loop : findRolledLoops(Model, Source, Planned))
    One.Rolled.push_back(Loop->Index);
}

void load(const Planning &Plan, MutableArrayRef<Matched> Found, Form &Way) {
  for (Matched &Each : Found)
    Way.All.push_back(instanceOf(Plan, Way, Each));
  std::optional<Reason> Why = chooseLoaders(Way);
  for (Instance &One : Way.All)
    if (!Why && !Way.LacksRoom)
      Way.LacksRoom = findRoom(Plan, Way, One);
  if (Way.LacksRoom)
    Why = chooseLoaders(Way);
  for (Instance &One : Way.All)
    if (One.Illegal = Why ? Why : legal(Plan, Way, One); !One.Illegal)
      describe(Plan.Source, One);
  agreeOnTrips(llvm::map_to_vector(Way.All, [](Instance &One) { return &One.Planned.CopyLoops; }));
}

std::string summarise(const Schedule &Planned) {
  if (Planned.waitsForVote())
    return "tile loop can start the next tile before its vote, in the threads that know that it goes on";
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

/// Takes the settings that are not the form's, and offers the knobs that matter.
std::optional<Reason> turnKnobs(const Planning &Plan, Knobs &Site, Form &Way, Instance &One) {
  Schedule &Planned = One.Planned;
  // Registers hold one tile, which ties a loader that fills them to two stages of one tile.
  // So does a vote, before which no later tile may be read.
  const bool AllStaged = Planned.InRegisters.empty(), MayBeDeep = AllStaged && !Planned.Vote;
  const unsigned Stages = Site.number("stages").value_or(2), Tiles = Site.number("tiles").value_or(1);
  for (Instance &Each : Way.All) {
    Each.Planned.Stages = MayBeDeep ? Stages : 2;
    Each.Planned.TilesPerStage = MayBeDeep ? Tiles : 1;
  }
  if (std::optional<Reason> Why = Way.LacksRoom && (Stages > 2 || Tiles > 1) ? Way.LacksRoom
                                  : One.Illegal                              ? std::nullopt
                                                                             : findRoom(Plan, Way, One)) {
    Why->Text = llvm::formatv("{0} stages{1} {2}", Stages, Tiles > 1 ? " of " + std::to_string(Tiles) + " tiles" : "",
                              Why->Text);
    return Why;
  }
  if (One.Illegal)
    return One.Illegal;
  if (Planned.TilesPerStage > 1 && Way.WantsBulk)
    return matchBulkLoader(*One.Of->In, Plan.Source, Planned).reason();
  if (Planned.TilesPerStage > 1 && Planned.Barriers.Unshared)
    return Planned.Barriers.Unshared;

  // Given back as a setting, the value has to load each tile in the same way.
  if (const bool IsPure = (AllStaged || Planned.Staged.empty()) && !Way.LacksRoom; Way.HasChoice)
    Site.offer("staging", !IsPure ? Way.Staging : AllStaged ? "async" : "registers");
  if (Planned.TilesPerStage == 1 && llvm::all_of(Way.All, std::mem_fn(&Instance::CanBulk)))
    Site.offer("loader", Way.WantsBulk ? "bulk" : "cp.async");
  if (MayBeDeep)
    Site.offer("stages", llvm::Twine(Planned.Stages));
  if (MayBeDeep && !Planned.Barriers.Unshared && !Way.WantsBulk)
    Site.offer("tiles", llvm::Twine(Planned.TilesPerStage));
  const std::string Unroll = Site.setting("unroll").value_or("source").str();
  const bool HasPragma = Planned.Loop.Whole->Statement != Planned.Loop.Whole->Source;
  Planned.UnrollsTiles = !HasPragma && (Unroll == "tiles" || Unroll == "both" || Planned.TilesPerStage > 1);
  Planned.UnrollsCompute = Unroll == "compute" || Unroll == "both";
  Site.offer("unroll", Unroll);
  chooseForms(Site, Planned);
  if (!Way.WantsBulk)
    Planned.Hints = chooseHints(Site, Planned.copies(), Planned.Wide);
  return std::nullopt;
}

Change changeOf(const Knobs &Site, const Form &Way, const Instance &One) {
  const Schedule &Planned = One.Planned;
  Change Makes = One.Fixed;
  if (!Way.WantsBulk)
    addAsyncCopies(Makes, Site, Planned.copies(), Planned.Wide);
  Makes.Loops = {{One.Of->Loop->Index, Planned.Stages, Planned.TilesPerStage, Planned.UnrollsTiles,
                  Planned.UnrollsCompute ? One.Rolled : std::vector<unsigned>()}};
  Makes.AddedShared = addedShared(Way, One);
  Makes.MovesTiles = Planned.Host && !Planned.hasDynamicTile();
  Makes.DynamicStages = Planned.hasDynamicTile() ? Planned.Stages : 1;
  for (const StridedLoop &Each : Planned.Unrolled)
    Makes.Loops.front().Unrolled.push_back(Each.Loop->Index);
  if (Planned.ReadsIndicesEarly) {
    // They go into no store.
    MovedCopy &Indices = Makes.Copies.emplace_back(MovedCopy{.By = MovedCopy::Registers});
    for (const Fetch &Each : Planned.Indices->Reader.Fetches)
      Indices.Loads.push_back(Each.Load->Index);
    Makes.AddedRegisters += Planned.Indices->Held.Registers;
  }
  // The slowest warp still waits for its loads, so no overlap is claimed.
  if (Planned.waitsForVote()) {
    Makes.Loops.clear();
    std::erase_if(Makes.Copies, [](const MovedCopy &Each) { return Each.By == MovedCopy::Registers; });
    Makes.Unproven = true;
  }
  return Makes;
}

Grounds groundsOf(const SourceText &Source, const Instance &One) {
  const Schedule &Planned = One.Planned;
  Grounds Proofs = {.Window = One.Of->Loop->span(),
                    .Changed = {One.Of->Loop},
                    .ReachesBack = !Planned.Bulk.empty(),
                    .OrdersAll = Planned.Barriers.Removed != nullptr,
                    .CopiesBytes = true};
  for (const StagedTile &Each : Planned.Staged) {
    Proofs.Changed.append(Each.Filled->Stores);
    Proofs.Reshaped.push_back(Each.Filled->Memory);
  }
  for (const Fetch &Each : Planned.Parts.Fetches) {
    Proofs.Changed.push_back(Each.Load);
    for (const Node &Read : One.Of->In->Model.nodes(Each.Expression.Nodes))
      if (&Read != Each.Load && Read.In != Each.Expression.In && Read.isMemoryAccess())
        Proofs.Changed.push_back(&Read);
  }
  SmallVector<RegisterTile, 2> Held = Planned.InRegisters;
  if (Planned.ReadsIndicesEarly)
    for (const Fetch &Each : Held.emplace_back(Planned.Indices->Held).Fetches)
      Proofs.Changed.push_back(Each.Load);
  describeOtherText(Source, One.Of->In->Model, Planned, Proofs);
  Proofs.Holds = [&Source, Held, In = One.Of->In, Own = std::make_shared<Schedule>(Planned)](Arithmetic &Values) {
    for (StagedTile Each : Own->Staged) {
      const auto Needs = [&](const WideCopy &Copy) {
        return Copy.Needs.Tiles.contains(Each.Variable) && !Copy.testsStagesOf(*Each.Variable);
      };
      Each.Align = std::max(Each.Align, llvm::any_of(Own->Wide, Needs) ? WideBytes : 1);
      if (!holdsFor(Values, *In, Source, Own->Loop, Each))
        return false;
    }
    for (const RegisterTile &Each : Held)
      for (const Fetch &Load : Each.Fetches)
        if (!llvm::all_of(Each.Dimensions.at(Load.Load),
                          [&](const FetchDimension &Loop) { return fitsRegisters(Values, Loop); }))
          return false;
    return llvm::all_of(Own->Wide, [&](const WideCopy &Copy) { return holdsUntested(Values, Copy); }) &&
           llvm::all_of(Own->Bulk, [&](const BulkCopy &Copy) { return holdsFor(Values, Source, Copy); });
  };
  return Proofs;
}

/// Why a tile that goes through registers has no stages, where the launch is what stands in the way.
std::string explainRegisters(const Form &Way, const Instance &One) {
  if (Way.LacksRoom)
    return "; its stages " + Way.LacksRoom->Text;
  for (const auto &[Filled, Staged] : llvm::zip(One.Of->Tiles.Tiles, One.AsStages))
    if (Filled.Memory->Dynamic && !Staged)
      return "; " + Staged.reason().Text;
  return "";
}

void write(Planning &Plan, const Form &Way, Instance &One, Proposal &Answer) {
  Kernel &In = *One.Of->In;
  const Node &Loop = *One.Of->Loop;
  One.Planned.Barriers = planBarriers(In.Model, One.Planned);
  if (!Answer.take(rewriteLoop(Plan.Unit, Plan.Source, In.Model, One.Planned)))
    return;
  Answer.RestsOn = groundsOf(Plan.Source, One);
  Answer.Assumption = One.Assumption;
  if (One.Assumption && Plan.Options.Unsafe)
    declareRestrict(Plan.Source, In.Model, Loop, One.Planned.Clashes, *Answer.Edits);
  Answer.Futile = checkRepeats(In.Values, Loop);
  Answer.Summary = summarise(One.Planned) + One.Planned.Said;
  if (One.Planned.Host)
    Answer.Summary += ", in dynamic shared memory that its launches give";
  if (One.Planned.Tested)
    Answer.Summary += ", where a test finds its loads and stores apart";
  if (!One.Planned.InRegisters.empty())
    Answer.Summary += explainRegisters(Way, One);
  Answer.Contested = Loop.span();
  Answer.Takes = {&Loop};
  for (const StagedTile &Each : One.Planned.Staged)
    llvm::append_range(Answer.Takes, Each.Filled->Stores);
  for (const RegisterTile &Each : One.Planned.InRegisters)
    llvm::append_range(Answer.Takes, Each.Filled->Stores);
}

/// The variants of one site.
class Variants {
public:
  Variants(Planning &Plan, MutableArrayRef<Matched> Found) : Plan(Plan), Found(Found) {}

  std::vector<Proposal> operator()(const Knobs &Asked, Detail Wanted) {
    Form &Way = formFor(Asked);
    std::vector<Proposal> Answers;
    for (Instance &One : Way.All) {
      const Node &Loop = *One.Of->Loop;
      Proposal &Answer = Answers.emplace_back(Proposal{.In = One.Of->In, .Host = Loop.In, .Where = Loop.location()});
      Knobs Site = Asked;
      if (const std::optional<Reason> Why = turnKnobs(Plan, Site, Way, One)) {
        if (Wanted == Detail::Sketch)
          return {};
        Answer.Why = *Why;
        continue;
      }
      Answer.Makes = changeOf(Site, Way, One);
      Answer.Knobs = std::move(Site.Offered);
      if (Wanted == Detail::Text)
        write(Plan, Way, One, Answer);
    }
    return Answers;
  }

private:
  Form &formFor(const Knobs &Asked) {
    const bool WantsBulk = Asked.setting("loader") == "bulk" && Plan.Options.Arch >= FirstClusterArch;
    const auto [Known, IsNew] = Forms.try_emplace({Asked.setting("staging").value_or("mixed").str(), WantsBulk,
                                                   mayWiden(Asked) && !WantsBulk, widensHalos(Asked)});
    Form &Way = Known->second;
    std::tie(Way.Staging, Way.WantsBulk, Way.MayWiden, Way.WidensHalos) = Known->first;
    if (IsNew)
      load(Plan, Found, Way);
    return Way;
  }

  Planning &Plan;
  MutableArrayRef<Matched> Found;
  std::map<std::tuple<std::string, bool, bool, bool>, Form> Forms;
};

void propose(Planning &Plan, ArrayRef<Occurrence> Site) {
  std::vector<Matched> Found;
  for (const Occurrence &Each : Site)
    Found.push_back({.In = Each.In, .Loop = Each.At, .Fill = Each.match<const Node *>()});
  std::optional<Reason> Why;
  for (Matched &One : Found)
    Why = Why ? Why : match(Plan, One);
  if (!Why && !llvm::all_equal(llvm::map_range(Found, [](const Matched &One) { return One.AsStages.size(); })))
    Why = Reason{"its instantiations and callers fill different tiles"};
  const SourceLocation Where = Site.front().At->location();
  if (Why)
    return Plan.settle(llvm::map_to_vector<1>(
        Site, [&](const Occurrence &Each) { return Proposal{.In = Each.In, .Where = Where, .Why = *Why}; }));

  Knobs Given = Plan.knobsAt(Where);
  if (Plan.Options.Stages && !Given.setting("stages"))
    Given = Given.with({{"stages", std::to_string(*Plan.Options.Stages)}});
  Variants Propose(Plan, Found);
  std::vector<Proposal> Plainest = Plan.write(Given, Propose);
  // Copies stay narrow unless all instances widen them in the same way.
  const auto Widens = [](const Matched &One) {
    return llvm::any_of(One.Widened, [](const auto &Tried) { return !Tried.second.Wide.empty(); });
  };
  if (!agree(Plainest) && llvm::any_of(Found, Widens)) {
    Given = Given.with({{"width", "element"}});
    Plainest = Plan.write(Given, Propose);
  }
  static const KnobGroup Searched[] = {{{"staging"}, {"loader"}, {"stages", {"2", "3", "4"}}, {"tiles"}},
                                       {{"unroll"}},
                                       {{"width"}},
                                       {{"cache"}},
                                       {{"l2"}}};
  Plan.choose(Given, Searched, Plainest, Propose);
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
                    {"halo", {"narrow", "wide"}},
                    {"copies", {"source", "unrolled"}},
                    {"indices", {"source", "early"}},
                    {"unroll", {"source", "tiles", "compute", "both"}},
                    {"cache", {"cg", "ca"}},
                    {"l2", {"0", "128", "256"}}},
          .Find = find,
          .Propose = propose};
}

} // namespace memlift
