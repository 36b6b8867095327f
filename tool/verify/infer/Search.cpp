#include "tool/verify/infer/Search.h"

#include "tool/verify/Device.h"
#include "tool/verify/infer/Blocks.h"

using namespace llvm;

namespace memlift::checking {
namespace {

using Kind = cpu::Fault::Kind;

constexpr uint64_t SearchStepLimit = 5'000'000;
/// Steps for one pass over a list of block shapes.
constexpr uint64_t PassBudget = 60'000'000;
constexpr unsigned RandomTrials = 200;
constexpr int64_t LargestSize = 16384;
/// The first fits any axis. The second still numbers its threads in 31 bits. The third is for a kernel that divides
/// its work by the grid's size, which may leave nothing.
constexpr unsigned SampledGrids[] = {1 << 15, 1 << 20, 1 << 10};

} // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed): every run has to infer the same launches.
Search::Search(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options,
               const LaunchLine *Pattern)
    : Subject(Subject), Options(Options), Runner(Subject, Original, Options, Pattern),
      Points(Original.points(Subject.Original->Symbol)), Hints(sizeHints(*Subject.Source)),
      GuessedBlocks(guessBlocks(*Subject.Source, *Subject.Original)) {
  // With no shared memory, a store to a generic address is no fill.
  if (Runner.facts().StaticSharedBytes || Runner.facts().UsesDynamicShared)
    AllFills = Original.sharedWrites(Subject.Original->Symbol);
  for (const auto &[Index, Each] : enumerate(Runner.slots()))
    if (Each.isCount())
      Counts.push_back(Index);
  if (Pattern)
    Cluster = Pattern->Cluster;
  const auto Know = [&](const std::optional<Dim3> &Block) {
    if (Block && !is_contained(KnownBlocks, *Block))
      KnownBlocks.push_back(*Block);
  };
  Know(Runner.facts().RequiredBlock);
  for (const LaunchSite &Site : Subject.Source->Sites)
    Know(Site.Block);
  for (const LaunchLine &Line : Options.Given)
    Know(Line.Block);
  erase_if(GuessedBlocks, [&](const Dim3 &Block) { return is_contained(KnownBlocks, Block); });
}

Probe Search::probe(const Trial &Values, Prober::Reject Standard) {
  Probe Result = Runner.run(Values, Standard);
  if (Result.Failure && !stuck() && (Result.failed(Kind::Unmodelled) || !Obstacle))
    Obstacle = {Values, Result};
  if (Result.Failure && Runner.Audit)
    Failures.push_back({Values, Result});
  return Result;
}

bool Search::works(const Probe &Result) const {
  const bool CanWrite =
      any_of(Runner.slots(), [](const Slot &Each) { return Each.isPointer(); }) &&
      any_of(Points, [](const cpu::Point &Each) { return Each.Use.Effects & cpu::MemoryUse::WritesGlobal; });
  return Result.Clean && (AllFills.empty() || !Result.Fills.empty()) && (Result.WritesResult || !CanWrite);
}

bool Search::exhausted() const { return Runner.Spent > PassEnd || Runner.outOfBudget() || stuck(); }

int64_t Search::span(const Dim3 &Block) const {
  int64_t Size = std::max<int64_t>({Block.X, Block.Y, 16});
  for (const int64_t Hint : Hints)
    if (Hint <= 128 && Hint % Size == 0)
      Size = Hint;
  return Size;
}

Trial Search::uniform(const Dim3 &Block, int64_t Size) const {
  Trial Result{.Grid = Cluster.value_or(Runner.facts().Cluster), .Block = Block, .Cluster = Cluster};
  for (const auto &[Index, Each] : enumerate(Runner.slots())) {
    Term &Value = Result.Values.emplace_back();
    if (Each.pointsToIntegers())
      Value = {.What = Term::Kind::Indices, .Range = Size};
    else if (Each.isPointer())
      Value.What = Term::Kind::Data;
    else if (Each.Type->isFloat()) // Neither 0 nor 1, and not all equal, so that each shows in the result.
      Value.Value.Real = 0.375 + 0.25 * double(Index % 4);
    else if (Each.isCount())
      Value.Value.Integer = Each.Type->Size == 1 ? std::min<int64_t>(Size, 64) : Size;
    else if (!Each.IsState)
      Value.Value.Integer = Each.Type->Enumerators.empty() ? 1 : Each.Type->Enumerators.front();
  }
  return Result;
}

Trial Search::scaled(Trial Values, int64_t Factor) const {
  for (const size_t Index : Counts)
    Values.Values[Index].Value.Integer = uint64_t(Values.number(Index)) * Factor;
  return Values;
}

std::vector<Comparand> Search::comparands(size_t Index) const {
  const Slot &Of = Runner.slots()[Index];
  const auto &All = Of.isPointer() ? Options.Compared.OfContents : Options.Compared.OfValue;
  const auto Found = Of.Place ? All.find(*Of.Place) : All.end();
  std::vector<Comparand> Result = Found == All.end() ? std::vector<Comparand>() : Found->second;
  const bool TakesReals = Of.isPointer() ? Of.pointsToFloats() : Of.Type->isFloat();
  const bool TakesIntegers = Of.isPointer() ? Of.pointsToIntegers() : Of.Type->isInteger();
  erase_if(Result, [&](const Comparand &Each) {
    return Each.Value.real() != 0 && !(Each.Value.Real ? TakesReals : TakesIntegers);
  });
  for (Comparand &Each : Result)
    if (Each.Value.real() == 0)
      Each.Value = {};
    else if (Of.Type->What == DataType::Kind::Unsigned)
      Each.Value.Integer &= maskTrailingOnes<uint64_t>(8 * Of.Type->Size);
  return Result;
}

Trial Search::shake(Trial Values, bool All) {
  const auto Pick = [&](ArrayRef<int64_t> Choices) { return Choices[Random() % Choices.size()]; };
  const int64_t Span = span(Values.Block);
  const std::vector<int64_t> Constants(Hints.begin(), Hints.end());
  for (const auto &[Index, Each, Value] : enumerate(Runner.slots(), Values.Values)) {
    if (!All && Random() % 3)
      continue;
    if (const auto Tested = comparands(Index); !Tested.empty() && !Each.isPointer() && Random() % 2)
      if (const Comparand &One = Tested[Random() % Tested.size()];
          (One.Equal || One.Value.real() > 0) && (!All || One.Value.real() != 0)) {
        Value.Value = One.Value;
        continue;
      }
    const int64_t Constant = Constants.empty() ? 8 : Pick(Constants);
    int64_t Size = Pick(
        {0, 1, 2, 3, 4, Values.Block.X, Values.Block.X, Span, Span, 2 * Span, 4 * Span, Constant, Constant, Span + 3});
    for (const LaunchSite &Site : Subject.Source->Sites)
      if (Each.Argument && *Each.Argument < Site.Arguments.size() && Random() % 2)
        if (const auto Passed = Site.Arguments[*Each.Argument]; Passed >= -1024 && Passed <= 1024)
          Size = *Passed;
    // A size of 0 is a fine variation, but leaves a base with half its work undone.
    if (All && Size == 0)
      Size = 2;
    if (Each.pointsToIntegers() && Random() % 3)
      Value = {.What = Term::Kind::Indices, .Range = std::max<int64_t>(Size, 1)};
    else if (Each.pointsToIntegers())
      Value = {.What = Term::Kind::Ascending, .Range = Pick({1, std::max<int64_t>(Size, 1)})};
    else if (Each.isCount())
      Value.Value.Integer = Size;
    else if (!Each.Type->Enumerators.empty())
      Value.Value.Integer = Pick(Each.Type->Enumerators);
    else if (Each.Type->What == DataType::Kind::Bool)
      Value.Value.Integer = Pick({0, 1});
  }
  return Values;
}

std::optional<Sample> Search::attempt(const Trial &Values) {
  Latest = exhausted() ? Probe() : probe(Values);
  if (Latest.failed(Kind::StepLimit) && (!TooLong || TooLong->Block == Values.Block))
    TooLong = Values;
  if (!TooLarge && Latest.failed(Kind::OutOfBounds) && Latest.Failure->Offset >= MaxBufferBytes)
    TooLarge = Values;
  if (Latest.Clean && !Idle)
    Idle = Latest.Line;
  return works(Latest) ? std::optional(Sample{Values, Latest}) : std::nullopt;
}

/// Often one number counts the rounds of a loop, while the others are strides that have to stay large.
std::optional<Sample> Search::shorten(const Trial &Values) {
  for (const size_t Index : reverse(seq(Values.Values.size()))) {
    if (!Runner.slots()[Index].isCount())
      continue;
    Trial Shorter = Values;
    int64_t &Size = Shorter.Values[Index].Value.Integer;
    Size = std::max<int64_t>(Size / 8, 1);
    if (auto Base = attempt(Shorter))
      return Base;
  }
  return std::nullopt;
}

std::optional<Sample> Search::climb(const Dim3 &Block) {
  PassEnd = std::max(PassEnd, Runner.Spent + SearchStepLimit);
  Runner.StepLimit = SearchStepLimit;
  const bool HasSizes =
      any_of(Runner.slots(), [](const Slot &Each) { return Each.isCount() || Each.pointsToIntegers(); });
  const int64_t Span = span(Block);
  std::optional<Trial> Long;
  // Larger sizes help a launch that did nothing, or whose rows overlapped, but not one that overran a tile.
  for (int64_t Size = Span; Size <= LargestSize; Size *= 2) {
    const Trial Values = uniform(Block, Size);
    if (auto Base = attempt(Values); Base || !HasSizes)
      return Base;
    if (Latest.failed(Kind::StepLimit))
      Long = Values;
    const bool Overran = Latest.failed(Kind::OutOfBounds) && !Latest.Failure->Buffer;
    if (Long || Overran || (Latest.Failure && Size >= 8 * Span))
      break;
  }
  for (int64_t Size = Span / 2; Size >= 1; Size /= 2) {
    // Small sizes can hide a wrong guess behind the kernel's own guards.
    if (Size < Block.X / 8 && !Long && !is_contained(KnownBlocks, Block))
      break;
    if (auto Base = attempt(uniform(Block, Size)))
      return Base;
  }
  return Long ? shorten(*Long) : std::nullopt;
}

std::optional<Sample> Search::searchBlocks(ArrayRef<Dim3> Blocks) {
  PassEnd = Runner.Spent + PassBudget;
  Runner.StepLimit = SearchStepLimit;
  // One run for each shape comes first, as most wrong guesses fail at once. One that is only slow, idle or short of
  // room between its rows is likely right.
  for (const Dim3 &Block : Blocks.size() > 1 ? Blocks : ArrayRef<Dim3>()) {
    if (auto Base = attempt(uniform(Block, span(Block))))
      return Base;
    const bool Promising = Latest.Clean || Latest.failed(Kind::StepLimit) || Latest.Racy;
    if (auto Base = Promising ? climb(Block) : std::nullopt)
      return Base;
  }
  PassEnd = Runner.Spent + PassBudget;
  for (const Dim3 &Block : Blocks)
    if (auto Base = exhausted() ? std::nullopt : climb(Block))
      return Base;
  const bool HasChoices = any_of(Runner.slots(), [](const Slot &Each) {
    return Each.isPointer() ? Each.pointsToIntegers() : !Each.Type->isFloat();
  });
  PassEnd = Runner.Spent + PassBudget;
  Runner.StepLimit = SearchStepLimit / 2;
  for (unsigned Count = 0; Count < RandomTrials && HasChoices && !Blocks.empty() && !exhausted(); ++Count) {
    const size_t Reach = Random() % Blocks.size() + 1;
    if (auto Base = attempt(shake(uniform(Blocks[Random() % Reach], 1), /*All=*/true)))
      return Base;
  }
  return std::nullopt;
}

std::optional<Sample> Search::attemptLong(const Trial &Values) {
  PassEnd = Runner.Spent;
  Runner.StepLimit = CpuStepLimit;
  Runner.expectLongRuns();
  return attempt(Values);
}

/// A kernel that shares a fixed amount of work among its blocks leaves little to each block of a large grid.
std::optional<Sample> Search::sampleGrid(Trial Values) {
  const std::array<bool, 3> &Uses = Subject.Original->UsesGridSize;
  if (!is_contained(Uses, true))
    return std::nullopt;
  const Dim3 Group = Cluster.value_or(Runner.facts().Cluster);
  Values.FirstBlocks = Group.volume();
  for (const unsigned Blocks : SampledGrids) {
    const auto Side = [&](bool Used, unsigned Most, unsigned Unit) { return Used ? Most / Unit * Unit : Unit; };
    const unsigned Short = std::min(Blocks, SampledGrids[0]);
    Values.Grid = {Side(Uses[0], Blocks, Group.X), Side(Uses[1], Short, Group.Y), Side(Uses[2], Short, Group.Z)};
    if (auto Base = attemptLong(Values))
      return Base;
  }
  return std::nullopt;
}

std::optional<Sample> Search::fitPattern() {
  Runner.AllowSameValueWrites = true;
  Trial Values = Runner.pattern();
  std::vector<Trial> Tries = {Values};
  if (const Dim3 One = Cluster.value_or(Runner.facts().Cluster); Values.Grid != One && !Values.FirstBlocks) {
    Values.Grid = One;
    Tries.insert(Tries.begin(), Values);
  }
  Runner.StepLimit = SearchStepLimit;
  for (const Trial &Each : Tries)
    if (Probe Result = probe(Each, Prober::Reject::Faulty); works(Result))
      return Sample{Each, std::move(Result)};
    else if (Result.failed(Kind::StepLimit))
      break;
  return std::nullopt;
}

std::optional<Sample> Search::findBase() {
  if (!Options.VaryCluster)
    return findBaseInCluster();
  std::vector<Dim3> Shapes = knownClusters(*Subject.Source, Options.Given);
  if (Shapes.empty())
    Shapes = {{2}, {4}, {8}, {2, 2}, {1}};
  for (const Dim3 &Shape : Shapes) {
    Cluster = Shape;
    if (auto Base = findBaseInCluster())
      return Base;
  }
  return std::nullopt;
}

/// If the likely blocks fail, tries all, and allows what mostly means that a guess is wrong.
std::optional<Sample> Search::searchLeniently(ArrayRef<Dim3> Likely, ArrayRef<Dim3> All) {
  if (auto Base = searchBlocks(Likely); Base || (!Runner.SawUnderrun && Runner.AllowSameValueWrites))
    return Base;
  Runner.AllowUnderrun = Runner.AllowSameValueWrites = true;
  return searchBlocks(All);
}

std::optional<Sample> Search::findBaseInCluster() {
  Runner.AllowSameValueWrites = !KnownBlocks.empty();
  if (auto Base = KnownBlocks.empty() ? std::nullopt : searchLeniently(KnownBlocks, KnownBlocks))
    return Base;
  // The host code's own blocks are facts. If the kernel fails on them, a guess that runs clean would only mislead.
  const bool Stated = !Options.Given.empty() || Runner.facts().RequiredBlock ||
                      any_of(Subject.Source->Sites, [](const LaunchSite &Site) { return Site.BlockIsDirect; });
  if (!Stated && !TooLong && !TooLarge) {
    // A few threads are too few to collide, so such a guess runs clean whether or not it is right.
    std::vector<Dim3> Likely = GuessedBlocks;
    if (is_contained(Subject.Original->UsesThreadIndex, true))
      erase_if(Likely, [](const Dim3 &Block) { return Block.volume() < 16; });
    Runner.AllowUnderrun = Runner.AllowSameValueWrites = false;
    if (auto Base = searchLeniently(Likely, GuessedBlocks))
      return Base;
  }
  if (auto Base = TooLong ? attemptLong(Trial(*TooLong)) : std::nullopt)
    return Base;
  const std::optional<Trial> &Large = TooLong ? TooLong : TooLarge;
  return Large ? sampleGrid(*Large) : std::nullopt;
}

} // namespace memlift::checking
