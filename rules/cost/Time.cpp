// A block that has a multiprocessor to itself takes its round trips to memory, plus its compute. With neighbours, it
// takes that or the time that all of them need of the busiest unit, whichever is more. All times are in cycles.
#include "rules/cost/Time.h"

#include "rules/cost/Banks.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <array>
#include <cmath>

namespace memlift {
namespace {

constexpr double WarpLanes = 32, SpecialLanes = 16, SectorBytes = 32, LineBytes = 128;
/// What stays in L1 from one block to the next, beside the shared memory of a kernel with tiles.
constexpr double L1Bytes = 64 * 1024;
/// A barrier of a cluster, and a store to a neighbour, go through the network between multiprocessors.
constexpr double ClusterBarrierCycles = 200;
constexpr unsigned Depths = 3;

/// A maximum with a rounded corner: things that take about as long do not overlap perfectly.
double join(std::initializer_list<double> Times, double Norm) {
  const double Most = std::max(Times);
  double Sum = 0;
  for (const double Each : Times)
    Sum += Each == Most ? 1 : Each > 0 ? std::pow(Each / Most, Norm) : 0;
  return Most > 0 ? Most * std::pow(Sum, 1 / Norm) : 0;
}

/// What a body, or the whole block, asks of each unit.
struct Demands {
  InstructionMix Work;
  double Passes = 0; ///< Cycles of L1 and shared memory, which are one unit.
  double Bulk = 0;   ///< Cycles of the bulk copy engine.
};

/// Loads that a warp starts together and then waits for.
struct Batch {
  double Loads = 0, Crowding = 0; ///< The slowest warp's plain ones, and how far they push each other out.
  double Latency = 0, Lines = 0;
  double Fresh = 0; ///< The share of the rounds after a tile's first that do not find their sector in L1.
  bool HasAsync = false;
};

struct BodyCost : Demands {
  double Trips = 0; ///< If not 0, what is left of the original's, as a share.
  std::array<Batch, Depths> Batches;
  double PortBytes = 0; ///< Those that it waits for.
  double Copying = 0;   ///< Those of its instructions that are for global memory.
  double SerialCopying = 0;
  double Stalls = 0;
  bool ReadsShared = false, HasBarrier = false, Fills = false, IsGuarded = false, MayAlias = false, IsStraight = false;
  const LoopAhead *Ahead = nullptr;
  Batch AheadBatch;
  double AheadBytes = 0;
};

/// Where the bytes of a global access come from.
struct Route {
  double Latency = 0, PortBytes = 0, L2Bytes = 0, DramBytes = 0, Lodging = 0;
};

struct Span {
  double Fill = 0, Rest = 0;
};

class Clock {
public:
  Clock(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known);
  Timing run();

private:
  bool contains(const Body &Outer, unsigned Node) const { return Outer.Node <= Node && Node < Outer.End; }
  /// The innermost body round the node that passes the test, or the kernel's.
  template <class Test> size_t innermost(unsigned Node, Test Passes) const;
  bool fallBack(MovedCopy &Copy) const;
  double splitShare(const MovedCopy &Moved) const;
  const MovedCopy *moverOf(const MemoryUse &Use, bool Prefetch = false) const;
  std::pair<double, double> instructionsAndPasses(const MemoryUse &Use) const;
  Route routeOf(const MemoryUse &Use, const MovedCopy *Moved, const MovedCopy *Prefetched) const;
  void addShared(const MemoryUse &Use, const MovedCopy *Moved);
  void addGlobal(const MemoryUse &Use, const MovedCopy *Moved);
  void addCopying(const MemoryUse &Use, double Each, double Share = 1, double SerialShare = 1);
  void addAsync(const MemoryUse &Use, const MovedCopy &Moved);
  void addBulk(const MemoryUse &Use, const MovedCopy &Moved);
  void addBarriersAndLoops();
  double busy(const Demands &Asked) const;
  double runsOf(size_t Index) const;
  double latencyOf(const Batch &Loads, double Rounds) const;
  double tailOf(const Batch &Loads, double Tiles) const;
  Span aloneIn(size_t Index) const;
  Span alone(size_t &Index) const;

