#include "rules/cost/Ledger.h"

#include "rules/cost/Banks.h"
#include "rules/cost/Streams.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace memlift {
namespace {

/// A barrier of a cluster goes through the network between multiprocessors.
constexpr double ClusterBarrierCycles = 200;
/// The least that cp.async moves.
constexpr unsigned NarrowBytes = 4;
/// What a row is taken to have at the least, if only a run can tell.
constexpr double UsualRowBytes = 512;

class Bookkeeper {
public:
  Bookkeeper(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known)
      : Work(Work), Made(Made), On(On), Fit(*On.Fit), Known(Known) {}
  Ledger run();

private:
  void place();
  void addBarriersAndLoops();
  void nest();
  void assignCopies();
  bool fallBack(MovedCopy &Copy) const;
  double splitsOf(const MovedCopy &Moved) const;
  Carrier carrierOf(const MemoryUse &Use) const;
  Swizzle swizzleOf(const MemoryUse &Use) const;
  std::pair<double, double> instructionsAndPasses(const MemoryUse &Use) const;
  void addShared(const MemoryUse &Use, const Carrier &By);
  void addCopying(const MemoryUse &Use, double Each, double Share = 1, double SerialShare = 1);
  void addAsync(const MemoryUse &Use, const MovedCopy &Moved);
  void addBulk(const MemoryUse &Use, const MovedCopy &Moved);
  bool isIndexed(const MemoryUse &Use) const;
  void addInstructions(const MemoryUse &Use, const Carrier &By);
  double loadsInFlight(const GlobalTraffic &Asked) const;
  void addWaits(const MemoryUse &Use, const Carrier &By, const Route &Way);
  void close(const Body &Loop, Account &Own);

