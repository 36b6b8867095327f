#include "rules/cost/Rounds.h"

#include "rules/cost/Flow.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace memlift {
namespace {

/// ptxas unrolls a loop four times more if a trip has no more than so many operations, and so many loads.
constexpr double TinyBody = 3, TinyUnroll = 16;
constexpr size_t Depths = 3;

/// Loads that a warp starts before it waits.
struct Round {
  double Times = 0, Loads = 0; ///< The slowest warp's.
  double Latency = 0, Lines = 0;

  void add(const Flow &One, double Serial, double InTimes) {
    Times = std::max(Times, std::min(InTimes, Serial));
    Loads += Serial;
    Latency = std::max(Latency, One.Memory.Latency);
    Lines += One.Lines;
  }
};

/// One version of a body's code, which runs a share of its trips.
class Version {
public:
  Version(const StreamSetting &All, size_t Index, llvm::ArrayRef<StreamAccess> Accesses, const BatchedLoop *Batch,
          double Share);
  void book();

private:
  bool isEarly(const StreamAccess &Each) const {
    return Each.Moved && !Each.Use->Writes && (Batch || !Each.goes(Stream::Wide));
  }
  bool isFenced(const MemoryUse &Load) const;
  double repeatsOf(const StreamAccess &Each) const;
  double tripsTogether() const;
  double evicted() const;
  Flow add(const StreamAccess &Each);
  double turnsOf(const MemoryUse &Load) const;
  double waitFor(const Round &Each, double Stretch) const;
  void addPlainWaits(llvm::ArrayRef<Round> Rounds);
  void addEarlyWaits(llvm::ArrayRef<Round> Rounds);

