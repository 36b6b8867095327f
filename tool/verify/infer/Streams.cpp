#include "tool/verify/infer/Streams.h"

#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace memlift::checking {
namespace {

/// More than a batch of 32 where nvcc leaves the loop as it is, and several where it unrolls it.
constexpr uint32_t LeastTrips = 40;
constexpr uint32_t UsualUnrolling = 4;
/// Two warps and a half, and a multiple of 16 bytes in any type.
constexpr int64_t FewRows = 80;
constexpr unsigned FewThreads = 96;
constexpr uint64_t LongSteps = 1'000'000;
constexpr unsigned MaxDoublings = 10, MaxPointers = 6, MaxPairs = 8;

/// The trips of the longest loop that has more in Longer.
uint32_t grownTrips(const Probe &Longer, const Probe &Shorter) {
  uint32_t Most = 0;
  for (const auto &[Branch, Trips] : Longer.Trips)
    if (const auto Before = Shorter.Trips.find(Branch); Before == Shorter.Trips.end() || Before->second < Trips)
      Most = std::max(Most, Trips);
  return Most;
}

class StreamVariations {
public:
  StreamVariations(Keeper &Out, Sample From)
      : Out(Out), Finder(Out.Finder), Slots(Finder.Runner.slots()), Long(std::move(From)),
        Wanted(std::max(LeastTrips, *Finder.Options.Batch + 8)) {}

  void keepLong() {
    if (Trial Smaller = Long.Values; !Finder.Subject.Source->BlocksAreFixed && Smaller.Block.X > FewThreads) {
      Smaller.Block.X = FewThreads;
      Long = tried(std::move(Smaller)).value_or(Long);
    }
    shrinkRows(Long, FewRows);
    for (const size_t Index : Finder.Counts)
      lengthen(Index);
    shrinkRows(Long, FewRows);
    keep(Long.Values);
  }

  void vary() {
    varySizes();
    varyWarps();
    varyAddresses();
    varyOverlap();
  }

private:
  Probe keep(const Trial &Values) {
    Out.nextKind();
    return Out.keep(Values);
  }

  std::optional<Sample> tried(Trial Values) {
    Probe Result = Finder.probe(Values);
    return Finder.works(Result) ? std::optional(Sample{std::move(Values), std::move(Result)}) : std::nullopt;
  }

  /// Makes a launch cheaper, by the numbers that bound no innermost loop.
  void shrinkRows(Sample &Of, int64_t Rows) {
    for (const size_t Index : Finder.Counts)
      if (Of.Values.number(Index) > Rows && !is_contained(Bounds, Index))
        if (auto Fewer = tried(Of.Values.with(Index, Rows));
            Fewer && !grownTrips(Of.Result, Fewer->Result) && Fewer->Result.Steps < Of.Result.Steps)
          Of = std::move(*Fewer);
  }

  /// A loop that strides over a block or a grid makes its second trip only after several doublings.
  void lengthen(size_t Index) {
    Sample Last = Long;
    for (unsigned Doublings = 0; Doublings < MaxDoublings && Last.Values.number(Index) > 0; ++Doublings) {
      std::optional<Sample> Next = tried(Last.Values.with(Index, 2 * Last.Values.number(Index)));
      // The rows may need a longer stride too.
      if (!Next)
        Next = tried(Finder.scaled(Last.Values, 2));
      if (!Next ||
          (Next->Result.Steps <= Last.Result.Steps && Next->Values.number(Index) > int64_t(Long.Values.Block.volume())))
        return;
      const uint32_t Trips = grownTrips(Next->Result, Last.Result);
      if (Trips && !is_contained(Bounds, Index))
        Bounds.push_back(Index);
      const uint32_t Enough = Next->Result.Steps > LongSteps ? Wanted / UsualUnrolling : Wanted;
      if (Trips >= 2 * Enough || (!Trips && Next->Result.Steps > LongSteps))
        return;
      Last = std::move(*Next);
      if (Trips)
        Long = Last;
      if (Trips >= Enough)
        return;
    }
  }

  /// Tails in aligned rows and in odd ones, and loops round the lengths of a batch.
  void varySizes() {
    for (const size_t Index : Bounds) {
      const int64_t Size = Long.Values.number(Index);
      for (const int64_t Other : {Size - 4, Size - 1})
        keep(Long.Values.with(Index, Other));
      for (const int64_t Other : {0, 1, 7, 33})
        keep(Long.Values.with(Index, Other));
    }
  }

