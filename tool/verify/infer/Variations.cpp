#include "tool/verify/infer/Variations.h"

#include "tool/verify/Device.h"
#include "tool/verify/infer/Data.h"
#include "tool/verify/infer/Streams.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace llvm;

namespace memlift::checking {
namespace {

constexpr uint64_t LeastStepLimit = 1'000'000;
constexpr unsigned MaxOverlaps = 6, MaxBlocks = 10;
constexpr int64_t LongRow = 65536;
constexpr uint64_t LongRowSteps = 4'000'000;
/// The last is more than any pipeline has stages.
constexpr int64_t TripCounts[] = {0, 1, 2, 3, 4, 5, 10};

class Variations : Keeper {
public:
  Variations(Search &Finder, Sample Start, Harvest &Kept)
      : Keeper(Finder, Kept), Source(*Finder.Subject.Source), Slots(Finder.Runner.slots()), Options(Finder.Options),
        Counts(Finder.Counts) {
    rebase(std::move(Start));
  }

  void runFully() {
    deepen();
    for (const size_t Index : Counts)
      findUnit(Index);
    lengthenByIndices();
    enrichData();
    record(Base.Result);
    // Launches that break an assumption are undefined, and we cannot tell which would.
    const bool Cautious = Source.HasOpaqueAssumption;
    if (Cautious)
      noteLimit("only round sizes and aligned pointers were tried, as the kernel has a "
                "__builtin_assume that is not a condition on its parameters");
    keepRound();
    varyTrips(Cautious);
    widen();
    varyCluster();
    if (Options.Batch)
      varyStreams(*this, Base, Cautious);
    if (Cautious)
      return;
    runEach({&Variations::varyEdges, &Variations::varyAlignment, &Variations::varyEachSize, &Variations::varyOverlap,
             &Variations::varyIndices, &Variations::varyValues, &Variations::varyBlock});
    reachTheRest(*this, {Base.Values, Wide ? Wide->Values : Base.Values});
    varyForHand();
  }

  void runLightly() {
    if (Source.HasOpaqueAssumption)
      return;
    runEach({&Variations::varyValues, &Variations::keepRound, &Variations::nudge, &Variations::skewAll});
    varyForHand();
  }

private:
  void runEach(std::initializer_list<void (Variations::*)()> Kinds) {
    for (const auto Vary : Kinds) {
      Role = InferredLaunch::Role::Variation;
      nextKind();
      (this->*Vary)();
    }
    Role = InferredLaunch::Role::Variation;
  }

  void varyForHand() {
    if (Options.AnyLaunch)
      return;
    runEach({&Variations::nudge, &Variations::stretchGrid});
    Role = InferredLaunch::Role::Extreme;
    varyExtremes(*this, Base);
    for (const size_t Index : Counts)
      enlarge(Index);
  }

  /// A square grid hides which of its sides is which.
  void stretchGrid() {
    if (!Wide || Wide->Values.Grid.Y == 1)
      return;
    Trial Values = Wide->Values;
    Values.Grid.X += Base.Values.Grid.X;
    keep(Values);
  }

  /// A row that is kept in a fixed array, or counted in a narrow type, has a limit that the original lacks.
  void enlarge(size_t Index) {
    const int64_t Size = number(Base, Index);
    if (unit(Index) || Size <= 0 || Size > LongRow ||
        Finder.probe(Base.Values.with(Index, 8 * Size), Prober::Reject::Faulty).Steps < 5 * Base.Result.Steps / 4)
      return;
    const uint64_t Limit = std::exchange(Finder.Runner.StepLimit, LongRowSteps);
    for (int64_t Factor = std::min<int64_t>(LongRow / Size + 1, LongRowSteps / (Base.Result.Steps + 1)); Factor > 3;
         Factor /= 8)
      if (nextKind(); keep(Base.Values.with(Index, Factor * Size)).Clean)
        break;
    Finder.Runner.StepLimit = Limit;
  }

