#include "rules/cost/Streams.h"

#include "rules/cost/Flow.h"
#include "rules/cost/Rounds.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace memlift {
namespace {

/// nvcc keeps an element in a register if every trip stores it, and nothing else in the loop may be that element.
bool sinksByItself(const MemoryUse &Store, llvm::ArrayRef<StreamAccess> All) {
  return Store.Writes && Store.Own.Staying > 1 && !Store.Own.IsConditional &&
         llvm::all_of(All, [&](const StreamAccess &Other) {
           return Other.Use->Own.Buffer == Store.Own.Buffer ? Other.Use->Own.Staying > 1 : !mayAlias(*Other.Use, Store);
         });
}

/// Whether the launch and the GPU pass the rewrite's own tests for this access.
bool passesTests(const StreamAccess &Each, const BatchedLoop *Batch, const Machine &On) {
  if (Each.goes(Stream::Wide))
    return Batch && Batch->Dealt > 1 ? Each.Use->Global.IsAligned : Each.Use->Own.LaneAlignment >= Each.Moved->Bytes;
  return !Each.goes(Stream::Ring) || On.Arch >= FirstAsyncArch;
}

/// The share of a body's trips that run as rewritten. It follows the functions of memlift.cuh.
double shareRewritten(const StreamSetting &All, const Body &Loop, llvm::ArrayRef<StreamAccess> Accesses,
                      const BatchedLoop *Batch) {
  if (!llvm::all_of(Accesses, [&](const StreamAccess &Each) { return passesTests(Each, Batch, All.On); }))
    return 0;
  const auto AnyGoes = [&](Stream::Way By) {
    return llvm::any_of(Accesses, [&](const StreamAccess &Each) { return Each.goes(By); });
  };
  const bool IsByWarp = AnyGoes(Stream::ByWarp) || AnyGoes(Stream::Common);
  const double Served = All.Made.Buffer.Warps, Trips = Loop.tripsEach();
  const double Share = IsByWarp && Served > 0 ? std::min(Served / All.Work.warps(), 1.0) : 1;
  if (!Batch)
    return Share;
  // The last trips are a batch of their own, unless they have to fill whole pieces or stages.
  const bool IsWhole = (AnyGoes(Stream::Wide) && Batch->Dealt == 1) || Batch->Stages > 1;
  const double Unit = IsByWarp ? TripsBesideTile : IsWhole ? Batch->Trips : 1;
  if (Trips < std::max(Unit * (IsByWarp ? 1 : std::min(Batch->Stages, 2U)), 1.5))
    return 0;
  return Share *
         (Loop.IsUneven ? 1 - (Unit - 1) / (2 * Trips) : std::min(std::floor(Trips / Unit + 1e-6) * Unit / Trips, 1.0));
}

const BatchedLoop *batchOf(const Workload &Work, const Change &Made, size_t Index) {
  const auto Listed = std::ranges::find(Made.Batches, Work.Bodies[Index].Node, &BatchedLoop::Loop);
  return Index && Listed != Made.Batches.end() ? &*Listed : nullptr;
}

void addBody(const StreamSetting &All, size_t Index, llvm::MutableArrayRef<StreamAccess> Accesses, double Tests) {
  const Body &Loop = All.Work.Bodies[Index];
  const FittedConstants &Fit = *All.On.Fit;
  Account &Own = All.Books.Accounts[Index];
  const BatchedLoop *Batch = batchOf(All.Work, All.Made, Index);
  const bool IsChanged = llvm::any_of(Accesses, std::mem_fn(&StreamAccess::Moved));
  const double Share = IsChanged ? shareRewritten(All, Loop, Accesses, Batch) : 0;
  Own.Runs = 0;
  for (StreamAccess &Each : Accesses)
    Each.IsSunk = sinksByItself(*Each.Use, Accesses);
  if (Share > 0)
    addVersion(All, Index, Accesses, Batch, Share);
  if (Share < 1) {
    // What is kept in a register is so in the last trips too.
    for (StreamAccess &Each : Accesses)
      Each.Moved = Share > 0 && Each.goes(Stream::Kept) ? Each.Moved : nullptr;
    addVersion(All, Index, Accesses, nullptr, 1 - Share);
  }
  // A loop with no whole batch makes no other test.
  const double Entry =
      (Batch ? Fit.BatchEntryInstructions : 0) +
      (Share > 0 || (IsChanged && !Batch) ? Tests * (Fit.TestInstructions + (Index ? Fit.SweepInstructions : 0)) : 0);
  Own.Work.Issued += Entry * Loop.Entries * Loop.WarpTrips / Loop.Trips;
}

/// In a loop with a barrier or a fill, only the loads that run ahead are streams. The rest is booked as it was.
void addBesideTile(const StreamSetting &All, size_t Index, llvm::SmallVectorImpl<StreamAccess> &Accesses) {
  llvm::erase_if(Accesses, [](const StreamAccess &Each) { return Each.Use->Writes || !Each.goes(Stream::Ahead); });
  const BatchedLoop *Batch = batchOf(All.Work, All.Made, Index);
  if (!Batch || shareRewritten(All, All.Work.Bodies[Index], Accesses, Batch) == 0)
    return;
  addVersion(All, Index, Accesses, Batch, 1);
  All.Books.Accounts[Index].Pace = 1;
  for (const StreamAccess &Each : Accesses)
    All.Books.Streamed.push_back(Each.Use);
}

using WaysByNode = llvm::SmallDenseMap<unsigned, const Stream *, 8>;

WaysByNode waysOf(const Change &Made) {
  WaysByNode Ways;
  for (const Stream &Each : Made.Streams)
    Ways[Each.Access] = &Each;
  return Ways;
}

/// What a body does, as far as it tells whether it is a tile's.
struct Habits {
  bool Fills = false, ReadsShared = false, Loads = false, IsChanged = false;
  llvm::SmallVector<StreamAccess, 4> Accesses;
};

} // namespace