  /// The last warp loses lanes to a guard, or never had them.
  void varyWarps() {
    Trial Fewer = Long.Values;
    for (const size_t Index : Finder.Counts)
      if (!is_contained(Bounds, Index) && Fewer.number(Index) > 8)
        Fewer = Fewer.with(Index, Fewer.number(Index) - 3);
    keep(Fewer);
    if (Finder.Subject.Source->BlocksAreFixed)
      return;
    Trial Partial = Long.Values;
    Partial.Block = Partial.Block.Y == 1 ? Dim3{40} : Dim3{10, 4};
    Partial.Grid.X *= Partial.FirstBlocks ? 1 : 2;
    keep(Partial);
  }

  void varyAddresses() {
    unsigned Count = 0;
    for (const auto &[Index, Each] : enumerate(Slots))
      if (Long.Result.Uses[Index].Elements && Each.Type->Element->Size % 16 && ++Count <= MaxPointers) {
        Trial Skewed = Long.Values;
        Skewed.Values[Index].Offset = Count % 2 ? 1 : 2;
        keep(Skewed);
      }
  }

  /// Threads race on most overlaps, and one thread on none.
  Sample lone() {
    Sample Result = Long;
    if (!Finder.Subject.Source->BlocksAreFixed) {
      // It makes as many trips of a loop over the block as all the threads did.
      Trial Values = Long.Values;
      Values.Block = {};
      for (const size_t Index : Bounds)
        Values = Values.with(Index, std::min<int64_t>(Values.number(Index), UsualUnrolling * Wanted));
      if (std::optional<Sample> One = tried(Values))
        return std::move(*One);
    }
    shrinkRows(Result, 1);
    return Result;
  }

  bool mayAlias(size_t Index) const {
    return Long.Result.Uses[Index].Elements && Slots[Index].Argument && !Slots[Index].Type->Restrict;
  }

  /// An output just behind, on and just ahead of another buffer, a stride ahead, and half way through it.
  void varyOverlap() {
    SmallVector<std::pair<size_t, size_t>> Pairs;
    for (const size_t Output : seq(Slots.size()))
      for (const size_t Other : seq(Slots.size()))
        if (Output != Other && mayAlias(Output) && mayAlias(Other) && Long.Result.Uses[Output].Written)
          Pairs.emplace_back(Output, Other);
    if (!Finder.Options.Overlap || Pairs.empty())
      return;
    const Sample One = lone();
    const auto Alias = [&](const Sample &From, size_t Moved, size_t Host, int64_t Offset) {
      return keep(
                 From.Values.with(
                     Moved, Term{.What = Term::Kind::Alias, .Count = int64_t(*Slots[Host].Argument), .Offset = Offset}))
          .Clean;
    };
    std::set<int64_t> Offsets = {0, 1};
    for (const size_t Index : Finder.Counts)
      if (Offsets.size() < 4 && One.Values.number(Index) > 0)
        Offsets.insert(One.Values.number(Index));
    for (const auto &[Output, Other] : ArrayRef(Pairs).take_front(MaxPairs)) {
      const int64_t Elements = One.Result.Uses[Other].Elements;
      for (const int64_t Offset : Offsets)
        if (Offset < Elements)
          Alias(One, Output, Other, Offset);
      Alias(One, Output, Other, Elements / 2);
      Alias(One, Output, Other, Elements - 1);
      Alias(One, Other, Output, 1);
    }
    Alias(Long, Pairs.front().first, Pairs.front().second, 0);
  }

  Keeper &Out;
  Search &Finder;
  ArrayRef<Slot> Slots;
  Sample Long;
  uint32_t Wanted;
  SmallVector<size_t> Bounds; ///< The numbers that bound an innermost loop.
};

} // namespace

void varyStreams(Keeper &Out, const Sample &From, bool OnlyRound) {
  const uint64_t Limit = Out.Finder.Runner.StepLimit, Steps = Out.Kept.Steps;
  Out.Finder.Runner.StepLimit = std::max(Limit, 8 * LongSteps);
  StreamVariations Variations(Out, From);
  Variations.keepLong();
  Out.Role = InferredLaunch::Role::Variation;
  if (!OnlyRound)
    Variations.vary();
  // These have limits of their own, and leave the budget to the other kinds.
  std::tie(Out.Finder.Runner.StepLimit, Out.Kept.Steps) = std::tie(Limit, Steps);
}

} // namespace memlift::checking
