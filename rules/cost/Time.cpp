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
    Sum += Each > 0.05 * Most ? std::pow(Each / Most, Norm) : 0;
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
  double Latency = 0;
  bool HasAsync = false;
};

struct BodyCost : Demands {
  double Trips = 1; ///< As a share of the original's.
  std::array<Batch, Depths> Batches;
  double PortBytes = 0; ///< Those that it waits for.
  double Stalls = 0;
  bool ReadsShared = false, HasBarrier = false;
  const LoopAhead *Ahead = nullptr;
  double AheadLatency = 0, AheadBytes = 0;
  bool AheadInRegisters = false;
};

/// Where the bytes of a global access come from.
struct Route {
  double Latency = 0, PortBytes = 0, L2Bytes = 0, DramBytes = 0;
};

class Clock {
public:
  Clock(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known);
  Timing run();

private:
  bool contains(const Body &Outer, unsigned Node) const { return Outer.Node <= Node && Node < Outer.End; }
  /// The innermost body round the node that passes the test, or the kernel's.
  template <class Test> BodyCost &innermost(unsigned Node, Test Passes);
  const MovedCopy *moverOf(const MemoryUse &Use) const;
  std::pair<double, double> instructionsAndPasses(const MemoryUse &Use) const;
  Route routeOf(const MemoryUse &Use, const MovedCopy *Moved) const;
  void addShared(const MemoryUse &Use, const MovedCopy *Moved);
  void addGlobal(const MemoryUse &Use, const MovedCopy *Moved);
  void addCopyInstructions(const MemoryUse &Use, const MovedCopy &Moved);
  void addBarriersAndLoops();
  double busy(const Demands &Asked) const;
  double runsOf(const Body &Loop) const;
  double aloneIn(size_t Index) const;
  double alone(size_t &Index) const;

  const Workload &Work;
  const Change &Made;
  const Machine &On;
  const FittedConstants &Fit;
  const Compiled &Known;
  double Warps, Resident, BlocksEach;
  llvm::SmallVector<BodyCost, 8> Costs;
  double L2Bytes = 0, DramBytes = 0;
};

Clock::Clock(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known)
    : Work(Work), Made(Made), On(On), Fit(On.Fit), Known(Known), Warps(std::ceil(Work.Demand.Threads / WarpLanes)),
      BlocksEach(std::ceil(Work.Blocks / On.Multiprocessors)), Costs(Work.Bodies.size()) {
  BlockDemand Block = Work.Demand;
  Block.SharedBytes = Known.SharedBytes.value_or(Block.SharedBytes + Made.AddedShared) + Work.DynamicShared;
  Block.Registers = Known.Registers.value_or(Block.Registers + Made.AddedRegisters);
  Resident = std::max(residentBlocks(On.Arch, Block), 1U);
}

template <class Test> BodyCost &Clock::innermost(unsigned Node, Test Passes) {
  size_t Index = Costs.size() - 1;
  while (Index && !(contains(Work.Bodies[Index], Node) && Passes(Costs[Index])))
    --Index;
  return Costs[Index];
}

const MovedCopy *Clock::moverOf(const MemoryUse &Use) const {
  const auto Found = llvm::find_if(Made.Copies, [&](const MovedCopy &Each) {
    return Use.Writes ? Each.Store == Use.Node : llvm::is_contained(Each.Loads, Use.Node);
  });
  return Found == Made.Copies.end() ? nullptr : &*Found;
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
    Cost.Work.Issued += Fit.IndexInstructions * Use.Indexing * (Widens ? double(Use.Bytes) / Moved->Bytes : 1);
    return;
  }
  const double More = Use.Writes ? 1 : Known.SharedReads;
  Cost.Work.Issued += Instructions * More + Fit.IndexInstructions * Use.Indexing;
  Cost.Passes += Fit.WavefrontCycles * std::max(Passes, Instructions * More);
  Cost.ReadsShared |= !Use.Writes;
}