void addStreams(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known, Ledger &Books) {
  unsigned Widest = 0;
  for (const MemoryUse &Use : Work.Uses)
    Widest = std::max(Widest, Use.IsShared ? 0 : Use.Bytes);
  WaysByNode Ways = waysOf(Made);
  for (const Stream &Each : Made.Streams)
    // The original has such an instruction, and the source does not show why: nvcc has joined them by itself.
    if (Each.By == Stream::Wide && Widest < Each.Bytes && Known.WidestGlobal >= Each.Bytes)
      Ways.erase(Each.Access);

  llvm::SmallVector<Habits, 4> Bodies(Work.Bodies.size());
  for (const MemoryUse &Use : Work.Uses) {
    Habits &In = Bodies[Use.InBody];
    In.Fills |= Use.IsShared && Use.Writes && !Use.Own.IsAtomic && Use.Own.Staying == 1;
    In.ReadsShared |= Use.IsShared && !Use.Writes;
    if (Use.IsShared || Use.Instructions == 0)
      continue;
    In.Loads |= !Use.Writes;
    In.IsChanged |= In.Accesses.emplace_back(&Use, Ways.lookup(Use.Node)).Moved != nullptr;
  }
  const double Crowd = std::clamp<double>(residentBlocks(On.Arch, Work.Demand), 1, Books.Grid.BlocksEach);
  const StreamSetting All = {
      Work, Made, On, Known, Books, Crowd, llvm::count_if(llvm::drop_begin(Bodies), std::mem_fn(&Habits::Loads)) == 1};
  const double Changed = std::max<double>(double(llvm::count_if(Bodies, std::mem_fn(&Habits::IsChanged))), 1);
  for (const auto [Index, In, Own] : llvm::enumerate(Bodies, Books.Accounts)) {
    Own.IsStreaming = !In.Accesses.empty() && !Own.HasBarrier && !In.Fills && (In.Loads || !In.ReadsShared);
    if (Own.IsStreaming)
      addBody(All, Index, In.Accesses, Made.Tests / Changed);
    else if (In.IsChanged)
      addBesideTile(All, Index, In.Accesses);
  }
}

unsigned registersAddedBy(const Workload &Work, const Change &Made, const FittedConstants &Fit) {
  if (Made.Streams.empty() || !Made.Copies.empty())
    return Made.AddedRegisters;
  // Loops take turns with the same registers, so the sum that the rules give is too much.
  const WaysByNode Ways = waysOf(Made);
  llvm::SmallVector<double, 8> Bytes(Work.Bodies.size());
  llvm::SmallVector<bool, 8> HasTile(Work.Bodies.size());
  for (const MemoryUse &Use : Work.Uses) {
    const StreamAccess Each = {&Use, Ways.lookup(Use.Node)};
    HasTile[Use.InBody] |= Each.isThroughShared();
    if (!Use.Writes && (Each.goes(Stream::Ahead) || Each.goes(Stream::Wide)))
      Bytes[Use.InBody] +=
          std::max(Use.Bytes, Each.goes(Stream::Wide) ? 1U : 4U) * Use.Serial / Work.Bodies[Use.InBody].Trips;
  }
  double Most = 0;
  for (const auto [Index, Held] : llvm::enumerate(Bytes)) {
    const BatchedLoop *Batch = batchOf(Work, Made, Index);
    // The copies of a run in an unrolled loop take turns too.
    Most = std::max(Most, Batch ? Held / 4 * (HasTile[Index] ? TripsBesideTile : Batch->Trips * Batch->Stages)
                                : std::min<double>(Held / 4, Made.AddedRegisters));
  }
  return unsigned(std::max(Most - Fit.SpareRegisters, 0.0));
}

double bufferShareOf(const Workload &Work, const Change &Earlier, const Change &Made) {
  if (!Made.Buffer.Bytes || Earlier.Buffer.Bytes)
    return 1;
  const WaysByNode Done = waysOf(Earlier), Ways = waysOf(Made);
  llvm::SmallDenseSet<unsigned, 8> Wanting, Taken;
  for (const MemoryUse &Use : Work.Uses)
    if (!Use.IsShared && isRowWalk(Use) && !Done.contains(Use.Node)) {
      Wanting.insert(Use.InBody);
      if (Ways.contains(Use.Node))
        Taken.insert(Use.InBody);
    }
  return Taken.empty() ? 1 : double(Taken.size()) / Wanting.size();
}

} // namespace memlift