  void noteLimit(const std::string &Sentence) {
    if (!is_contained(Kept.Found.Limits, Sentence))
      Kept.Found.Limits.push_back(Sentence);
  }

  /// What fills the spare slots of a tile shows only on a partial one.
  void varyValues() {
    varyData(*this, Ragged ? *Ragged : Base);
    nextKind();
    varyChoices(*this, Base);
    varyComparands(*this, Base);
  }

  void noteRagged(std::optional<Sample> Found) {
    if (Found && !Ragged && Finder.works(Found->Result))
      Ragged = std::move(Found);
  }

  void rebase(Sample Better) {
    Base = std::move(Better);
    Finder.Runner.StepLimit = std::clamp(32 * Base.Result.Steps, LeastStepLimit, CpuStepLimit);
  }

  static int64_t number(const Sample &Of, size_t Index) { return Of.Values.number(Index); }

  /// Takes the trial as the base if it works and passes the test.
  bool adopt(const Trial &Values, function_ref<bool(const Probe &)> Test) {
    Probe Result = Finder.probe(Values);
    if (!Finder.works(Result) || !Test(Result))
      return false;
    rebase({Values, std::move(Result)});
    return true;
  }

  bool fillsAsMuch(const Probe &Result) const { return includes(Result.Fills, Base.Result.Fills); }

  /// Multiplies the sizes that bound no loop.
  Trial widened(Trial Values, int64_t Factor) const {
    for (const size_t Index : Counts)
      if (!unit(Index))
        Values.Values[Index].Value.Integer *= Factor;
    return Values;
  }

  /// The first launch that works may have skipped a loop whose tile is larger than any size tried so far.
  void deepen() {
    const auto GoesFurther = [&](const Probe &Result) {
      return Result.Barriers > Base.Result.Barriers && Result.Fills.size() > Base.Result.Fills.size();
    };
    for (const size_t Index : Counts)
      if (Base.Result.Fills != Finder.AllFills && Base.Result.Barriers < 4)
        adopt(Base.Values.with(Index, std::max<int64_t>(8 * number(Base, Index), 1)), GoesFurther);
  }

  /// If the number bounds a loop with a barrier, finds how much of it makes one more trip.
  void findUnit(size_t Index) {
    std::map<int64_t, std::optional<int64_t>> Known = {{number(Base, Index), Base.Result.Barriers}};
    const auto Barriers = [&](int64_t Value) {
      const auto [Entry, IsNew] = Known.try_emplace(Value);
      if (IsNew)
        if (const Probe Result = Finder.probe(Base.Values.with(Index, Value), Prober::Reject::Faulty); Result.Clean)
          Entry->second = Result.Barriers;
      return Entry->second;
    };
    const auto Other = Barriers(0) ? Barriers(0) : Barriers(4 * number(Base, Index));
    if (Other == int64_t(Base.Result.Barriers) || Base.Result.Barriers == 0)
      return;
    const Dim3 &Block = Base.Values.Block;
    std::set<int64_t> Candidates = Finder.Hints;
    Candidates.insert({1, 2, 4, 8, 16, 32, 64, 128, 256, 512, Block.X, Block.Y, int64_t(Block.volume())});
    for (const size_t Each : Counts)
      Candidates.insert(std::max<int64_t>(number(Base, Each), 1));
    const auto AddsOneTrip = [&](int64_t Unit) {
      for (const int64_t Trips : {1, 2, 3})
        if (!Barriers(Trips * Unit) || Barriers((Trips + 1) * Unit) <= Barriers(Trips * Unit))
          return false;
      const int64_t Trip = *Barriers(3 * Unit) - *Barriers(2 * Unit);
      return !Barriers(10 * Unit) || Barriers(10 * Unit) == *Barriers(2 * Unit) + 8 * Trip;
    };
    int64_t Unit = 0;
    const int64_t Largest = 4 * std::max<int64_t>(number(Base, Index), Block.volume());
    for (const int64_t Candidate : Candidates) {
      if (Candidate > (Unit ? Unit + Unit / 8 : Largest))
        break;
      // Ten trips cannot tell 31 from 32, so the rounder one wins.
      if ((!Unit || countr_zero(uint64_t(Candidate)) > countr_zero(uint64_t(Unit))) && AddsOneTrip(Candidate))
        Unit = Candidate;
    }
    if (!Unit || !Slots[Index].Place)
      return;
    Kept.Units[*Slots[Index].Place] = Unit;
    adopt(Base.Values.with(Index, 3 * Unit), [&](const Probe &Result) { return fillsAsMuch(Result); });
    if (onlyWholeTiles(Index))
      noteLimit(formatv("'{0}' was tried only in multiples of {1}, as the original has no guard for a partial tile",
                        Source.Parameters[*Slots[Index].Argument].Name, Unit));
  }

