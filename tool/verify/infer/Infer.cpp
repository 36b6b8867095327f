// The second half of inference: from one launch that works, the variations on which rewrites go wrong.
#include "tool/verify/infer/Infer.h"

#include "tool/verify/Device.h"
#include "tool/verify/infer/Search.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace llvm;

namespace memlift::checking {
namespace {

using Kind = cpu::Fault::Kind;

/// Once the kept launches take this many steps, each later kind of variation gets one launch.
constexpr uint64_t KeptBudget = 6'000'000;
constexpr uint64_t LeastStepLimit = 1'000'000;
constexpr unsigned MaxShakes = 40, MaxOverlaps = 6, MaxBlocks = 10;
/// The last is more than any pipeline has stages.
constexpr int64_t TripCounts[] = {0, 1, 2, 3, 4, 5, 10};

Trial with(Trial Values, size_t Slot, int64_t Number) {
  Values.Values[Slot].Value.Integer = Number;
  return Values;
}

Trial with(Trial Values, size_t Slot, Term Value) {
  Values.Values[Slot] = std::move(Value);
  return Values;
}

/// Returns whether there was any.
bool dropMulticasts(std::vector<Term> &Terms) {
  bool Found = false;
  for (Term &Each : Terms) {
    Found |= dropMulticasts(Each.Items) || Each.What == Term::Kind::Multicast;
    if (Each.What == Term::Kind::Multicast)
      Each = {Term::Kind::Null};
  }
  return Found;
}

class Variations {
public:
  Variations(Search &Finder, Sample Start, const InferenceOptions &Options)
      : Finder(Finder), Source(*Finder.Subject.Source), Slots(Finder.Runner.slots()), Options(Options),
        Base(std::move(Start)), Units(Slots.size()) {
    for (const auto &[Index, Each] : enumerate(Slots))
      if (Each.isCount())
        Counts.push_back(Index);
  }

  void run() {
    Finder.Found.Lines.clear();
    rebase(Base);
    deepen();
    for (const size_t Index : Counts)
      findUnit(Index);
    enrichData();
    record(Base.Result);
    // Launches that break an assumption are undefined, and we cannot tell which would.
    const bool Cautious = Source.HasOpaqueAssumption;
    if (Cautious)
      Finder.Found.Limits.emplace_back("only round sizes and aligned pointers were tried, as the kernel has a "
                                       "__builtin_assume that is not a condition on its parameters");
    keepRound();
    varyTrips(Cautious);
    widen();
    if (!Cautious)
      for (const auto Vary :
           {&Variations::varyEdges, &Variations::varyAlignment, &Variations::varyEachSize, &Variations::varyOverlap,
            &Variations::varyChoices, &Variations::varyIndices, &Variations::varyBlock, &Variations::reachTheRest}) {
        KeptInKind = 0;
        (this->*Vary)();
      }
  }

private:
  void rebase(Sample Better) {
    Base = std::move(Better);
    Finder.Runner.StepLimit = std::clamp(32 * Base.Result.Steps, LeastStepLimit, CpuStepLimit);
  }

  static int64_t number(const Sample &Of, size_t Index) { return Of.Values.Values[Index].Value.Integer; }

  /// Takes the trial as the base if it works and passes the test.
  bool adopt(const Trial &Values, function_ref<bool(const Probe &)> Test) {
    Probe Result = Finder.probe(Values);
    if (!Finder.works(Result) || !Test(Result))
      return false;
    rebase({Values, std::move(Result)});
    return true;
  }

  bool fillsAsMuch(const Probe &Result) const { return includes(Result.Fills, Base.Result.Fills); }

  Trial scaled(Trial Values, int64_t Factor, bool Loops) const {
    for (const size_t Index : Counts)
      if (Loops || !Units[Index])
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
        adopt(with(Base.Values, Index, std::max<int64_t>(8 * number(Base, Index), 1)), GoesFurther);
  }