Route Clock::routeOf(const MemoryUse &Use, const MovedCopy *Moved) const {
  const GlobalTraffic &Asked = Use.Global;
  const bool Bypasses = Moved && (Moved->SkipsL1 || Moved->By == MovedCopy::Bulk), UsesL1 = !Bypasses && !Use.Writes;
  const double Waves = std::max(BlocksEach / Resident, 1.0);
  double PastL1 = UsesL1 ? 1 / Asked.BlockReuse : 1;
  // What all blocks read is still in L1 from the block before.
  if (UsesL1 && Asked.Footprint <= L1Bytes && Asked.Sharers > On.Multiprocessors)
    PastL1 /= std::min(Asked.Sharers / On.Multiprocessors, BlocksEach);
  const double Bytes = UsesL1 && Asked.Continues ? Asked.Bytes : std::max(Asked.Bytes, Asked.Sectors * SectorBytes);

  Route Found = {.PortBytes = Use.Instructions * Bytes * PastL1};
  const double Lines = Use.Instructions * Asked.Lines * PastL1;
  Found.L2Bytes = (Found.PortBytes + Lines * (Bypasses ? Fit.BypassLineBytes : Fit.LineBytes)) *
                  (1 + (Use.Writes ? 0 : Fit.HotBytes / std::max(Asked.Footprint, LineBytes)));

  const double Hint = !Moved ? 0 : Moved->By == MovedCopy::Prefetch ? Moved->Bytes : Moved->L2Prefetch;
  const double Run = Asked.RunBytes > 0 && Asked.Continues ? std::max(Asked.RunBytes, Hint) : Asked.RunBytes;
  // Blocks that share their data are taken to read neighbouring runs, too.
  const double Scatter = Run > 0 && Asked.Sharers < 2 ? 1 + Fit.RunBytes / std::max(Run, SectorBytes) : 1;
  Found.DramBytes = Asked.Footprint / Work.Blocks * Scatter * (Use.Writes ? Fit.WriteCost : 1);

  // Blocks that run side by side wait for the same miss.
  double Misses = std::max(1 / Asked.Sharers, 1 / Waves) / Asked.BlockReuse;
  Misses *= Run > 0 ? std::max(Asked.RunBytes / Run, 0.0) : 1;
  Misses *= Asked.Continues && Asked.RunBytes < SectorBytes && Asked.RunBytes > 0 ? Asked.RunBytes / SectorBytes : 1;
  Found.Latency = Fit.SharedLatency + Fit.L2Latency * PastL1 + Fit.DramLatency * std::min(Misses, 1.0);
  return Found;
}

void Clock::addCopyInstructions(const MemoryUse &Use, const MovedCopy &Moved) {
  BodyCost &Cost = Costs[Use.InBody];
  const double Indexing = Fit.IndexInstructions * Use.Indexing;
  if (Moved.By == MovedCopy::Async) {
    const double Share = double(Use.Bytes) / std::max(Moved.Bytes, 4U);
    Cost.Work.Issued += Use.Instructions * Share * Fit.AsyncInstructions + Indexing * std::min(Share, 1.0);
    Cost.Passes += Use.Instructions * std::max(Use.Global.Lines * std::min(Share, 1.0), Share) * Fit.LineCycles;
    if (!Cost.HasBarrier && Use.InBody)
      Cost.Trips = std::min(Cost.Trips, Share);
    return;
  }
  const double Bytes = Use.Instructions * Use.Global.Bytes;
  const double Rows = Bytes / (Moved.Bytes ? Moved.Bytes : std::max(Use.Global.RunBytes, 4 * LineBytes));
  Cost.Work.Issued += Use.Instructions * Fit.BulkInstructions + Indexing;
  Cost.Passes += Bytes / LineBytes;
  Cost.Bulk += Rows * Fit.BulkRowCycles;
}