  const Workload &Work;
  const Change &Made;
  const Machine &On;
  const FittedConstants &Fit;
  const Compiled &Known;
  llvm::SmallVector<MovedCopy, 4> Copies;                     ///< As they run at this launch on this GPU.
  llvm::SmallDenseMap<unsigned, const MemoryUse *, 16> UseAt; ///< By node, as is the next.
  llvm::SmallDenseMap<unsigned, Carrier, 16> Carriers;
  llvm::SmallVector<size_t, 8> RunsAhead; ///< For each body, the innermost round it that does, or the kernel's.
  Ledger Books;
};

void Bookkeeper::place() {
  BlockDemand Block = Work.Demand;
  Block.SharedBytes = Known.SharedBytes.value_or(Block.SharedBytes + Made.AddedShared);
  Block.SharedBytes += Work.DynamicShared * Made.DynamicStages;
  Block.Registers = Known.Registers.value_or(Block.Registers + registersAddedBy(Work, Made, Fit));
  const unsigned Resident = std::max(residentBlocks(On.Arch, Block), 1U);
  Books.Grid = {Work.Blocks, std::min(Work.Blocks, On.Multiprocessors), std::ceil(Work.Blocks / On.Multiprocessors),
                double(Resident)};
  Books.Cache = double(cacheBeside(On.Arch, Resident, Block.SharedBytes));
}

/// Finds for each body those round it that have a barrier, and copies that run ahead.
void Bookkeeper::nest() {
  llvm::SmallVector<size_t> Open = {0};
  RunsAhead.assign(Work.Bodies.size(), 0);
  for (size_t Index = 1; Index < Work.Bodies.size(); ++Index) {
    while (Open.back() && !Work.Bodies[Open.back()].contains(Work.Bodies[Index].Node))
      Open.pop_back();
    Account &Own = Books.Accounts[Index];
    Own.Tile = Own.HasBarrier ? Index : Books.Accounts[Open.back()].Tile;
    RunsAhead[Index] = Own.Ahead ? Index : RunsAhead[Open.back()];
    Open.push_back(Index);
  }
}

void Bookkeeper::addBarriersAndLoops() {
  for (const LoopAhead &Ahead : Made.Loops)
    for (const auto [Loop, Own] : llvm::zip(Work.Bodies, Books.Accounts)) {
      Own.IsStraight |= llvm::is_contained(Ahead.Unrolled, Loop.Node);
      if (Loop.Node != Ahead.Loop)
        continue;
      // In an unrolled loop, half of them work out a stage that is then a constant.
      const double Each = Fit.StageInstructions / Ahead.TilesPerStage / (1 + Ahead.UnrollsTiles);
      Own.Ahead = &Ahead;
      Own.Copying += Loop.WarpTrips * Each;
      Own.SerialCopying += Loop.Trips * Each;
    }
  for (const BarrierRuns &Barrier : Work.Barriers) {
    Account &Own = Books.Accounts[Barrier.InBody];
    Own.HasBarrier = true;
    if (llvm::is_contained(Made.DroppedBarriers, Barrier.Node)) {
      // The data that it stood for still has to come one way.
      Own.Stalls += Barrier.OfCluster * Barrier.Times * ClusterBarrierCycles / 2;
      continue;
    }
    const double Times = Barrier.Times / (Own.Ahead ? Own.Ahead->TilesPerStage : 1);
    Own.Stalls +=
        Times * (Barrier.OfCluster ? ClusterBarrierCycles : Fit.BarrierCycles + Fit.BarrierWarpCycles * Work.warps());
    Own.Work.Issued += Times * Work.warps();
  }
}

/// Makes of the copy what memlift.cuh does where the GPU or the launch forbids it. Returns false for a plain one.
bool Bookkeeper::fallBack(MovedCopy &Copy) const {
  const MemoryUse *Far = Copy.Loads.empty() ? nullptr : UseAt.lookup(Copy.Loads.front());
  if (!Far || Far->IsShared)
    Far = UseAt.lookup(Copy.Store);
  if (!Far || Far->IsShared || Copy.By == MovedCopy::Registers || Copy.By == MovedCopy::Prefetch)
    return true;
  const auto IsRagged = [&](unsigned Parameter) {
    return Parameter < Work.Arguments.size() && Work.Arguments[Parameter] % (WideBytes / Far->ElementBytes);
  };
  if (!Far->Global.IsAligned || llvm::any_of(Copy.Tested, IsRagged) ||
      (Copy.By == MovedCopy::Bulk && On.Arch < FirstClusterArch))
    Copy = {.Store = Copy.Store, .Loads = Copy.Loads, .Bytes = Far->Bytes, .SkipsL1 = Far->Bytes == WideBytes};
  return Copy.By == MovedCopy::Bulk || (On.Arch >= FirstAsyncArch && Copy.Bytes >= NarrowBytes && !Far->Writes);
}

/// A copy that passes L1 by asks twice for a sector whose halves go to two sectors of shared memory.
double Bookkeeper::splitsOf(const MovedCopy &Moved) const {
  const MemoryUse *Store = UseAt.lookup(Moved.Store);
  if (!Moved.SkipsL1 || !Store)
    return 0;
  double Split = 0, All = 0;
  for (const auto [Lane, Offset] : llvm::enumerate(Store->Offsets)) {
    Split += Offset >= 0 && (Offset - Lane * Store->Bytes) % SectorBytes;
    All += Offset >= 0;
  }
  return All > 0 ? std::min(Split / All, 0.5) : 0;
}

void Bookkeeper::assignCopies() {
  if (Made.Copies.empty())
    return;
  for (const MemoryUse &Use : Work.Uses)
    UseAt.try_emplace(Use.Node, &Use);
  for (MovedCopy Each : Made.Copies)
    if (fallBack(Each))
      Copies.push_back(std::move(Each));
  for (const MovedCopy &Each : llvm::reverse(Copies)) {
    const auto Role = Each.By == MovedCopy::Prefetch ? &Carrier::Prefetched : &Carrier::Moved;
    Carriers[Each.Store].*Role = &Each;
    for (const unsigned Load : Each.Loads)
      Carriers[Load].*Role = &Each;
  }
}

Carrier Bookkeeper::carrierOf(const MemoryUse &Use) const {
  Carrier By = Carriers.lookup(Use.Node);
  By.Splits = By.Moved && !Use.IsShared ? splitsOf(*By.Moved) : 0;
  return By;
}

Swizzle Bookkeeper::swizzleOf(const MemoryUse &Use) const {
  for (const Relayout &Layout : Made.Layouts)
    if (llvm::is_contained(Layout.Accesses, Use.Node))
      return Layout.Swizzled;
  return {};
}

/// Rows that lose their alignment are read in narrower pieces, and the compiler joins no swizzled accesses.
std::pair<double, double> Bookkeeper::instructionsAndPasses(const MemoryUse &Use) const {
  if (const Swizzle By = swizzleOf(Use); By.PieceBytes) {
    const double Instructions = Use.Instructions * Use.Bytes / Use.ElementBytes;
    return {Instructions, Instructions * wavefrontsOf(permuted(Use.Offsets, By), Use.ElementBytes)};
  }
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

void Bookkeeper::addShared(const MemoryUse &Use, const Carrier &By) {
  if (By.is(MovedCopy::Bulk))
    return;
  Account &Own = Books.Accounts[Use.InBody];
  const auto [Instructions, Passes] = instructionsAndPasses(Use);
  const double Indexing = Use.Indexing + Instructions * indexingOf(swizzleOf(Use));
  if (By.is(MovedCopy::Async)) {
    const double Share = std::min(double(Use.Bytes) / By.Moved->Bytes, 1.0);
    const double Each = By.Moved->Bytes < WideBytes ? Fit.NarrowAsyncCycles
                        : By.Moved->SkipsL1         ? Fit.WideAsyncCycles
                                                    : Fit.CachedAsyncCycles;
    Own.Passes += Each * (Share < 1 ? Use.Instructions * Use.Bytes * WarpLanes / LineBytes : Passes);
    Own.Work.Issued += Fit.SharedIndexing * Indexing * Share;
    return;
  }
  const double More = Use.Writes ? 1 : Known.SharedReads;
  Own.Work.Issued += Instructions * More + Fit.SharedIndexing * Indexing;
  Own.Passes += Fit.WavefrontCycles * std::max(Passes, Instructions * More);
  Own.ReadsShared |= !Use.Writes;
}

/// Each is for one of the use's instructions, of which the block and its slowest warp still run these shares.
void Bookkeeper::addCopying(const MemoryUse &Use, double Each, double Share, double SerialShare) {
  Account &Own = Books.Accounts[Use.InBody];
  const double All = Use.Instructions * Each + Fit.GlobalIndexing * Use.Indexing;
  Own.Copying += All * Share;
  Own.Copies += Use.Serial * SerialShare;
  Own.SerialCopying += All * SerialShare * Use.Serial / Use.Instructions;
}

void Bookkeeper::addAsync(const MemoryUse &Use, const MovedCopy &Moved) {
  Account &Own = Books.Accounts[Use.InBody];
  const double Share = double(Use.Bytes) / std::max(Moved.Bytes, NarrowBytes), Pieces = std::max(Share, 1.0);
  const double Each = Pieces * Fit.AsyncInstructions + (Use.Global.Under != Guard::None) * Fit.AsyncGuardInstructions;
  // Half of a narrow copy's lines are taken to be those of its neighbours.
  const double Lines = std::max(Use.Global.Lines * Pieces * std::min(Share * 2, 1.0), Share);
  Own.Passes += Use.Instructions * Lines * Fit.AsyncLineCycles;
  if (Share >= 1) {
    addCopying(Use, Each);
  } else if (Own.Tile == Use.InBody) {
    // Outside a loop of its own, the block's first threads copy for all. A long run of copies shares some of the work.
    const double Run = std::max(Use.Serial / Work.Bodies[Own.Tile].Trips, 1.0);
    addCopying(Use, Each + Fit.NeighbourInstructions / std::sqrt(Run), std::max(Share, 1 / Work.warps()));
  } else {
    const double Trips = Work.Bodies[Use.InBody].tripsEach();
    Own.Share = std::ceil(Trips * Share) / Trips;
    addCopying(Use, Each, Share, Own.Share);
  }
}

void Bookkeeper::addBulk(const MemoryUse &Use, const MovedCopy &Moved) {
  Account &Own = Books.Accounts[Use.InBody];
  const Body &Loop = Work.Bodies[Use.InBody];
  const double Bytes = Use.Instructions * Use.Global.Bytes;
  const double Rows = Bytes / (Moved.Bytes ? Moved.Bytes : std::max(Use.Global.RunBytes, UsualRowBytes));
  const bool IsOneRow = Loop.Entries > Work.Bodies[Own.Tile].Trips || Rows <= Loop.Entries ||
                        Use.Serial * Use.Global.Bytes == Loop.Entries * Moved.Bytes;
  // A loop over one row ends at its first trip.
  if (Own.Tile != Use.InBody && IsOneRow)
    Own.Share = 1 / Loop.tripsEach();
  const double Starts = std::min(Rows / Use.Instructions / Own.Share, 1.0);
  addCopying(Use,
             Fit.BulkInstructions + (Use.Global.Under != Guard::None) * Fit.AsyncGuardInstructions +
                 Starts * Fit.BulkStartInstructions,
             Own.Share, Own.Share);
  Own.Passes += Bytes / LineBytes;
  Own.Bulk += Rows * Fit.BulkRowCycles;
}

/// A copy loop with an `if` stays rolled, so the registers that it fills are chosen at run time.
bool Bookkeeper::isIndexed(const MemoryUse &Use) const {
  return Use.Global.Under == Guard::Branch && Books.Accounts[Use.InBody].Tile != Use.InBody;
}

void Bookkeeper::addInstructions(const MemoryUse &Use, const Carrier &By) {
  Account &Own = Books.Accounts[Use.InBody];
  const GlobalTraffic &Asked = Use.Global;
  const double Guarding = (Asked.Under != Guard::None) * Fit.GuardInstructions;
  Own.IsMoved |= By.Moved || By.Prefetched;
  if (By.is(MovedCopy::Bulk)) {
    addBulk(Use, *By.Moved);
  } else if (By.is(MovedCopy::Async)) {
    addAsync(Use, *By.Moved);
  } else {
    addCopying(Use, Fit.GlobalInstructions + Guarding);
    Own.Passes += Use.Instructions * (1 + std::max(Asked.Lines, Asked.Bytes / LineBytes) * Fit.LineCycles);
  }
  if (By.is(MovedCopy::Registers)) {
    // The loop is there twice: once to load, and once to store.
    addCopying(Use, 2 + Guarding + isIndexed(Use) * Fit.SelectInstructions * Work.Bodies[Use.InBody].tripsEach());
    Own.IsStraight |= Own.Tile != Use.InBody && !isIndexed(Use);
  }
  if (By.Prefetched) {
    addCopying(Use, Fit.PrefetchInstructions + Guarding);
    Own.Passes += Use.Instructions * (1 + Asked.Lines * Fit.LineCycles);
  }
}

double Bookkeeper::loadsInFlight(const GlobalTraffic &Asked) const {
  if (Asked.Depth && Asked.Under != Guard::None)
    return Fit.DependentLoadsInFlight;
  // The machine code's figure is not of the indices that a copy reads.
  if (Known.LoadsInFlight && Asked.Bytes >= SectorBytes)
    return *Known.LoadsInFlight;
  return Asked.Under == Guard::Branch ? Fit.GuardedLoadsInFlight : Fit.LoadsInFlight;
}

void Bookkeeper::addWaits(const MemoryUse &Use, const Carrier &By, const Route &Way) {
  Account &Own = Books.Accounts[Use.InBody], &Tile = Books.Accounts[Own.Tile];
  const GlobalTraffic &Asked = Use.Global;
  const bool IsBulk = By.is(MovedCopy::Bulk), IsAsync = IsBulk || By.is(MovedCopy::Async);
  const double Bulk = IsBulk ? Fit.BulkLatency : 0, Lines = Use.Instructions * Asked.Lines;
  double Latency = Use.Writes ? Bulk : Way.Latency + Bulk;
  // A value that is spilled, or put into a register that is chosen at run time, has to be waited for at once.
  const bool IsAwaited = Use.Writes || (By.is(MovedCopy::Registers) && (Known.SpilledBytes > 0 || isIndexed(Use)));
  if (Account &Loop = Books.Accounts[RunsAhead[Use.InBody]]; Loop.Ahead && (By.Moved || By.Prefetched) && !IsAwaited) {
    Loop.AheadBatch.Latency = std::max(Loop.AheadBatch.Latency, Latency);
    Loop.AheadBatch.Lines += Lines;
    if (!By.Prefetched) {
      Loop.AheadTransfer += Way.Transfer;
      return;
    }
    Latency = std::min(Latency, Fit.SharedLatency + Fit.L2Latency + Bulk);
  }
  Own.Transfer += Way.Transfer;
  if (Use.Writes && !IsBulk)
    return;
  const size_t Last = Own.Batches.size() - 1;
  Batch &Joined = (IsAsync ? Tile : Own).Batches[Use.Writes ? Last : std::min<size_t>(Asked.Depth, Last)];
  Joined.Latency = std::max(Joined.Latency, Latency);
  Joined.Lines += Use.Writes ? 0 : Lines;
  Joined.HasAsync |= IsAsync;
  Joined.Fresh = std::max(Joined.Fresh, IsAsync ? 1 : std::min(Asked.Bytes / SectorBytes, 1.0));
  if (IsAsync)
    return;
  Joined.Loads += Use.Serial;
  Joined.Crowding += Use.Serial / loadsInFlight(Asked);
  Own.IsGuarded |= Asked.Under != Guard::None;
  Own.MayAlias |= !Asked.IsRestricted;
}

void Bookkeeper::close(const Body &Loop, Account &Own) {
  const double Trips = Loop.tripsEach() * Own.Share, Whole = std::floor(Trips / Loop.Unroll);
  const double Odd = Trips - Whole * Loop.Unroll, Apart = Own.IsGuarded ? 1 : Fit.RemainderShare;
  if (!Own.IsStreaming)
    Own.Runs = Loop.Entries * (Own.IsStraight ? 1 : Whole + std::min(Odd, 1 + (Odd - 1) * Apart));
  const double Entry = Loop.Unroll > 1 ? Fit.UnrolledEntryInstructions : Fit.EntryInstructions;
  const double Looping = Own.IsStraight ? 0 : Own.Runs * Fit.LoopInstructions + Loop.Entries * Entry;
  // A spilled word is taken to be stored and loaded once for each tile.
  const double Spills = Own.HasBarrier ? Loop.WarpTrips * Known.SpilledBytes / 2 : 0;
  Own.Work.add(Loop.Work, Own.Share);
  Own.Work.Issued += Own.Copying + Looping * Loop.WarpTrips / Loop.Trips + Spills;
  Own.Passes += Spills;
  Books.Total.Work.add(Own.Work, 1);
  Books.Total.Passes += Own.Passes;
  Books.Total.Bulk += Own.Bulk;
}

Ledger Bookkeeper::run() {
  Books.Accounts.resize(Work.Bodies.size());
  place();
  addBarriersAndLoops();
  nest();
  assignCopies();
  addStreams(Work, Made, On, Known, Books);
  for (const MemoryUse &Use : Work.Uses) {
    const Carrier By = carrierOf(Use);
    if (Use.IsShared) {
      addShared(Use, By);
      continue;
    }
    if (Books.Accounts[Use.InBody].IsStreaming || llvm::is_contained(Books.Streamed, &Use))
      continue;
    const Route Way = routeOf(Use, By, Books.Grid, On);
    Books.Memory.L2 += Way.L2;
    Books.Memory.Dram += Way.Dram;
    Books.Memory.Lodging += Way.Lodging;
    addInstructions(Use, By);
    addWaits(Use, By, Way);
  }
  for (const auto [Loop, Own] : llvm::zip(Work.Bodies, Books.Accounts))
    close(Loop, Own);
  return std::move(Books);
}

} // namespace

Ledger ledgerOf(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known) {
  return Bookkeeper(Work, Made, On, Known).run();
}

} // namespace memlift