  /// Where no number bounds a loop, lengths or offsets in a buffer may. Seeded ones make any number of trips.
  void lengthenByIndices() {
    const auto Longer = [&](const Probe &Result) {
      return Result.Barriers > Base.Result.Barriers && fillsAsMuch(Result);
    };
    for (const size_t Index : seq(Slots.size())) {
      if (!Kept.Units.empty() || !Base.Result.Barriers || Base.Values.Values[Index].What != Term::Kind::Indices)
        continue;
      const uint64_t Before = Base.Result.Barriers;
      for (const int64_t Tiles : {4, 5, 7, 9})
        if (Base.Result.Barriers < 3 * Before)
          adopt(Base.Values.with(Index, Term{.What = Term::Kind::Indices, .Range = Tiles * longestTile()}), Longer);
    }
  }

  int64_t longestTile() const { return std::max<int64_t>(Finder.span(Base.Values.Block), Base.Values.Block.volume()); }

  /// Small indices and NaNs both make different results look alike.
  void enrichData() {
    const uint64_t Limit = std::exchange(Finder.Runner.StepLimit, 0);
    for (const auto &[Index, Each] : enumerate(Slots)) {
      Finder.Runner.StepLimit = std::min(Limit, 2 * Base.Result.Steps + 1000);
      if (Each.pointsToIntegers())
        adopt(Base.Values.with(Index, Term{Term::Kind::Data}), [&](const Probe &Result) {
          return fillsAsMuch(Result) && Result.Barriers == Base.Result.Barriers &&
                 Result.TotalBytes == Base.Result.TotalBytes;
        });
    }
    Finder.Runner.StepLimit = Limit;
    if (!Base.Result.WritesNaN)
      return;
    Trial Positive = Base.Values;
    for (const auto &[Each, Value] : zip(Slots, Positive.Values))
      if (Each.pointsToFloats() && Value.What == Term::Kind::Data)
        Value.What = Term::Kind::Positive;
    adopt(Positive, [&](const Probe &Result) { return fillsAsMuch(Result) && !Result.WritesNaN; });
  }

  /// The fast side of an alignment guard: every size and stride a multiple of 16 bytes, even in 1-byte elements.
  void keepRound() {
    Trial Values = Base.Values;
    for (const size_t Index : Counts)
      if (unit(Index) != 1 && number(Base, Index) > 0)
        Values.Values[Index].Value.Integer =
            alignTo(number(Base, Index), std::lcm(16, std::max<int64_t>(unit(Index), 1)));
    nextKind();
    keep(Values);
  }

  void varyTrips(bool Cautious) {
    for (const size_t Index : Counts) {
      const int64_t Unit = unit(Index);
      for (const int64_t Trips : TripCounts) {
        nextKind(); // These are never left out.
        if (Unit && (Trips || !Cautious))
          keep(Base.Values.with(Index, Trips * Unit));
      }
      if (Unit <= 1 || Cautious)
        continue;
      keepFinest([&](int64_t Granule) { return Base.Values.with(Index, Granule); });
      nextKind();
      noteRagged(keepFinest([&](int64_t Granule) { return Base.Values.with(Index, 2 * Unit + Granule); }));
      keepFinest([&](int64_t Granule) { return Base.Values.with(Index, 4 * Unit - Granule); });
    }
  }