void Clock::addGlobal(const MemoryUse &Use, const MovedCopy *Moved) {
  BodyCost &Cost = Costs[Use.InBody];
  const Route Way = routeOf(Use, Moved);
  L2Bytes += Way.L2Bytes;
  DramBytes += Way.DramBytes;
  const bool IsAsync = Moved && (Moved->By == MovedCopy::Async || Moved->By == MovedCopy::Bulk);
  const bool Prefetches = Moved && Moved->By == MovedCopy::Prefetch;
  if (IsAsync) {
    addCopyInstructions(Use, *Moved);
  } else {
    const double Indexing = Fit.IndexInstructions * Use.Indexing;
    Cost.Work.Issued += Use.Instructions * Fit.GlobalInstructions + Indexing;
    Cost.Work.Issued += Prefetches ? Use.Instructions * Fit.PrefetchInstructions + Indexing : 0;
    Cost.Passes += Use.Instructions * (std::max(Use.Global.Lines, Use.Global.Bytes / LineBytes) * Fit.LineCycles +
                                       (Prefetches ? 1 + Use.Global.Lines * Fit.LineCycles : 0));
  }
  const double Bulk = Moved && Moved->By == MovedCopy::Bulk ? Fit.BulkLatency : 0;
  BodyCost &Tile = innermost(Use.Node, [](const BodyCost &Each) { return Each.HasBarrier; });
  if (Use.Writes) {
    Cost.PortBytes += Way.PortBytes;
    Tile.Batches.back().HasAsync |= Bulk > 0;
    Tile.Batches.back().Latency = std::max(Tile.Batches.back().Latency, Bulk);
    return;
  }

  double Latency = Way.Latency + Bulk;
  if (BodyCost &Loop = innermost(Use.Node, [](const BodyCost &Each) { return Each.Ahead; }); Moved && Loop.Ahead) {
    Loop.AheadLatency = std::max(Loop.AheadLatency, Latency);
    Loop.AheadInRegisters |= Moved->By == MovedCopy::Registers;
    if (!Prefetches) {
      Loop.AheadBytes += Way.PortBytes;
      return;
    }
    Latency = std::min(Latency, Fit.SharedLatency + Fit.L2Latency);
  }
  Batch &Joined = (IsAsync ? Tile : Cost).Batches[std::min(Use.Global.Depth, Depths - 1)];
  Joined.Latency = std::max(Joined.Latency, Latency);
  Joined.HasAsync |= IsAsync;
  Joined.Loads += IsAsync ? 0 : Use.Serial;
  Joined.Crowding += IsAsync ? 0 : Use.Serial / (Use.Global.IsGuarded ? Fit.GuardedLoadsInFlight : Fit.LoadsInFlight);
  Cost.PortBytes += Way.PortBytes;
}