  /// If the number bounds a loop with a barrier, finds how much of it makes one more trip.
  void findUnit(size_t Index) {
    std::map<int64_t, std::optional<int64_t>> Known = {{number(Base, Index), Base.Result.Barriers}};
    const auto Barriers = [&](int64_t Value) {
      const auto [Entry, IsNew] = Known.try_emplace(Value);
      if (IsNew)
        if (const Probe Result = Finder.probe(with(Base.Values, Index, Value), Prober::Reject::Faulty); Result.Clean)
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
    int64_t &Unit = Units[Index];
    const int64_t Largest = 4 * std::max<int64_t>(number(Base, Index), Block.volume());
    for (const int64_t Candidate : Candidates) {
      if (Candidate > (Unit ? Unit + Unit / 8 : Largest))
        break;
      // Ten trips cannot tell 31 from 32, so the rounder one wins.
      if ((!Unit || countr_zero(uint64_t(Candidate)) > countr_zero(uint64_t(Unit))) && AddsOneTrip(Candidate))
        Unit = Candidate;
    }
    if (Unit)
      adopt(with(Base.Values, Index, 3 * Unit), [&](const Probe &Result) { return fillsAsMuch(Result); });
    if (onlyWholeTiles(Index))
      Finder.Found.Limits.push_back(
          formatv("'{0}' was tried only in multiples of {1}, as the original has no guard for a partial tile",
                  Source.Parameters[*Slots[Index].Argument].Name, Unit));
  }

  bool onlyWholeTiles(size_t Index) const {
    return !Options.AnyLaunch && Units[Index] > 1 && Slots[Index].Argument &&
           Source.Parameters[*Slots[Index].Argument].CountsWholeTiles;
  }

  /// Small indices and NaNs both make different results look alike.
  void enrichData() {
    const uint64_t Limit = std::exchange(Finder.Runner.StepLimit, 0);
    for (const auto &[Index, Each] : enumerate(Slots)) {
      Finder.Runner.StepLimit = std::min(Limit, 2 * Base.Result.Steps + 1000);
      if (Each.pointsToIntegers())
        adopt(with(Base.Values, Index, Term{Term::Kind::Data}), [&](const Probe &Result) {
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

  void record(const Probe &Result) {
    LaunchLine Line = Result.Line;
    // With no trip, nvcc may skip a read before the loop in one version only, so such a buffer keeps its usual size.
    for (const auto &[Index, Each] : enumerate(Slots))
      if (Each.Argument && Source.Parameters[*Each.Argument].ReadOutsideTileLoop && !Result.Uses[Index].Elements)
        if (Term &Value = Line.Arguments[*Each.Argument]; Value.makesBuffer())
          Value.Count = std::max<int64_t>(Value.Count, Base.Result.Uses[Index].Elements);
    if (!Texts.insert(printLaunchLine(Line)).second)
      return;
    Finder.Found.Lines.push_back(std::move(Line));
    Covered.insert(Result.Fills.begin(), Result.Fills.end());
    KeptSteps += Result.Steps;
    ++KeptInKind;
  }

  bool admissible(const Trial &Values) const {
    return none_of(Counts, [&](size_t Index) {
      const int64_t Number = Values.Values[Index].Value.Integer;
      return onlyWholeTiles(Index) && Number % Units[Index];
    });
  }

  bool overBudget() const { return KeptSteps > KeptBudget && KeptInKind > 0; }

  Probe keep(const Trial &Values) {
    if (!admissible(Values) || overBudget())
      return {};
    Probe Result = Finder.probe(Values);
    if (Result.Clean)
      record(Result);
    return Result;
  }

  /// Tries 1, 2, 4 and 8, for the smallest irregularity that the original's own vector accesses and checks allow.
  bool keepFinest(function_ref<Trial(int64_t)> Make, int64_t Granule = 1) {
    for (; Granule <= 8; Granule *= 2) {
      const Probe Result = keep(Make(Granule));
      if (Result.Clean || (Result.Failure && !Result.failed(Kind::Misaligned) && !Result.failed(Kind::Trap)))
        return Result.Clean;
    }
    return false;
  }

  /// The fast side of an alignment guard: every size and stride a multiple of 16 bytes, even in 1-byte elements.
  void keepRound() {
    Trial Values = Base.Values;
    for (const size_t Index : Counts)
      if (Units[Index] != 1 && number(Base, Index) > 0)
        Values.Values[Index].Value.Integer =
            alignTo(number(Base, Index), std::lcm(16, std::max<int64_t>(Units[Index], 1)));
    KeptInKind = 0;
    keep(Values);
  }

  void varyTrips(bool Cautious) {
    for (const size_t Index : Counts) {
      const int64_t Unit = Units[Index];
      for (const int64_t Trips : TripCounts) {
        KeptInKind = 0; // These are never left out.
        if (Unit && (Trips || !Cautious))
          keep(with(Base.Values, Index, Trips * Unit));
      }
      if (Unit <= 1 || Cautious)
        continue;
      keepFinest([&](int64_t Granule) { return with(Base.Values, Index, Granule); });
      KeptInKind = 0;
      keepFinest([&](int64_t Granule) { return with(Base.Values, Index, 2 * Unit + Granule); });
      keepFinest([&](int64_t Granule) { return with(Base.Values, Index, 4 * Unit - Granule); });
    }
  }

  /// Finds a launch with several blocks along each axis that the kernel uses.
  void widen() {
    if (Base.Values.FirstBlocks) {
      Trial Two = Base.Values;
      Two.FirstBlocks *= 2;
      KeptInKind = 0;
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
      std::vector<Trial> Tries = {scaled(Spread, Blocks, false), Spread, scaled(Spread, Blocks, true)};
      for (const size_t Index : Counts)
        Tries.push_back(with(Spread, Index, Blocks * number(Base, Index)));
      for (const Trial &Values : Tries) {
        KeptInKind = 0;
        if (Probe Result = keep(Values); Finder.works(Result)) {
          Wide = {Values, std::move(Result)};
          return varyGrid();
        }
      }
    }
  }

  /// Where the grid sets the trip count, as it may in an n-body kernel, a longer grid is the only way to more trips.
  void varyGrid() {
    if (Wide->Result.Barriers <= Base.Result.Barriers || any_of(Units, [](int64_t Unit) { return Unit != 0; }))
      return;
    for (const unsigned Blocks : {2, 5}) {
      Trial Longer = scaled(Base.Values, Blocks, false);
      Longer.Grid.X *= Blocks;
      keep(Longer);
    }
  }

  /// Ragged edges in every size at once: near the last block's end, inside the first tile, and just past it.
  void varyEdges() {
    if (Counts.empty())
      return;
    const Sample &From = Wide ? *Wide : Base;
    const auto Change = [&](const Sample &Start, function_ref<int64_t(int64_t)> Size) {
      Trial Values = Start.Values;
      for (const size_t Index : Counts)
        if (!onlyWholeTiles(Index) && Units[Index] != 1 && number(Start, Index) > 8)
          Values.Values[Index].Value.Integer = Size(number(Start, Index));
      return Values;
    };
    keepFinest([&](int64_t Granule) { return Change(From, [&](int64_t Size) { return Size - 3 * Granule; }); });
    keepFinest([&](int64_t Granule) { return Change(Base, [&](int64_t) { return 5 * Granule; }); });
    keepFinest([&](int64_t Granule) { return Change(From, [&](int64_t) { return Base.Values.Block.X + Granule; }); });
  }

  /// One size at a time: odd, for strides and widths; even but no multiple of 4; small; and larger.
  void varyEachSize() {
    for (const size_t Index : Counts) {
      KeptInKind = 0;
      // A row stride shows only from the second row, which may be the second block's.
      const auto Odd = [&](const Sample &From) {
        return keepFinest([&](int64_t Granule) { return with(From.Values, Index, number(From, Index) + Granule); });
      };
      if (Units[Index] != 1 && !(Wide && Odd(*Wide)))
        Odd(Base);
    }
    for (const size_t Index : Counts) {
      const Sample &From = Wide && Wide->Result.Steps < KeptBudget / 64 ? *Wide : Base;
      if (Units[Index] != 1)
        keep(with(From.Values, Index, number(From, Index) + 2));
      if (Units[Index])
        continue;
      for (const int64_t Size : {int64_t(0), int64_t(1), number(Base, Index) / 2 + 1, 3 * number(Base, Index)})
        keep(with(Base.Values, Index, Size));
    }
  }

  void varyAlignment() {
    std::vector<size_t> Pointers;
    for (const auto &[Index, Each] : enumerate(Slots))
      if (Base.Result.Uses[Index].Elements && Each.Type->Element->Size % 16)
        Pointers.push_back(Index);
    const auto Skew = [&](ArrayRef<size_t> Chosen, int64_t Granule) {
      return keepFinest(
          [&](int64_t Offset) {
            Trial Values = Base.Values;
            for (const size_t Index : Chosen)
              Values.Values[Index].Offset = Offset;
            return Values;
          },
          Granule);
    };
    if (Pointers.empty())
      return;
    Skew(Pointers, 1);
    // A guard that tests one pointer for all of them shows only when the others are aligned.
    for (const size_t Index : Pointers)
      if (Pointers.size() > 1 && !Base.Result.Uses[Index].Written)
        Skew(Index, 1);
    Skew(Pointers, 2);
  }

  bool mayOverlap(size_t Output, size_t Input) const {
    const Slot &To = Slots[Output], &From = Slots[Input];
    return Output != Input && Base.Result.Uses[Output].Written && Base.Result.Uses[Input].Elements && To.Argument &&
           From.Argument && !To.Type->Restrict && !From.Type->Restrict && To.Type->Element == From.Type->Element;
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
          return keep(with(Base.Values, Output, Alias)).Clean;
        };
        const int64_t Elements = Base.Result.Uses[Input].Elements;
        if (Base.Result.Barriers > 1 && !Overlap(alignTo(Elements / 3, 8)))
          Overlap(Base.Values.Block.volume());
        Overlap(0);
      }
    }
  }

  /// Flags, enumerators, a factor of zero, and optional pointers.
  void varyChoices() {
    for (const auto &[Index, Each] : enumerate(Slots)) {
      if (Each.Type->What == DataType::Kind::Bool)
        keep(with(Base.Values, Index, !number(Base, Index)));
      for (const int64_t Enumerator : ArrayRef(Each.Type->Enumerators).take_front(8))
        keep(with(Base.Values, Index, Enumerator));
    }
    for (const auto &[Index, Each] : enumerate(Slots)) {
      if (Each.Type->isFloat())
        keep(with(Base.Values, Index, Term{.Value = {0, 0.0}}));
      if (Base.Result.Uses[Index].Elements)
        keep(with(Base.Values, Index, Term{Term::Kind::Null}));
    }
  }

  /// An index buffer may hold lengths or row offsets, and so set the trip count.
  void varyIndices() {
    const int64_t Span = Finder.span(Base.Values.Block);
    for (const auto &[Index, Value] : enumerate(Base.Values.Values)) {
      if (Value.What != Term::Kind::Indices && Value.What != Term::Kind::Ascending)
        continue;
      const Trial &From = Wide ? Wide->Values : Base.Values;
      for (const auto &[What, Range] :
           {std::pair{Term::Kind::Ascending, 5 * Span + 1}, std::pair{Term::Kind::Ascending, 2 * Span},
            std::pair{Term::Kind::Indices, 6 * Span}, std::pair{Term::Kind::Ascending, int64_t(1)},
            std::pair{Term::Kind::Indices, int64_t(1)}})
        keep(with(From, Index, Term{.What = What, .Range = Range}));
    }
  }

  void varyBlock() {
    const bool Guess = Finder.KnownBlocks.empty();
    if (Guess && !Options.AnyLaunch)
      return;
    const uint64_t Limit = Finder.Runner.StepLimit;
    for (const Dim3 &Block : ArrayRef(Guess ? Finder.GuessedBlocks : Finder.KnownBlocks).take_front(MaxBlocks)) {
      Trial Values = Base.Values;
      Values.Block = Block;
      if (Block == Base.Values.Block)
        continue;
      if (Options.EveryBlock)
        KeptInKind = 0;
      if (Guess && Finder.works(keep(Values)) && !Options.EveryBlock)
        break;
      if (const auto Other = Guess ? std::nullopt : Finder.climb(Block)) {
        record(Other->Result);
        keep(scaled(Other->Values, 3, true));
      }
    }
    Finder.Runner.StepLimit = Limit;
  }

  /// Random trials, for the copies that only some combination of arguments reaches.
  void reachTheRest() {
    const uint64_t Budget = Finder.Runner.Spent + 2 * KeptBudget;
    for (unsigned Count = 0; Count < MaxShakes && Covered != Finder.AllFills && Finder.Runner.Spent < Budget; ++Count) {
      const Trial Values = Finder.shake(Count % 2 && Wide ? Wide->Values : Base.Values, /*All=*/false);
      if (!admissible(Values))
        continue;
      if (const Probe Result = Finder.probe(Values); Result.Clean && !includes(Covered, Result.Fills))
        record(Result);
    }
  }

  Search &Finder;
  const Kernel &Source;
  ArrayRef<Slot> Slots;
  const InferenceOptions &Options;
  Sample Base;
  std::optional<Sample> Wide;
  std::vector<size_t> Counts; ///< The slots that are plain integers.
  std::vector<int64_t> Units; ///< By slot: how much makes one more trip, or 0.

  StringSet<> Texts;
  std::set<cpu::SourceChain> Covered;
  uint64_t KeptSteps = 0;
  unsigned KeptInKind = 0;
};

} // namespace

Inference inferLaunches(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options) {
  Search Finder(Subject, Original, Options);
  if (std::optional<Sample> Base = Finder.findBase()) {
    Finder.Found.Works = true;
    Variations(Finder, std::move(*Base), Options).run();
    // A multicast address is null where the hardware has none.
    if (LaunchLine Plain = Finder.Found.Lines.front(); dropMulticasts(Plain.Arguments))
      Finder.Found.Lines.push_back(std::move(Plain));
  }
  if (Finder.Runner.outOfBudget())
    Finder.Found.Limits.push_back(formatv("inference stopped at its budget of {0} instructions", InferenceBudget));
  return std::move(Finder.Found);
}

} // namespace memlift::checking