  /// Finds a launch with several blocks along each axis that the kernel uses.
  void widen() {
    if (Base.Values.FirstBlocks) {
      Trial Two = Base.Values;
      Two.FirstBlocks *= 2;
      nextKind();
      keep(Two);
      return;
    }
    const std::array<bool, 3> &Uses = Finder.Subject.Original->UsesBlockIndex;
    const unsigned Blocks = count(Uses, true) == 1 ? 3 : 2;
    const Dim3 &One = Base.Values.Grid;
    const Dim3 Grids[] = {
        {One.X * (Uses[0] ? Blocks : 1), One.Y * (Uses[1] ? Blocks : 1), One.Z * (Uses[2] ? Blocks : 1)},
        {One.X * (Uses[0] ? 2 : 1), One.Y, One.Z},
        {One.X, One.Y * (Uses[1] ? 2 : 1), One.Z}};
    for (const Dim3 &Grid : Grids) {
      if (Grid == One)
        continue;
      Trial Spread = Base.Values;
      Spread.Grid = Grid;
      std::vector<Trial> Tries = {widened(Spread, Blocks), Spread, Finder.scaled(Spread, Blocks)};
      for (const size_t Index : Counts)
        Tries.push_back(Spread.with(Index, Blocks * number(Base, Index)));
      for (const Trial &Values : Tries) {
        nextKind();
        if (Probe Result = keep(Values); Finder.works(Result)) {
          Wide = {Values, std::move(Result)};
          return varyGrid();
        }
      }
    }
  }

  /// Where the grid sets the trip count, as it may in an n-body kernel, a longer grid is the only way to more trips.
  void varyGrid() {
    if (Wide->Result.Barriers <= Base.Result.Barriers || !Kept.Units.empty())
      return;
    for (const unsigned Blocks : {2, 5}) {
      Trial Longer = widened(Base.Values, Blocks);
      Longer.Grid.X *= Blocks;
      keep(Longer);
    }
  }

  /// A kernel that can tell its cluster's shape is run in the others that it may get.
  void varyCluster() {
    if (!Options.VaryCluster)
      return;
    std::vector<Dim3> Shapes = knownClusters(Source, Options.Given);
    if (Shapes.empty() || Options.AnyLaunch)
      append_values(Shapes, Dim3{1}, Dim3{2}, Dim3{4});
    const Dim3 Old = Base.Values.Cluster.value_or(Dim3());
    for (const Dim3 &Shape : Shapes) {
      Trial Values = Base.Values;
      Values.Cluster = Shape;
      if (Values.FirstBlocks)
        Values.FirstBlocks = Shape.volume();
      else
        Values.Grid = Shape;
      const int64_t Growth = divideCeil(Shape.volume(), Old.volume());
      for (const Trial &Each : {widened(Values, Growth), Values, Finder.scaled(Values, Growth)})
        if (nextKind(); Shape == Old || Finder.works(keep(Each)))
          break;
    }
  }

  /// Each size a little short, and all at once.
  void nudge() {
    Trial All = Base.Values;
    for (const size_t Index : Counts) {
      // A loop that was unrolled by hand has its longest remainder here.
      if (!Options.AnyLaunch)
        nextKind();
      if (number(Base, Index) > 8)
        if (const auto Found =
                keepFinest([&](int64_t Granule) { return Base.Values.with(Index, number(Base, Index) - Granule); }))
          All.Values[Index] = Found->Values.Values[Index];
    }
    keep(All);
  }