void Clock::addBarriersAndLoops() {
  for (const LoopAhead &Ahead : Made.Loops)
    for (const auto [Loop, Cost] : llvm::zip(Work.Bodies, Costs))
      if (Loop.Node == Ahead.Loop) {
        Cost.Ahead = &Ahead;
        Cost.Work.Issued += Loop.WarpTrips * Fit.StageInstructions;
      }
  for (const BarrierRuns &Barrier : Work.Barriers) {
    BodyCost &Cost = Costs[Barrier.InBody];
    Cost.HasBarrier = true;
    if (llvm::is_contained(Made.DroppedBarriers, Barrier.Node))
      continue;
    const double Times = Barrier.Times / (Cost.Ahead ? Cost.Ahead->TilesPerStage : 1);
    Cost.Stalls += Times * (Barrier.OfCluster ? ClusterBarrierCycles : Fit.BarrierCycles);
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
double Clock::runsOf(const Body &Loop) const {
  const bool IsUnrolled =
      llvm::any_of(Made.Loops, [&](const LoopAhead &Each) { return llvm::is_contained(Each.Unrolled, Loop.Node); });
  const double Each = Loop.Trips / Loop.Entries, Whole = std::floor(Each / Loop.Unroll), Odd = Each - Whole * Loop.Unroll;
  return Loop.Entries * (IsUnrolled ? 1 : Whole + (Odd > 1 ? 1 + (Odd - 1) * Fit.RemainderShare : Odd));
}

/// Without the loops in it.
double Clock::aloneIn(size_t Index) const {
  const Body &Loop = Work.Bodies[Index];
  const BodyCost &Cost = Costs[Index];
  const double Runs = runsOf(Loop);
  double Waits = Cost.PortBytes / Fit.PortBytes;
  for (const Batch &Each : Cost.Batches) {
    const double Rounds = std::min(Runs, Each.HasAsync ? Runs : Each.Loads);
    Waits += Each.Latency * (Rounds + (Each.Loads > Rounds ? Each.Crowding * (1 - Rounds / Each.Loads) : 0));
  }
  const double Serial = std::max(Cost.Work.Issued * Loop.Trips / Loop.WarpTrips * Fit.WarpCycles, Loop.Chain * Fit.ArithmeticLatency) +
                        (Cost.ReadsShared ? Runs * Fit.SharedLatency : 0);
  return Waits + Cost.Stalls + join({Serial, busy(Cost)}, Fit.UnitOverlap);
}

/// With the loops in it, past which Index is moved.
double Clock::alone(size_t &Index) const {
  const Body &Loop = Work.Bodies[Index];
  const BodyCost &Cost = Costs[Index];
  double Time = aloneIn(Index++);
  while (Index < Costs.size() && contains(Loop, Work.Bodies[Index].Node))
    Time += alone(Index);
  if (!Cost.Ahead)
    return Time;
  const double Tiles = Cost.Ahead->TilesPerStage, InFlight = (Cost.Ahead->Stages - 1) * Tiles;
  const double Transfer = Cost.AheadBytes / Loop.Trips / Fit.PortBytes, Stage = Cost.AheadLatency + Transfer * Tiles;
  // The first stage overlaps nothing, and nor does the compute of the last.
  const double Later = std::max(Loop.Trips - Loop.Entries * Tiles, 0.0), Share = Later / Loop.Trips;
  const double Loads = Later * std::max(Stage / InFlight, Transfer);
  return (Cost.AheadBytes > 0 ? Loop.Entries * Stage : 0) + Time * (1 - Share) + join({Time * Share, Loads}, Fit.StageOverlap);
}

Timing Clock::run() {
  addBarriersAndLoops();
  for (const MemoryUse &Use : Work.Uses)
    Use.IsShared ? addShared(Use, moverOf(Use)) : addGlobal(Use, moverOf(Use));
  Demands Total;
  for (const auto [Loop, Cost] : llvm::zip(Work.Bodies, Costs)) {
    Cost.Work.add(Loop.Work, Cost.Trips);
    Cost.Work.Issued += runsOf(Loop) * Loop.WarpTrips / Loop.Trips * Cost.Trips * Fit.LoopInstructions;
    // A spilled word is taken to be stored and loaded once for each tile.
    const double Spills = Cost.HasBarrier ? Loop.WarpTrips * Known.SpilledBytes / 2 : 0;
    Cost.Work.Issued += Spills;
    Cost.Passes += Spills;
    Total.Work.add(Cost.Work, 1);
    Total.Passes += Cost.Passes;
    Total.Bulk += Cost.Bulk;
  }
  size_t Root = 0;
  const double Alone = Fit.BlockCycles + alone(Root), Units = busy(Total);
  const double Active = std::min(Work.Blocks, On.Multiprocessors);
  const double L2 = L2Bytes * Active / (Fit.L2Bytes * On.Multiprocessors);
  const double Dram = DramBytes * Active / (On.DramGigabytes * 1000 / On.Megahertz * Fit.DramShare);
  const auto Wave = [&](double Blocks) {
    // A block's own use of the units is in its time alone.
    const double Others = Blocks * std::pow(1 - std::pow(Blocks, -Fit.BlockOverlap), 1 / Fit.BlockOverlap);
    return join({Alone, Others * Units, Blocks * L2, Blocks * Dram}, Fit.BlockOverlap);
  };
  const double Whole = std::floor(BlocksEach / Resident), Rest = BlocksEach - Whole * Resident;
  const double Cycles = (Whole > 0 ? Whole * Wave(Resident) : 0) + (Rest > 0 ? Wave(Rest) : 0);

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