  const Workload &Work;
  const Change &Made;
  const Machine &On;
  const FittedConstants &Fit;
  const Compiled &Known;
  double Warps, Resident, BlocksEach, Cache, Registers;
  llvm::SmallVector<MovedCopy, 4> Copies;
  llvm::SmallVector<BodyCost, 8> Costs;
  double L2Bytes = 0, DramBytes = 0;
  double Lodging = 0; ///< The bytes of L1 that wait for data, times how long they do.
};

Clock::Clock(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known)
    : Work(Work), Made(Made), On(On), Fit(On.Fit), Known(Known), Warps(std::ceil(Work.Demand.Threads / WarpLanes)),
      BlocksEach(std::ceil(Work.Blocks / On.Multiprocessors)), Costs(Work.Bodies.size()) {
  BlockDemand Block = Work.Demand;
  Block.SharedBytes = Known.SharedBytes.value_or(Block.SharedBytes + Made.AddedShared) + Work.DynamicShared;
  Block.Registers = Known.Registers.value_or(Block.Registers + Made.AddedRegisters);
  Resident = std::max(residentBlocks(On.Arch, Block), 1U);
  Registers = Block.Registers;
  Cache = double(cacheBeside(On.Arch, uint64_t(Resident) * (Block.SharedBytes + 1024)));
  for (MovedCopy Each : Made.Copies)
    if (fallBack(Each))
      Copies.push_back(std::move(Each));
}

template <class Test> size_t Clock::innermost(unsigned Node, Test Passes) const {
  size_t Index = Costs.size() - 1;
  while (Index && !(contains(Work.Bodies[Index], Node) && Passes(Costs[Index])))
    --Index;
  return Index;
}

/// Makes of the copy what memlift.cuh does where the GPU or the addresses forbid it. Returns false for a plain one.
bool Clock::fallBack(MovedCopy &Copy) const {
  const auto Source = llvm::find_if(Work.Uses, [&](const MemoryUse &Use) {
    return !Use.IsShared && (Use.Node == Copy.Store || llvm::is_contained(Copy.Loads, Use.Node));
  });
  if (Source == Work.Uses.end() || Copy.By == MovedCopy::Registers || Copy.By == MovedCopy::Prefetch)
    return true;
  const auto IsRagged = [&](unsigned Parameter) {
    return Parameter < Work.Arguments.size() && Work.Arguments[Parameter] % (WideBytes / Source->ElementBytes);
  };
  if (!Source->Global.IsAligned || llvm::any_of(Copy.Tested, IsRagged) || (Copy.By == MovedCopy::Bulk && On.Arch < FirstClusterArch))
    Copy = {.Store = Copy.Store, .Loads = Copy.Loads, .Bytes = Source->Bytes, .SkipsL1 = Source->Bytes == WideBytes};
  return Copy.By == MovedCopy::Bulk || (On.Arch >= FirstAsyncArch && Copy.Bytes >= 4 && !Source->Writes);
}

const MovedCopy *Clock::moverOf(const MemoryUse &Use, bool Prefetch) const {
  const auto Found = llvm::find_if(Copies, [&](const MovedCopy &Each) {
    return (Each.By == MovedCopy::Prefetch) == Prefetch &&
           (Use.Writes ? Each.Store == Use.Node : llvm::is_contained(Each.Loads, Use.Node));
  });
  return Found == Copies.end() ? nullptr : &*Found;
}

/// Rows that lose their alignment are read in narrower pieces.
std::pair<double, double> Clock::instructionsAndPasses(const MemoryUse &Use) const {
  for (const Relayout &Layout : Made.Layouts) {
    if (!Layout.RowBytes || !llvm::is_contained(Layout.Accesses, Use.Node))
      continue;
    const unsigned Both = Use.Bytes | Layout.PaddingBytes, Bytes = std::max(Both & -Both, Use.ElementBytes);
    llvm::SmallVector<int32_t, 64> Offsets(llvm::ArrayRef(Use.Offsets));
    for (int32_t &Each : Offsets)
      Each += Each < 0 ? 0 : int32_t(Each / Layout.RowBytes * Layout.PaddingBytes);
    const double Instructions = Use.Instructions * Use.Bytes / Bytes;
    return {Instructions, Instructions * wavefrontsOf(Offsets, Bytes)};
  }
  return {Use.Instructions, Use.Instructions * Use.Wavefronts};
}

void Clock::addShared(const MemoryUse &Use, const MovedCopy *Moved) {
  BodyCost &Cost = Costs[Use.InBody];
  auto [Instructions, Passes] = instructionsAndPasses(Use);
  if (Moved && Moved->By == MovedCopy::Bulk)
    return;
  if (Moved && Moved->By == MovedCopy::Async) {
    const bool Widens = Moved->Bytes > Use.Bytes;
    const double Least = Use.Instructions * Use.Bytes * WarpLanes / LineBytes;
    Cost.Passes += (Widens ? Least : Passes) * (Moved->Bytes < WideBytes ? Fit.NarrowAsyncCycles
                                                : Moved->SkipsL1         ? Fit.WideAsyncCycles
                                                                         : Fit.CachedAsyncCycles);
    Cost.Work.Issued += Fit.SharedIndexing * Use.Indexing * (Widens ? double(Use.Bytes) / Moved->Bytes : 1);
    return;
  }
  const double More = Use.Writes ? 1 : Known.SharedReads;
  Cost.Work.Issued += Instructions * More + Fit.SharedIndexing * Use.Indexing;
  Cost.Passes += Fit.WavefrontCycles * std::max(Passes, Instructions * More);
  Cost.ReadsShared |= !Use.Writes;
}

double Clock::splitShare(const MovedCopy &Moved) const {
  const auto Store = llvm::find_if(Work.Uses, [&](const MemoryUse &Use) { return Use.Node == Moved.Store; });
  double Split = 0, All = 0;
  for (size_t Lane = 0; Store != Work.Uses.end() && Lane < Store->Offsets.size(); ++Lane)
    if (const int32_t Offset = Store->Offsets[Lane]; Offset >= 0) {
      Split += (Offset - Lane * Store->Bytes) % size_t(SectorBytes) != 0;
      ++All;
    }
  return All > 0 ? std::min(Split / All, 0.5) : 0;
}

Route Clock::routeOf(const MemoryUse &Use, const MovedCopy *Moved, const MovedCopy *Prefetched) const {
  const GlobalTraffic &Asked = Use.Global;
  const bool Bypasses = Moved && (Moved->SkipsL1 || Moved->By == MovedCopy::Bulk), UsesL1 = !Bypasses && !Use.Writes;
  const double Waves = std::max(BlocksEach / Resident, 1.0);
  double PastL1 = UsesL1 ? 1 / Asked.BlockReuse : 1;
  // What all blocks read is still in L1 from the block before.
  if (UsesL1 && Asked.Footprint <= L1Bytes && Asked.Sharers > On.Multiprocessors)
    PastL1 /= std::min(Asked.Sharers / On.Multiprocessors, BlocksEach);
  const double Bytes = UsesL1 && Asked.Continues ? Asked.Bytes : std::max(Asked.Bytes, Asked.Sectors * SectorBytes);

  Route Found = {.PortBytes = Use.Instructions * Bytes * PastL1 * (Moved && Moved->SkipsL1 ? 1 + Fit.SplitSectors * splitShare(*Moved) : 1)};
  const double Lines = Use.Instructions * Asked.Lines * PastL1;
  Found.L2Bytes = (Found.PortBytes + Lines * (Bypasses ? Fit.BypassLineBytes : Fit.LineBytes)) *
                  (1 + (Use.Writes ? 0 : Fit.HotBytes / std::max(Asked.Footprint, LineBytes)));

  const double Hint = std::max(Moved ? Moved->L2Prefetch : 0, Prefetched ? Prefetched->Bytes : 0);
  const double Run = Asked.RunBytes > 0 && Asked.Continues ? std::max(Asked.RunBytes, Hint) : Asked.RunBytes;
  // Blocks that share their data are taken to read neighbouring runs, too.
  const double Scatter = Run > 0 && Asked.Sharers < 2 ? 1 + Fit.RunBytes / std::max(Run, SectorBytes) : 1;
  Found.DramBytes = Asked.Footprint / Work.Blocks * Scatter * (Use.Writes ? Fit.WriteCost : 1);

  // Blocks that run side by side wait for the same miss, unless they come to it by an index.
  double Misses = std::max(1 / Asked.Sharers, Asked.Depth ? 0 : Fit.SharedMisses / Waves) / Asked.BlockReuse;
  Misses = 1 - std::pow(1 - std::min(Misses, 1.0), Fit.MissTries);
  Misses *= Asked.Continues && Asked.RunBytes < SectorBytes && Asked.RunBytes > 0 ? Asked.RunBytes / SectorBytes : 1;
  Misses *= Run > Asked.RunBytes ? std::pow(Asked.RunBytes / Run, Fit.HintReach) : 1;
  Found.Latency = Fit.SharedLatency + Fit.L2Latency * PastL1 + Fit.DramLatency * Misses;
  Found.PortBytes += Use.Writes ? 0 : Fit.Burst * Fit.PortBytes * Found.DramBytes * std::min(Work.Blocks, On.Multiprocessors) / (On.DramGigabytes * 1000 / On.Megahertz);
  Found.Lodging = UsesL1 ? Lines * LineBytes * Found.Latency : 0;
  Found.L2Bytes *= Run > Asked.RunBytes ? 1 + Fit.HintWaste * Hint * Hint / 65536 : 1;
  return Found;
}

/// Each is for one of the use's instructions, of which the block and its slowest warp still run these shares.
void Clock::addCopying(const MemoryUse &Use, double Each, double Share, double SerialShare) {
  BodyCost &Cost = Costs[Use.InBody];
  const double All = Use.Instructions * Each + Fit.GlobalIndexing * Use.Indexing;
  Cost.Copying += All * Share;
  Cost.SerialCopying += All * SerialShare * Use.Serial / Use.Instructions;
}

void Clock::addAsync(const MemoryUse &Use, const MovedCopy &Moved) {
  BodyCost &Cost = Costs[Use.InBody];
  const Body &Loop = Work.Bodies[Use.InBody];
  const double Share = double(Use.Bytes) / std::max(Moved.Bytes, 4U), Pieces = std::max(Share, 1.0);
  const double Each = Pieces * Fit.AsyncInstructions + (Use.Global.Under != Guard::None) * Fit.AsyncGuardInstructions;
  Cost.Passes += Use.Instructions * std::max(Use.Global.Lines * Pieces * std::min(Share * 2, 1.0), Share) * Fit.AsyncLineCycles;
  if (Share >= 1)
    return addCopying(Use, Each);
  // Outside a loop of its own, the block's first threads copy for all.
  if (Cost.HasBarrier || !Use.InBody)
    return addCopying(Use, Each + Fit.GatherInstructions, std::max(Share, 1 / Warps));
  const double Trips = Loop.Trips / Loop.Entries;
  Cost.Trips = std::ceil(Trips * Share) / Trips;
  addCopying(Use, Each, Share, Cost.Trips);
}

void Clock::addBulk(const MemoryUse &Use, const MovedCopy &Moved) {
  BodyCost &Cost = Costs[Use.InBody];
  const Body &Loop = Work.Bodies[Use.InBody];
  const double Bytes = Use.Instructions * Use.Global.Bytes;
  const double Rows = Bytes / (Moved.Bytes ? Moved.Bytes : std::max(Use.Global.RunBytes, 4 * LineBytes));
  // A loop over one row ends at its first trip.
  const Body &Tile = Work.Bodies[innermost(Use.Node, [](const BodyCost &Each) { return Each.HasBarrier; })];
  if (&Loop != &Tile && (Loop.Entries > Tile.Trips || Rows <= Loop.Entries))
    Cost.Trips = Loop.Entries / Loop.Trips;
  const double Share = Cost.Trips > 0 ? Cost.Trips : 1;
  addCopying(Use, Fit.BulkInstructions, Share, Share);
  Cost.Passes += Bytes / LineBytes;
  Cost.Bulk += Rows * Fit.BulkRowCycles;
}

void Clock::addGlobal(const MemoryUse &Use, const MovedCopy *Moved) {
  BodyCost &Cost = Costs[Use.InBody];
  const GlobalTraffic &Asked = Use.Global;
  const MovedCopy *Prefetched = moverOf(Use, true);
  const Route Way = routeOf(Use, Moved, Prefetched);
  L2Bytes += Way.L2Bytes;
  DramBytes += Way.DramBytes;
  Lodging += Way.Lodging;
  const bool IsBulk = Moved && Moved->By == MovedCopy::Bulk, IsAsync = IsBulk || (Moved && Moved->By == MovedCopy::Async);
  const double Guarding = (Asked.Under != Guard::None) * Fit.GuardInstructions;
  Cost.Fills |= Moved || Prefetched;
  if (IsAsync) {
    IsBulk ? addBulk(Use, *Moved) : addAsync(Use, *Moved);
  } else {
    addCopying(Use, Fit.GlobalInstructions + Guarding);
    Cost.Passes += Use.Instructions * std::max(Asked.Lines, Asked.Bytes / LineBytes) * Fit.LineCycles;
  }
  if (Prefetched) {
    addCopying(Use, Fit.PrefetchInstructions + Guarding);
    Cost.Passes += Use.Instructions * (1 + Asked.Lines * Fit.LineCycles);
  }
  const double Bulk = IsBulk ? Fit.BulkLatency : 0;
  BodyCost &Tile = Costs[innermost(Use.Node, [](const BodyCost &Each) { return Each.HasBarrier; })];
  if (Use.Writes) {
    Cost.PortBytes += Way.PortBytes;
    Tile.Batches.back().HasAsync |= IsBulk;
    Tile.Batches.back().Latency = std::max(Tile.Batches.back().Latency, Bulk);
    return;
  }

  double Latency = Way.Latency + Bulk;
  const double Lines = Use.Instructions * Asked.Lines;
  // A value that is spilled has to be waited for at once.
  const bool IsHeld = Moved && Moved->By == MovedCopy::Registers;
  const bool IsIndexed = IsHeld && Asked.Under == Guard::Branch && Use.InBody && !Cost.HasBarrier;
  const bool Spills = IsIndexed || (IsHeld && Known.SpilledBytes > 0);
  Cost.IsStraight |= IsHeld && !IsIndexed;
  if (IsHeld)
    addCopying(Use, Fit.HoldInstructions + Guarding + IsIndexed * Fit.SelectInstructions * Work.Bodies[Use.InBody].Trips / Work.Bodies[Use.InBody].Entries);
  if (BodyCost &Loop = Costs[innermost(Use.Node, [](const BodyCost &Each) { return Each.Ahead; })];
      (Moved || Prefetched) && Loop.Ahead && !Spills) {
    Loop.AheadBatch.Latency = std::max(Loop.AheadBatch.Latency, Latency);
    Loop.AheadBatch.Lines += Lines;
    if (!Prefetched) {
      Loop.AheadBytes += Way.PortBytes;
      return;
    }
    Latency = std::min(Latency, Fit.SharedLatency + Fit.L2Latency + Bulk);
  }
  Batch &Joined = (IsAsync ? Tile : Cost).Batches[std::min(Asked.Depth, Depths - 1)];
  Joined.Latency = std::max(Joined.Latency, Latency);
  Joined.Lines += Lines;
  Joined.HasAsync |= IsAsync;
  Joined.Fresh = IsAsync ? 1 : Joined.Fresh;
  Cost.PortBytes += Way.PortBytes;
  if (IsAsync)
    return;
  Joined.Loads += Use.Serial;
  Cost.IsGuarded |= Asked.Under != Guard::None;
  Cost.MayAlias |= !Asked.IsRestricted;
  Joined.Fresh = std::max(Joined.Fresh, std::min(Asked.Bytes / SectorBytes * Fit.Fresh, 1.0));
  Joined.Crowding += Use.Serial * std::pow(32.0 / std::max(Registers, 32.0), Fit.RoomPower) * std::pow(std::max(Use.Bytes, 4U) / 4.0, Fit.WidthPower) / (Asked.Depth && Asked.Under != Guard::None ? Fit.DependentLoadsInFlight : Asked.Under == Guard::Branch ? Fit.GuardedLoadsInFlight
                                   : Asked.Under == Guard::Choice ? Fit.ChosenLoadsInFlight
                                                                  : Fit.LoadsInFlight);
}

void Clock::addBarriersAndLoops() {
  for (const LoopAhead &Ahead : Made.Loops)
    for (const auto [Loop, Cost] : llvm::zip(Work.Bodies, Costs))
      if (Loop.Node == Ahead.Loop) {
        Cost.Ahead = &Ahead;
        const double Each = Fit.StageInstructions / Ahead.TilesPerStage * (Ahead.UnrollsTiles ? Fit.UnrolledStage : 1);
        Cost.Copying += Loop.WarpTrips * Each;
        Cost.SerialCopying += Loop.Trips * Each;
      }
  for (const BarrierRuns &Barrier : Work.Barriers) {
    BodyCost &Cost = Costs[Barrier.InBody];
    Cost.HasBarrier = true;
    if (llvm::is_contained(Made.DroppedBarriers, Barrier.Node))
      continue;
    const double Times = Barrier.Times / (Cost.Ahead ? Cost.Ahead->TilesPerStage : 1);
    Cost.Stalls += Times * (Barrier.OfCluster ? ClusterBarrierCycles : Fit.BarrierCycles + Fit.BarrierWarp * Warps);
    Cost.Work.Issued += Times * Warps;
  }
}

double Clock::busy(const Demands &Asked) const {
  const InstructionMix &Mix = Asked.Work;
  return join({Mix.Issued * Fit.IssueCycles * WarpLanes / On.FloatLanes, Asked.Passes + Mix.Shuffles,
               std::max({Mix.Double * WarpLanes / On.DoubleLanes, Mix.Special * WarpLanes / SpecialLanes,
                         Mix.Tensor / On.TensorRate / Fit.TensorShare}),
               Asked.Bulk},
              Fit.UnitOverlap);
}

/// How often the slowest warp goes round the loop as it is compiled.
double Clock::runsOf(size_t Index) const {
  const Body &Loop = Work.Bodies[Index];
  const bool IsUnrolled =
      llvm::any_of(Made.Loops, [&](const LoopAhead &Each) { return llvm::is_contained(Each.Unrolled, Loop.Node); });
  const double Each = Loop.Trips / Loop.Entries * (Costs[Index].Trips > 0 ? Costs[Index].Trips : 1);
  const double Whole = std::floor(Each / Loop.Unroll), Odd = Each - Whole * Loop.Unroll;
  return Loop.Entries * (IsUnrolled ? 1 : Whole + (Odd > 1 ? 1 + (Odd - 1) * (Costs[Index].IsGuarded ? Fit.GuardedRemainder : Fit.RemainderShare) : Odd));
}

/// The block waits for the last of its lines.
double Clock::latencyOf(const Batch &Loads, double Rounds) const {
  return Loads.Latency * (Loads.Lines > Rounds ? 1 + Fit.TailLatency * std::log2(Loads.Lines / Rounds) : 1);
}

double Clock::tailOf(const Batch &Loads, double Tiles) const {
  return Loads.Latency * Fit.BlockTail * std::log2(std::max(Loads.Lines / Tiles, 1.0));
}

/// Without the loops in it.
Span Clock::aloneIn(size_t Index) const {
  const Body &Loop = Work.Bodies[Index];
  const BodyCost &Cost = Costs[Index];
  const double Runs = runsOf(Index);
  const double Tiles = Work.Bodies[innermost(Loop.Node, [](const BodyCost &Each) { return Each.HasBarrier; })].Trips;
  double Waits = Cost.SerialCopying * Fit.CopyCycles;
  for (const Batch &Each : Cost.Batches) {
    double Rounds = std::min(Runs, Each.HasAsync ? Runs : Each.Loads);
    Rounds += Each.Loads > Rounds ? Each.Crowding * (1 - Rounds / Each.Loads) : 0;
    if (Index && Cost.HasBarrier && !Cost.MayAlias && !Cost.Fills && Cost.Work.Issued / Loop.WarpTrips < 48 && (Index + 1 == Costs.size() || !contains(Loop, Work.Bodies[Index + 1].Node)))
      Rounds /= 2;
    const double Hits = std::max(Rounds - Tiles, 0.0) * (1 - Each.Fresh);
    Waits += Rounds > 0 ? std::min(Tiles, Rounds) * tailOf(Each, Tiles) + (Rounds - Hits) * latencyOf(Each, Rounds * Warps) + Hits * Fit.SharedLatency : 0;
  }
  const double Issued = (Cost.Work.Issued - Cost.Copying) * Loop.Trips / Loop.WarpTrips;
  const double Serial = std::max(Issued * Fit.WarpCycles, Loop.Chain * Fit.ArithmeticLatency) +
                        (Cost.ReadsShared ? Runs * Fit.SharedLatency : 0);
  const double Rest = Cost.PortBytes / Fit.PortBytes + Cost.Stalls + join({Serial, busy(Cost)}, Fit.SerialOverlap);
  return Cost.ReadsShared || Cost.HasBarrier ? Span{Waits * Cost.Fills, Rest + Waits * !Cost.Fills} : Span{Waits + Rest, 0};
}

/// With the loops in it, past which Index is moved.
Span Clock::alone(size_t &Index) const {
  const Body &Loop = Work.Bodies[Index];
  const BodyCost &Cost = Costs[Index];
  Span Time = aloneIn(Index++);
  while (Index < Costs.size() && contains(Loop, Work.Bodies[Index].Node)) {
    const Span Inner = alone(Index);
    Time = {Time.Fill + Inner.Fill, Time.Rest + Inner.Rest};
  }
  if (!Cost.Ahead)
    return Time;
  const double Tiles = Cost.Ahead->TilesPerStage, InFlight = (Cost.Ahead->Stages - 1) * Tiles;
  const double Transfer = Cost.AheadBytes / Loop.Trips / Fit.PortBytes;
  const double Stage = latencyOf(Cost.AheadBatch, Loop.WarpTrips / Tiles) + tailOf(Cost.AheadBatch, Loop.Trips / Tiles) + Transfer * Tiles;
  // The first stage overlaps nothing, and nor does the compute of the last.
  const double Later = std::max(Loop.Trips - Loop.Entries * Tiles, 0.0), Share = Later / Loop.Trips;
  // A stage is under way only once the block has started all its copies.
  const double Loads = Later * std::max((Stage + Time.Fill / Loop.Trips * Tiles) / InFlight, Transfer);
  const double Own = Time.Fill + Time.Rest;
  return {0, (Cost.AheadBytes > 0 ? Loop.Entries * Stage : 0) + Own * (1 - Share) +
                 join({Own * Share, Loads}, Fit.StageOverlap)};
}

Timing Clock::run() {
  addBarriersAndLoops();
  for (const MemoryUse &Use : Work.Uses)
    Use.IsShared ? addShared(Use, moverOf(Use)) : addGlobal(Use, moverOf(Use));
  Demands Total;
  for (const auto [Index, Loop, Cost] : llvm::enumerate(Work.Bodies, Costs)) {
    Cost.Work.add(Loop.Work, Cost.Trips > 0 ? Cost.Trips : 1);
    Cost.Work.Issued += Cost.Copying + (Cost.IsStraight && !Cost.HasBarrier ? 0 : runsOf(Index) * Fit.LoopInstructions + Loop.Entries * (Loop.Unroll > 1 ? Fit.UnrolledEntry : Fit.EntryInstructions)) * Loop.WarpTrips / Loop.Trips;
    // A spilled word is taken to be stored and loaded once for each tile.
    const double Spills = Cost.HasBarrier ? Loop.WarpTrips * Known.SpilledBytes / 2 : 0;
    Cost.Work.Issued += Spills;
    Cost.Passes += Spills;
    Total.Work.add(Cost.Work, 1);
    Total.Passes += Cost.Passes;
    Total.Bulk += Cost.Bulk;
  }
  size_t Root = 0;
  const Span Own = alone(Root);
  const double Alone = Fit.BlockCycles + Own.Fill + Own.Rest, Units = busy(Total);
  const double Active = std::min(Work.Blocks, On.Multiprocessors);
  const double L2 = L2Bytes * Active / (Fit.L2Bytes * On.Multiprocessors);
  const double Dram = DramBytes * Active / (On.DramGigabytes * 1000 / On.Megahertz * Fit.DramShare);
  const auto Wave = [&](double Blocks) {
    // A block's own use of the units is in its time alone.
    const double Others = Blocks * std::pow(1 - std::pow(Blocks, -Fit.BlockOverlap), 1 / Fit.BlockOverlap);
    return join({join({Alone, Others * Units}, Fit.BlockOverlap), Blocks * L2, Blocks * Dram, Blocks * Lodging * Fit.Lodging / Cache}, Fit.MemoryOverlap);
  };
  const double Whole = std::floor(BlocksEach / Resident), Rest = BlocksEach - Whole * Resident;
  const double Full = Whole > 0 ? Wave(Resident) : 0, Last = Rest > 0 ? Wave(Rest) : 0;
  // The blocks of a wave do not end together, so the last ones start early.
  const double Cycles = Whole * Full + (Whole > 0 ? std::lerp(Last, Full * Rest / Resident, Fit.Stagger) : Last);

  const double Issue = Total.Work.Issued * Fit.IssueCycles * WarpLanes / On.FloatLanes;
  const double Together = std::min(Resident, BlocksEach);
  const std::array Limits = {Alone / Together - Units, Dram, L2, Total.Passes, Issue, Units - (Issue + Total.Passes) / 2};
  return {.Microseconds = Fit.LaunchMicroseconds + Cycles / On.Megahertz,
          .Limit = Bound(std::ranges::max_element(Limits) - Limits.begin()),
          .Resident = unsigned(Resident),
          .Busy = Units * BlocksEach / Cycles};
}

} // namespace

Timing timeOf(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known) {
  return Clock(Work, Made, On, Known).run();
}

} // namespace memlift