  /// Ragged edges in every size at once: near the last block's end, inside the first tile, and just past it.
  void varyEdges() {
    if (Counts.empty())
      return;
    const Sample &From = Wide ? *Wide : Base;
    const auto Change = [&](const Sample &Start, function_ref<int64_t(int64_t)> Size) {
      Trial Values = Start.Values;
      for (const size_t Index : Counts)
        if (!onlyWholeTiles(Index) && unit(Index) != 1 && number(Start, Index) > 8)
          Values.Values[Index].Value.Integer = Size(number(Start, Index));
      return Values;
    };
    noteRagged(
        keepFinest([&](int64_t Granule) { return Change(From, [&](int64_t Size) { return Size - 3 * Granule; }); }));
    keepFinest([&](int64_t Granule) { return Change(Base, [&](int64_t) { return 5 * Granule; }); });
    keepFinest([&](int64_t Granule) { return Change(From, [&](int64_t) { return Base.Values.Block.X + Granule; }); });
  }

  /// One size at a time: odd, for strides and widths; even but no multiple of 4; small; and larger.
  void varyEachSize() {
    for (const size_t Index : Counts) {
      nextKind();
      // A row stride shows only from the second row, which may be the second block's.
      const auto Odd = [&](const Sample &From) {
        return keepFinest([&](int64_t Granule) { return From.Values.with(Index, number(From, Index) + Granule); });
      };
      if (unit(Index) != 1 && !(Wide && Odd(*Wide)))
        Odd(Base);
    }
    for (const size_t Index : Counts) {
      const Sample &From = Wide && Wide->Result.Steps < KeptBudget / 64 ? *Wide : Base;
      if (unit(Index) != 1)
        keep(From.Values.with(Index, number(From, Index) + 2));
      if (unit(Index))
        continue;
      for (const int64_t Size : {int64_t(0), int64_t(1), number(Base, Index) / 2 + 1, 3 * number(Base, Index)})
        keep(Base.Values.with(Index, Size));
    }
  }

  std::vector<size_t> narrowPointers() const {
    std::vector<size_t> Pointers;
    for (const auto &[Index, Each] : enumerate(Slots))
      if (Base.Result.Uses[Index].Elements && Each.Type->Element->Size % 16)
        Pointers.push_back(Index);
    return Pointers;
  }

  void skew(ArrayRef<size_t> Pointers, int64_t Granule) {
    const auto Skewed = [&](int64_t Offset) {
      Trial Values = Base.Values;
      for (const size_t Index : Pointers)
        Values.Values[Index].Offset = Offset;
      return Values;
    };
    if (!Pointers.empty())
      keepFinest(Skewed, Granule);
  }

  void skewAll() { skew(narrowPointers(), 1); }

  void varyAlignment() {
    const std::vector<size_t> Pointers = narrowPointers();
    skew(Pointers, 1);
    // A guard that tests one pointer for all of them shows only when the others are aligned.
    for (const size_t Index : Pointers)
      if (Pointers.size() > 1 && !Base.Result.Uses[Index].Written)
        skew(Index, 1);
    skew(Pointers, 2);
  }

  bool mayOverlap(size_t Output, size_t Input) const {
    const Slot &To = Slots[Output], &From = Slots[Input];
    return Output != Input && Base.Result.Uses[Output].Written && Base.Result.Uses[Input].Elements && To.Argument &&
           From.Argument && !To.Type->Restrict && !From.Type->Restrict &&
           (Options.OverlapAnyTypes || To.Type->Element == From.Type->Element);
  }

  /// An output on top of an input: in place, and as far ahead as one trip reads, where a prefetch would miss it.
  void varyOverlap() {
    if (!Options.Overlap)
      return;
    unsigned Pairs = 0;
    for (const size_t Output : seq(Slots.size())) {
      for (const size_t Input : seq(Slots.size())) {
        if (!mayOverlap(Output, Input) || ++Pairs > MaxOverlaps)
          continue;
        const auto Overlap = [&](int64_t Offset) {
          const Term Alias{.What = Term::Kind::Alias, .Count = int64_t(*Slots[Input].Argument), .Offset = Offset};
          return keep(Base.Values.with(Output, Alias)).Clean;
        };
        const int64_t Elements = Base.Result.Uses[Input].Elements;
        if (Base.Result.Barriers > 1 && !Overlap(alignTo(Elements / 3, 8)))
          Overlap(Base.Values.Block.volume());
        Overlap(0);
      }
    }
  }