  const StreamSetting &All;
  const FittedConstants &Fit;
  const Body &Loop;
  Account &Own;
  llvm::ArrayRef<StreamAccess> Accesses;
  const BatchedLoop *Batch;
  double Share;
  bool HasTile;                                   ///< Some of its streams go through shared memory.
  llvm::SmallVector<const MemoryUse *, 4> Stores; ///< Those in place, one for each walk through a buffer.
  double PlainTrips = 1, EarlyTrips = 1;          ///< Whose loads start together.
  double Evicted = 0;
};

Version::Version(const StreamSetting &All, size_t Index, llvm::ArrayRef<StreamAccess> Accesses,
                 const BatchedLoop *Batch, double Share)
    : All(All), Fit(*All.On.Fit), Loop(All.Work.Bodies[Index]), Own(All.Books.Accounts[Index]), Accesses(Accesses),
      Batch(Batch), Share(Share), HasTile(llvm::any_of(Accesses, std::mem_fn(&StreamAccess::isThroughShared))) {
  for (const StreamAccess &Each : Accesses)
    if (Each.isStoreInPlace() && llvm::none_of(Stores, [&](const MemoryUse *Known) {
          return Known->Own.Buffer == Each.Use->Own.Buffer && Known->Own.Step == Each.Use->Own.Step &&
                 Known->Own.Unrolled == Each.Use->Own.Unrolled;
        }))
      Stores.push_back(Each.Use);
  PlainTrips = tripsTogether();
  const double Trips = Loop.tripsEach();
  if (Batch)

    EarlyTrips =
        Trips / std::max(Loop.IsUneven ? Trips / Batch->Trips + 0.5 : std::ceil(Trips / Batch->Trips - 1e-6), 1.0);
  else if (HasTile)
    EarlyTrips = Trips;
  Evicted = evicted();
}

bool Version::isFenced(const MemoryUse &Load) const {
  return llvm::any_of(Stores, [&](const MemoryUse *Store) { return mayAlias(Load, *Store); });
}

/// A load that stays at its address is made again after each store that may alias it.
double Version::repeatsOf(const StreamAccess &Each) const {
  if (Each.Use->Writes)
    return Each.isKept() ? 1 / Each.Use->Own.Staying : 1;
  return !Each.Moved && isFenced(*Each.Use) ? Each.Use->Own.Staying : 1;
}

/// What nvcc does by itself: it starts the loads of the trips that it unrolls together, if nothing stands between them.
double Version::tripsTogether() const {
  double Loads = 0;
  for (const StreamAccess &Each : Accesses) {
    if (Each.Use->Writes || isEarly(Each))
      continue;
    if (Each.Use->Own.IsConditional || isFenced(*Each.Use))
      return 1;
    Loads += Each.Use->Serial / Loop.Trips;
  }
  if (Loop.Work.SlowPaths > 0 || (Loop.Unroll == 1 && !Batch))
    return 1;
  const bool IsTiny = Loads <= TinyBody && Loop.Work.Issued <= TinyBody * Loop.WarpTrips;
  const double Unroll = Batch ? Batch->Trips : IsTiny ? TinyUnroll : Loop.Unroll;
  return Unroll <= Loop.tripsEach() ? Unroll : Loop.Unroll <= Loop.tripsEach() ? Loop.Unroll : 1;
}

/// With a row for each thread, L1 has to keep a line for each lane of every resident warp.
double Version::evicted() const {
  double Lines = 0;
  for (const StreamAccess &Each : Accesses)
    if (const Walk &Path = Each.Use->Own; !Each.isThroughShared() && Path.Step > 0 && Path.Step < SectorBytes)
      Lines += Each.Use->Global.Lines * Each.Use->Bytes / Path.Step / Path.WarpReuse;

  const double Bytes = Lines * LineBytes * All.Work.warps() * All.Crowd;
  return Bytes > 0 ? std::max(1 - All.Books.Cache * Fit.CacheShare / Bytes, 0.0) : 0;
}

Flow Version::add(const StreamAccess &Each) {
  const MemoryUse &Use = *Each.Use;
  const Channel In = {.On = All.On,
                      .Grid = All.Books.Grid,
                      .Loop = Loop,
                      .Crowd = All.Crowd,
                      .Cache = All.Books.Cache,
                      .Evicted = Evicted,
                      .Together = isEarly(Each) || Each.isThroughShared() ? EarlyTrips : PlainTrips,
                      .IsDealt = Batch && Batch->Dealt > 1};
  const Flow One = flowOf(Use, Each.Moved, repeatsOf(Each), In);
  const double Slowest = Share * Use.Serial / Use.Instructions;
  Own.Copying += One.Issued * Share;
  Own.SerialCopying += One.Issued * Slowest;
  Own.Copies += One.Requests * Slowest;
  Own.Passes += One.Passes * Share;
  (Batch && Batch->Stages > 1 && isEarly(Each) ? Own.AheadTransfer : Own.Transfer) += One.Memory.Transfer * Share;
  All.Books.Memory.L2 += One.Memory.L2 * Share;
  All.Books.Memory.Dram += One.Memory.Dram * Share;
  return One;
}

/// How often in a trip it takes turns with a store, in a loop that is unrolled whole.
double Version::turnsOf(const MemoryUse &Load) const {
  double Turns = 1;
  for (const MemoryUse *Store : Stores)
    if (Load.Own.Unrolled && Store->Own.Unrolled == Load.Own.Unrolled && mayAlias(Load, *Store))
      Turns = std::max(Turns, std::min(Load.Serial, Store->Serial) / Loop.Trips);
  return Turns;
}

/// It takes Stretch times as many round trips as its loads' order alone would make.
double Version::waitFor(const Round &Each, double Stretch) const {
  const double Times = std::min(Each.Times * Stretch, std::max(Each.Loads, Each.Times));
  if (Times == 0)
    return 0;
  const double Lines = Each.Lines / Times * Loop.Trips / Loop.WarpTrips;
  return Share * Times * Each.Latency * (1 + Fit.StreamTail * std::log2(std::max(Lines, 1.0)));
}

std::pair<double, double> timesAndLoads(llvm::ArrayRef<Round> Rounds) {
  double Times = 0, Loads = 0;
  for (const Round &Each : Rounds) {
    Times += Each.Times;
    Loads += Each.Loads;
  }
  return {Times, Loads};
}

void Version::addPlainWaits(llvm::ArrayRef<Round> Rounds) {
  const auto [Times, Loads] = timesAndLoads(Rounds);
  if (Times == 0)
    return;
  double Stretch = std::max(Loads / Fit.StreamLoads / Times, 1.0);
  // The figure is of the best loop, which is the batch's if there is one.
  if (All.Known.LoopLoads && All.HasOneLoop && Loop.Trips > Loop.Entries && All.Made.Batches.empty()) {
    const double Seen = std::max(Loads / *All.Known.LoopLoads, Loop.Entries) / Times;
    // The source's count of loads is not exact, so a loop that waits on every trip is believed unless it plainly does
    // not.
    Stretch = PlainTrips > 1 || Seen < 0.6 ? Seen : 1;
  }
  for (const Round &Each : Rounds)
    Own.Waits += waitFor(Each, Stretch);
}

void Version::addEarlyWaits(llvm::ArrayRef<Round> Rounds) {
  const auto [Times, Loads] = timesAndLoads(Rounds);
  if (Times == 0)
    return;

  double Stretch = 1;
  // To save registers, ptxas may move a batch's loads back down to their uses, or spill them.
  if (!HasTile && Batch && Batch->Stages == 1 && All.Known.LoopLoads)
    Stretch = std::max(Loads / *All.Known.LoopLoads / Times, 1.0);
  if (Batch) {
    const double Spills = Share * Loop.WarpTrips / EarlyTrips * All.Known.SpilledBytes / 2;
    Own.Copying += Spills;
    Own.Passes += Spills;
  }
  const double Stages = Batch ? std::min<double>(Batch->Stages, Loop.tripsEach() / EarlyTrips) : 1;
  Own.Stages = 1 + std::max(Stages - 1, 0.0) * (HasTile ? 1 : Fit.RegisterStage);
  for (const Round &Each : Rounds)
    (Batch && Batch->Stages > 1 ? Own.EarlyWaits : Own.Waits) += waitFor(Each, Stretch);
}

void Version::book() {
  // By how many loads in a row their addresses wait for. A store that may alias starts the plain ones anew.
  llvm::SmallVector<Round, 2 * Depths> Plain(Depths), Early(Depths), Beside(Depths), Once(1);
  bool FollowsStore = false;
  for (const StreamAccess &Each : Accesses) {
    const MemoryUse &Use = *Each.Use;
    FollowsStore |= Each.isStoreInPlace();
    if (Use.Own.IsAtomic && !Use.Writes)
      continue;
    Flow One = add(Each);
    if (Use.Writes || Each.goes(Stream::Again))
      continue;
    const double Serial = One.Requests * Use.Serial / Use.Instructions;
    const size_t Depth = std::min<size_t>(Use.Global.Depth, Depths - 1);
    if (Use.Own.Staying > 1) {
      Once.front().add(One, Use.Serial, Loop.Entries);
      One.Memory.Latency = Fit.SharedLatency;
      if (repeatsOf(Each) == 1)
        continue;
    }
    if (HasTile && isEarly(Each) && !Each.isThroughShared()) {
      Beside[Depth].add(One, Serial, Loop.Trips / std::min(EarlyTrips, TripsBesideTile));
      continue;
    }
    if (isEarly(Each)) {
      // The warp's copies of a batch may be fewer than one instruction.
      Early[Depth].add(One, Each.isThroughShared() ? Loop.Trips : Serial, Loop.Trips / EarlyTrips);
      continue;
    }
    if (FollowsStore && isFenced(Use)) {
      Plain.resize(Plain.size() + Depths);
      FollowsStore = false;
    }
    Plain[Plain.size() - Depths + Depth].add(One, Serial, Loop.Trips / PlainTrips * turnsOf(Use));
  }
  // The first trip's other loads go with those that are made once.
  if (timesAndLoads(Plain).first + timesAndLoads(Early).first == 0)
    Own.Waits += waitFor(Once.front(), 1);
  for (const Round &Each : Beside)
    Own.Waits += waitFor(Each, 1);
  addPlainWaits(Plain);
  addEarlyWaits(Early);
  const double Laps =
      Share * Loop.Trips / (Batch ? EarlyTrips : std::max(PlainTrips, std::min<double>(Loop.Unroll, Loop.tripsEach())));
  Own.Runs += Laps;
  Own.Pace -= Share * (1 - Fit.BatchPace) * (1 - Laps / Share / Loop.Trips);
  if (HasTile) {
    Own.Copying += Fit.BatchInstructions * Share * Loop.WarpTrips / EarlyTrips;
    Own.SerialCopying += Fit.BatchInstructions * Share * Loop.Trips / EarlyTrips;
  }
}

} // namespace

bool mayAlias(const MemoryUse &Load, const MemoryUse &Store) {
  if (Load.Own.Buffer != Store.Own.Buffer)
    return !Load.Global.IsRestricted && !Store.Global.IsRestricted;
  // It sees that a thread's neighbouring elements differ, and that it has just stored the one that stays.
  return Load.Own.Step != Store.Own.Step || Load.Own.Step > Load.Own.Span;
}

void addVersion(const StreamSetting &All, size_t Index, llvm::ArrayRef<StreamAccess> Accesses, const BatchedLoop *Batch,
                double Share) {
  Version(All, Index, Accesses, Batch, Share).book();
}

} // namespace memlift
