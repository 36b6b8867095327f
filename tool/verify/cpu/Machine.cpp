#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>
#include <numeric>
#include <random>

using namespace llvm;

namespace memlift::cpu {

constexpr uint64_t MaxFootprint = uint64_t(1) << 30;
// Neither the 32 bits that number the clusters nor those of time may wrap.
constexpr uint64_t MaxSteps = uint64_t(1) << 37;
constexpr uint32_t MaxTime = 0xF0000000;
/// Rounds in which nothing changes before another cluster is started, and before waiting is called a deadlock.
constexpr unsigned RoundsToMakeRoom = 4, RoundsToDeadlock = 512;
/// A kernel that works in place mostly writes before this many reads. One that does not costs a second run.
constexpr uint64_t ReadsKeptUnwritten = 4096;

Machine::Machine(const Kernel &Code, const Launch &Given, const Schedule &Plan, Customs Allowed,
                 const Suspects &Watched)
    : K(Code), Given(Given), Plan(Plan), Allowed(Allowed), Watched(Watched), SharedVariables(Code.Shared),
      Effects(Code.Code.size()), MostTrips(Code.Code.size()) {
  for (SharedVariable &Variable : SharedVariables)
    if (Variable.Dynamic)
      Variable.Size = Given.SharedBytes;
  if (Plan.CountWavefronts)
    Served.resize(Code.Code.size());
  if (Plan.CountTraffic)
    Traffic.resize(Code.Code.size());
  Found.End = Watched.End;
  Overlooked = Plan.Audit ? 0 : ~uint32_t(0);
  if (!Plan.Audit)
    return;
  Visits.resize(1);
  LastVisit.resize(Code.Code.size());
  WatchesEarlyAccesses = Result.Shown.AwaitsGrid = K.AwaitsGrid;
  if (!Plan.Original)
    return;
  WatchesEarlyAccesses |= Plan.Original->AwaitsGrid;
  for (const Hazard Lapse : Plan.Original->Lapses)
    Overlooked |= 1U << unsigned(Lapse);
}

/// What a block may have if the host opts in to more than 48 KB.
static uint64_t sharedLimit(unsigned Architecture) {
  if (Architecture < 80)
    return (Architecture == 75 ? 64 : 96) << 10;
  if (Architecture == 80 || Architecture == 87)
    return 163 << 10;
  return (Architecture < 90 || Architecture >= 120 ? 99 : 227) << 10;
}

static std::string shapeName(Dim3 Shape) { return formatv("({0}, {1}, {2})", Shape.X, Shape.Y, Shape.Z); }

bool Machine::checkLaunch() {
  const Routine &Entry = *K.Functions[0].Source;
  const Dim3 Grid = Given.Grid, Shape = Given.Block;
  auto Refuse = [&](const Twine &Why) { return fail(Kind::BadLaunch, Why); };
  auto Fits = [](Dim3 Size, Dim3 Most) { return Size.X - 1 < Most.X && Size.Y - 1 < Most.Y && Size.Z - 1 < Most.Z; };
  if (!Fits(Grid, {INT32_MAX, 65535, 65535}))
    return Refuse("a grid cannot have the shape " + shapeName(Grid));
  if (!Fits(Shape, {1024, 1024, 64}) || Shape.volume() > 1024)
    return Refuse("a block cannot have the shape " + shapeName(Shape));
  if (Entry.MaxBlock && Shape.volume() > Entry.MaxBlock->volume())
    return Refuse(formatv("the block has {0} threads, but the kernel's launch bounds allow {1}", Shape.volume(),
                          Entry.MaxBlock->volume()));
  if (Entry.RequiredBlock && Shape != *Entry.RequiredBlock)
    return Refuse("the kernel requires blocks of the shape " + shapeName(*Entry.RequiredBlock));
  ClusterShape = Entry.Cluster.value_or(Given.Cluster.value_or(Dim3()));
  if (ClusterShape != Given.Cluster.value_or(ClusterShape))
    return Refuse("the kernel requires clusters of the shape " + shapeName(ClusterShape));
  if (Entry.ExplicitCluster && !Entry.Cluster && !Given.Cluster)
    return Refuse("the kernel requires the launch to give the shape of its clusters");
  const unsigned MostBlocks = K.File->Architecture < 90 ? 1 : Entry.MaxClusterBlocks;
  if (ClusterShape.volume() - 1 >= MostBlocks)
    return Refuse(
        formatv("a cluster of the shape {0} does not have from 1 to {1} blocks", shapeName(ClusterShape), MostBlocks));
  if (Grid.X % ClusterShape.X || Grid.Y % ClusterShape.Y || Grid.Z % ClusterShape.Z)
    return Refuse("the grid " + shapeName(Grid) + " cannot be made of clusters of " + shapeName(ClusterShape));
  const uint64_t Limit = sharedLimit(K.File->Architecture);
  if (uint64_t(K.StaticShared) + Given.SharedBytes > Limit)
    return Refuse(formatv("{0} static and {1} dynamic bytes of shared memory are more than the {2} of sm_{3}",
                          K.StaticShared, Given.SharedBytes, Limit, K.File->Architecture));
  if (Given.Arguments.size() != K.Parameters.size())
    return Refuse(formatv("the kernel takes {0} arguments, but the launch gives {1}", K.Parameters.size(),
                          Given.Arguments.size()));
  auto PointersFit = [&](const auto &Holder) {
    return all_of(Holder.Pointers, [&](const Pointer &Slot) {
      return Slot.Buffer < Given.Buffers.size() && Holder.Data.size() >= 8 && Slot.At <= Holder.Data.size() - 8;
    });
  };
  for (const auto &[Index, Value, Parameter] : enumerate(Given.Arguments, K.Parameters))
    if (Value.Data.size() != Parameter.Size)
      return Refuse(
          formatv("argument {0} has {1} bytes, but the kernel takes {2}", Index, Value.Data.size(), Parameter.Size));
  if (!all_of(Given.Arguments, PointersFit) || !all_of(Given.Buffers, PointersFit) ||
      Given.Buffers.size() > address::FirstVariable - address::FirstBuffer)
    return Refuse("a pointer of the launch lies outside its argument or buffer, or names no buffer");
  for (const Variable &Value : Given.Variables)
    for (const GlobalVariable &Defined : K.Globals)
      if (Defined.Name == Value.Name && Value.Data.size() > Defined.Data.size())
        return Refuse(formatv("the launch gives {0} bytes for '{1}', which has {2}", Value.Data.size(), Value.Name,
                              Defined.Data.size()));
  return true;
}

static uint64_t addressOf(const Launch &Given, const Pointer &Slot) {
  return address::of(address::FirstBuffer + Slot.Buffer) + Given.Buffers[Slot.Buffer].Skew % 256 + Slot.Offset;
}

void Machine::startHistory(Region &Mapped) {
  if (!Plan.Audit)
    return;
  History &Past = *(Mapped.Past = std::make_unique<History>(Mapped.Start, Mapped.Data.size()));
  if (Mapped.Buffer)
    Past.ReadsLeft = ReadsKeptUnwritten;
  if (const auto Batch = Watched.Global.find(Mapped.Start); Batch != Watched.Global.end())
    Past.Watched = &Batch->second;
  const std::pair Name(Mapped.Buffer.value_or(~0U), Mapped.Name.str());
  Mapped.Shown = &Result.Shown.Memories[Name];
  if (!Plan.Original)
    return;
  if (const auto Before = Plan.Original->Memories.find(Name); Before != Plan.Original->Memories.end()) {
    Mapped.Before = &Before->second;
    // What a bulk store is about to write cannot be held against a store of the same value.
    const auto StoresInBulk = [](const Instruction &I) { return I.Code == Op::BulkCopy && I.Where == Space::Global; };
    Past.Racy = Before->second.Races || (Before->second.RepeatsStores && any_of(K.Code, StoresInBulk));
  }
}

void Machine::mapMemory() {
  auto Fill = [&](uint8_t *Data, ArrayRef<Pointer> Slots) {
    for (const Pointer &Slot : Slots) {
      const uint64_t Address = addressOf(Given, Slot);
      std::memcpy(Data + Slot.At, &Address, sizeof Address);
    }
  };
  ParameterBytes.resize(K.ParameterBytes);
  for (const auto &[Value, Parameter] : zip(Given.Arguments, K.Parameters)) {
    llvm::copy(Value.Data, ParameterBytes.begin() + Parameter.Offset);
    Fill(ParameterBytes.data() + Parameter.Offset, Value.Pointers);
  }
  GridBarrierBytes.resize(16);
  Regions.resize(address::FirstBuffer);
  Regions[address::Parameters] = {"the parameters", ParameterBytes, address::of(address::Parameters), Space::Parameter};
  Regions[address::GridBarrier] = {"the grid's barrier", GridBarrierBytes, address::of(address::GridBarrier)};
  for (const auto &[Index, Source] : enumerate(Given.Buffers)) {
    Bytes &Data = Result.Buffers[Index];
    Fill(Data.data(), Source.Pointers);
    Region &Mapped = Regions.emplace_back(
        Region{Source.Name, Data, addressOf(Given, {0, unsigned(Index)}), Space::Global, unsigned(Index)});
    Mapped.Touched.resize(Data.size() / 64 + 2);
    if (Plan.Allowed && Index < Plan.Allowed->size())
      Mapped.Allowed = &(*Plan.Allowed)[Index];
    startHistory(Mapped);
  }
  for (const auto &[Index, Source] : enumerate(Given.Buffers)) {
    if (!Source.Replicas)
      continue;
    std::vector<uint64_t> &Mapped = Regions[address::FirstBuffer + Index].Replicas.emplace();
    for (const Pointer &Replica : *Source.Replicas)
      Mapped.push_back(addressOf(Given, Replica));
  }
  VariableBytes.reserve(K.Globals.size());
  for (const GlobalVariable &Defined : K.Globals) {
    Bytes &Data = VariableBytes.emplace_back(Defined.Data);
    for (const Variable &Value : Given.Variables)
      if (Value.Name == Defined.Name)
        llvm::copy(Value.Data, Data.begin());
    Variables.push_back({Defined.Name, Data, Defined.Address, Defined.Constant ? Space::Constant : Space::Global});
    if (!Defined.Constant && !Defined.Internal)
      startHistory(Variables.back());
  }
}

void Machine::collect() {
  for (const Region &Mapped : concat<Region>(Regions, Variables))
    if (Mapped.Past && !Mapped.Past->Racy && !Mapped.Past->Found.empty())
      Found.Global[Mapped.Start] = std::move(Mapped.Past->Found);
  for (const Region &Mapped : Regions) {
    if (!Mapped.Buffer)
      continue;
    const Buffer &Source = Given.Buffers[*Mapped.Buffer];
    for (const Pointer &Slot : Source.Pointers)
      if (const uint64_t Address = addressOf(Given, Slot);
          !std::memcmp(&Mapped.Data[Slot.At], &Address, sizeof Address))
        std::memcpy(&Mapped.Data[Slot.At], &Source.Data[Slot.At], sizeof Address);
    const auto First = Result.Touched[*Mapped.Buffer].begin();
    for (size_t Word = 0; Word < Mapped.Touched.size(); ++Word)
      for (uint64_t Bits = Mapped.Touched[Word]; Bits;) {
        const unsigned Start = countr_zero(Bits), Length = countr_one(Bits >> Start);
        std::fill_n(First + (Word * 64 + Start - Mapped.Start % 64), Length, true);
        Bits &= ~maskTrailingOnes<uint64_t>(Start + Length);
      }
  }
  // Addresses depend on what else a module holds, so a table of them that is as it was says nothing.
  for (const auto &[Defined, Data] : zip(K.Globals, VariableBytes))
    if (!Defined.Constant && !Defined.Internal)
      Result.Variables.push_back(
          {Defined.Name, Defined.HoldsAddresses && Data == Defined.Data ? Bytes(Data.size()) : std::move(Data)});
  collectUses();
  collectWavefronts();
  collectTraffic();
  for (const auto &[Pc, Trips] : enumerate(MostTrips))
    if (Trips)
      Result.Trips[Pc] = Trips;
  sort(Result.Printed);
  Result.Work = Result.Steps + Overhead;
}

void Machine::collectUses() {
  // An unrolled loop repeats a few lines thousands of times.
  std::set<std::tuple<uint32_t, MemoryUse::Kind, uint8_t, unsigned>> Seen;
  for (const auto &[Pc, Effect] : enumerate(Effects)) {
    if (!Effect || K.Code[Pc].Code == Op::Branch)
      continue;
    const auto [What, Size] = kindAndBytes(K.Code[Pc]);
    if (Seen.insert({K.Code[Pc].Location, What, Effect, Size}).second)
      Result.Uses.push_back({K.certainChain(Pc), What, Effect, Size});
  }
  Result.Reached = Effects;
}

bool Machine::reserve(uint64_t Size) {
  Footprint += Size;
  return fits(0);
}

bool Machine::fits(uint64_t Extra) {
  return Footprint + Clock::bytesInUse() + Extra <= MaxFootprint ||
         fail(Kind::Unmodelled, "the launch needs more than " + Twine(MaxFootprint >> 20) +
                                    " MB for its threads' state and the history of its memory");
}

bool Machine::withinStepLimit() {
  if (Result.Steps + Overhead <= std::min(Plan.StepLimit, MaxSteps) && (!C || C->Order.now() < MaxTime))
    return true;
  return fail(Kind::StepLimit, "the kernel had not ended at the limit of " + Twine(Plan.StepLimit) + " instructions");
}

uint64_t Machine::clusterNumber(uint32_t Serial) const {
  return (static_cast<unsigned __int128>(Serial - 1) * ClusterStride + FirstCluster) % ClustersToRun;
}

Dim3 Machine::blockPosition(uint64_t Number, unsigned Rank) const {
  auto Split = [](uint64_t Flat, Dim3 Shape) {
    return Dim3{unsigned(Flat % Shape.X), unsigned(Flat / Shape.X % Shape.Y), unsigned(Flat / Shape.X / Shape.Y)};
  };
  const Dim3 Outer = Split(Number, Clusters), Inner = Split(Rank, ClusterShape);
  return {Outer.X * ClusterShape.X + Inner.X, Outer.Y * ClusterShape.Y + Inner.Y, Outer.Z * ClusterShape.Z + Inner.Z};
}

void Machine::startBlock(Cluster &Group, unsigned Rank) {
  B = &Group.Blocks[Rank];
  B->Position = blockPosition(Group.Number, Rank);
  B->Rank = Rank;
  B->LiveWarps = WarpsPerBlock;
  B->FencedFloor = 0;
  B->Warps = MutableArrayRef(Group.Warps).slice(size_t(Rank) * WarpsPerBlock, WarpsPerBlock);
  const bool HasDynamic = any_of(SharedVariables, [](const SharedVariable &Variable) { return Variable.Dynamic; });
  const size_t Size = alignTo(K.DynamicSharedOffset + (HasDynamic ? Given.SharedBytes : 0), 4);
  const size_t Cells = Size >> K.CellShift;
  if (B->Cells.size() < Cells && !reserve(2 * Size + Cells * (sizeof(Cell) + sizeof(uint64_t))))
    return;
  B->Shared.assign(Size, 0);
  B->Cells.assign(Cells, Cell());
  B->Hidden.clear();
  B->Mbarriers.clear();
  for (BlockBarrier &Barrier : B->Barriers)
    if (Barrier.InUse)
      Barrier = {};
  Overhead += 64 + Cells / 8;
  for (unsigned Index = 0; Index < WarpsPerBlock && !Result.Failure; ++Index) {
    W = &B->Warps[Index];
    W->Owner = B;
    W->Index = Rank * WarpsPerBlock + Index;
    W->Live = maskTrailingOnes<Mask>(std::min<uint64_t>(Given.Block.volume() - Index * WarpSize, WarpSize));
    W->Taints.clear();
    W->LocalOrigins.clear();
    W->Barriers = {};
    W->InClusterBarrier = W->OwesClusterWait = W->UnfencedReaders = 0;
    W->Time = W->Trips = 0;
    if (Plan.CountTraffic)
      W->Timing.emplace();
    // Paths are referred to while others are added. There is one for each lane at most, and one that is being split.
    W->Paths.reserve(WarpSize + 1);
    W->Paths.assign(1, Path());
    P = &W->Paths[0];
    P->Members = W->Live;
    enter(0);
  }
  P = nullptr;
}

bool Machine::startCluster() {
  C = Resident.emplace_back(Spare ? std::move(Spare) : std::make_unique<Cluster>()).get();
  C->Number = clusterNumber(++Started);
  C->LiveBlocks = ClusterShape.volume();
  C->Agents = C->LiveBlocks * WarpsPerBlock * WarpSize;
  if (C->Blocks.empty() && !reserve(C->LiveBlocks * sizeof(Block) + C->Agents * (sizeof(Warp) / WarpSize + 256)))
    return false;
  C->Blocks.resize(C->LiveBlocks);
  C->Warps.resize(size_t(C->LiveBlocks) * WarpsPerBlock);
  C->Order.reset(Started, C->LiveBlocks, WarpsPerBlock);
  C->Gathered = C->Completed = {};
  C->HasMet = false;
  C->LocalFlags.clear();
  for (unsigned Rank = 0; Rank < C->LiveBlocks && !Result.Failure; ++Rank)
    startBlock(*C, Rank);
  return !Result.Failure;
}

/// Clusters run one after another. Only when all that are resident spin, perhaps on a later one, is another started.
void Machine::schedule() {
  unsigned Stalled = 0;
  while (!Resident.empty() || Started < ClustersToRun) {
    if (Resident.empty() && !startCluster())
      return;
    const uint64_t ProgressBefore = Progress, StepsBefore = Result.Steps;
    Spinning = AwaitsMbarrier = false;
    ++Round;
    for (const auto &Group : Resident) {
      C = Group.get();
      for (const unsigned Index : WarpOrder)
        if (runWarp(C->Warps[Index]); Result.Failure)
          return;
    }
    if (!withinStepLimit())
      return;
    C = nullptr;
    for (auto &Group : Resident)
      if (!Group->LiveBlocks)
        Spare = std::move(Group);
    erase(Resident, nullptr);
    const bool Moved = Result.Steps != StepsBefore;
    Overhead += !Moved;
    Stalled = Progress != ProgressBefore ? 0 : Stalled + (Spinning || !Moved);
    // A wait on an mbarrier is put off for as long as anything else can run, and only then gives "not yet".
    TimedOut = Stalled > 0 && (Spinning || !Moved);
    if (Spinning && Stalled >= RoundsToMakeRoom && Started < ClustersToRun) {
      Stalled = 0;
      if (!startCluster())
        return;
    } else if (!Moved && Stalled > (AwaitsMbarrier ? RoundsToDeadlock : 0)) {
      return reportDeadlock();
    }
  }
}

/// std::shuffle differs between standard libraries, and a seed has to mean the same everywhere.
template <class Range> static void arrange(Range &Order, const Schedule &Plan, std::mt19937_64 *Random) {
  std::iota(Order.begin(), Order.end(), 0);
  if (Plan.Threads == Schedule::Order::Backward)
    std::reverse(Order.begin(), Order.end());
  else if (Random)
    llvm::shuffle(Order.begin(), Order.end(), *Random);
}

Run Machine::run() {
  for (const Buffer &Source : Given.Buffers) {
    Result.Buffers.push_back(Source.Data);
    Result.Touched.emplace_back(Source.Data.size());
  }
  Result.Written.resize(Given.Buffers.size());
  if (K.Refusal)
    fail(Kind::Unmodelled, *K.Refusal);
  if (K.Refusal || !checkLaunch())
    return std::move(Result);
  Clusters = {Given.Grid.X / ClusterShape.X, Given.Grid.Y / ClusterShape.Y, Given.Grid.Z / ClusterShape.Z};
  ClustersToRun = Clusters.volume();
  if (Given.FirstBlocks)
    ClustersToRun = std::min(ClustersToRun, divideCeil(Given.FirstBlocks, ClusterShape.volume()));
  WarpsPerBlock = divideCeil(Given.Block.volume(), WarpSize);
  WarpOrder.resize(ClusterShape.volume() * WarpsPerBlock);
  std::optional<std::mt19937_64> Random;
  if (Plan.Threads == Schedule::Order::Shuffled) {
    Random.emplace(Plan.Seed);
    FirstCluster = (*Random)() % ClustersToRun;
    for (ClusterStride = (*Random)() % ClustersToRun; std::gcd(ClusterStride, ClustersToRun) != 1;)
      ++ClusterStride;
  } else if (Plan.Threads == Schedule::Order::Backward) {
    FirstCluster = ClusterStride = ClustersToRun - 1;
  }
  arrange(WarpOrder, Plan, Random ? &*Random : nullptr);
  arrange(LaneOrder, Plan, Random ? &*Random : nullptr);
  mapMemory();
  schedule();
  collect();
  return std::move(Result);
}

} // namespace memlift::cpu