  /// An index buffer may hold lengths or row offsets, and so set the trip count.
  void varyIndices() {
    const int64_t Span = longestTile();
    for (const auto &[Index, Value] : enumerate(Base.Values.Values)) {
      if (Value.What != Term::Kind::Indices && Value.What != Term::Kind::Ascending)
        continue;
      const Trial &From = Wide ? Wide->Values : Base.Values;
      for (const auto &[What, Range] :
           {std::pair{Term::Kind::Ascending, 5 * Span + 1}, std::pair{Term::Kind::Ascending, 2 * Span},
            std::pair{Term::Kind::Indices, 6 * Span}, std::pair{Term::Kind::Ascending, int64_t(1)},
            std::pair{Term::Kind::Indices, int64_t(1)}})
        keep(From.with(Index, Term{.What = What, .Range = Range}));
    }
  }

  Trial inBlock(const Dim3 &Block) const {
    Trial Values = Base.Values;
    Values.Block = Block;
    return Values;
  }

  /// Looks for sizes that suit the block, if those of the base do not.
  void keepBlock(const Dim3 &Block) {
    const uint64_t Limit = Finder.Runner.StepLimit;
    nextKind();
    if (const auto Other = Finder.climb(Block)) {
      record(Other->Result);
      keep(Finder.scaled(Other->Values, 3));
    } else {
      keep(inBlock(Block));
    }
    Finder.Runner.StepLimit = Limit;
  }

  void varyBlock() {
    const Dim3 &First = Base.Values.Block;
    for (const Dim3 &Block : ArrayRef(Finder.KnownBlocks).take_front(MaxBlocks))
      if (Block != First)
        keepBlock(Block);
    if (Source.BlocksAreFixed)
      return;
    Role = InferredLaunch::Role::OtherBlock;
    // One smaller block and one larger.
    std::set<bool> Seen;
    for (const Dim3 &Block : ArrayRef(Finder.GuessedBlocks).take_front(MaxBlocks)) {
      const bool Larger = Block.volume() > First.volume();
      if (Options.EveryBlock)
        nextKind();
      if (Block == First || (!Options.EveryBlock && Seen.contains(Larger)))
        continue;
      Trial Values = inBlock(Block);
      Probe Result = keep(Values);
      // More threads fill a tile in fewer rounds.
      if (Larger && Result.failed(cpu::Fault::Kind::OutOfBounds) && !Counts.empty()) {
        for (const size_t Index : Counts)
          Values = Values.with(Index, std::max<int64_t>(Values.number(Index) * First.volume() / Block.volume(), 1));
        Result = keep(Values);
      }
      if (Finder.works(Result))
        Seen.insert(Larger);
    }
    for (const unsigned Threads : Options.BlockSizes)
      if (Threads >= First.X)
        keepBlock(First.Y == 1 ? Dim3{Threads} : Dim3{First.X, Threads / First.X});
  }

  const Kernel &Source;
  ArrayRef<Slot> Slots;
  const InferenceOptions &Options;
  ArrayRef<size_t> Counts;
  Sample Base;
  std::optional<Sample> Wide;   ///< With several blocks.
  std::optional<Sample> Ragged; ///< With a partial last tile.
};

} // namespace

void varyFully(Search &Finder, Sample Start, Harvest &Kept) { Variations(Finder, std::move(Start), Kept).runFully(); }

void varyLightly(Search &Finder, Sample Start, Harvest &Kept) {
  Variations(Finder, std::move(Start), Kept).runLightly();
}

} // namespace memlift::checking
