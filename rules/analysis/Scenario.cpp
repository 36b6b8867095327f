#include "rules/analysis/Scenario.h"

#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Paths.h"
#include "rules/analysis/Population.h"
#include "rules/analysis/Sampling.h"

namespace memlift {
namespace {

constexpr int64_t MostThreads = 1024;
/// About two blocks for each multiprocessor of a large GPU, and enough for several waves.
constexpr int64_t SmallSide = 16, LargeSide = 128;

Scenario::Shape shapeOf(const ExpectedLaunch::Shape &Given) { return {Given.X, Given.Y, Given.Z}; }

bool isPossible(const std::optional<ExpectedLaunch::Shape> &Given, int64_t Most) {
  return Given && Given->X > 0 && Given->Y > 0 && Given->Z > 0 &&
         double(Given->X) * double(Given->Y) * double(Given->Z) <= double(Most);
}

/// The step of a loop whose trips the threads take in turns, which is as a rule the block's size.
std::optional<int64_t> strideOfThreads(Kernel &In) {
  for (const Node &Loop : In.Model.nodes()) {
    const std::optional<CountedLoop> Header = Loop.What == Node::Loop ? matchCountedLoop(In.Model, Loop) : std::nullopt;
    if (!Header || !Header->Step)
      continue;
    const std::optional<int64_t> Step = In.Values.evaluate(*Header->Step, *Loop.In, Loop.step()).constant();
    const Polynomial &Start = In.Values.evaluate(*Header->Start, *Loop.In, Loop.init());
    const auto IsIndex = [&](unsigned Number) { return !In.Values.symbol(Number).Register.empty(); };
    if (Step >= WarpLanes && Step <= MostThreads && llvm::all_of(Start.symbols(), IsIndex) &&
        patternOf(In.Values, Start).ByThread[0] == 1)
      return Step;
  }
  return std::nullopt;
}

/// The largest that keeps its threads inside the shared arrays. A block that has rows is no wider than a warp.
Scenario::Shape guessBlock(Kernel &In) {
  for (const ExpectedLaunch &Each : In.Expected)
    if (isPossible(Each.Block, MostThreads))
      return shapeOf(*Each.Block);
  Sampler Samples(In.Values);
  const auto Fits = [&](int64_t Width, int64_t Height) {
    const Sample Last = {.Thread = {Width - 1, Height - 1, 0}, .Block = {Width, Height, 1}};
    return llvm::all_of(Samples.threadBounds(), [&](const Sampler::ThreadBound &Limit) {
      return Samples.valueOf(Limit.Fact, Last).value_or(0) >= 0;
    });
  };
  const bool HasRows = llvm::any_of(In.Model.nodes(), [](const Node &Step) { return Step.ThreadAxis == 1; });
  const bool IsBounded = HasRows ? !Fits(1, MostThreads) : !Fits(2 * MostThreads, 1);
  const bool HasSize = In.Model.kernel().hasAttr<CUDALaunchBoundsAttr>();
  const int64_t Threads =
      HasSize ? In.Demand.Threads : strideOfThreads(In).value_or(IsBounded ? MostThreads : In.Demand.Threads);
  int64_t Width = HasRows ? std::min<int64_t>(WarpLanes, Threads) : Threads;
  while (Width > 1 && !Fits(Width, 1))
    Width /= 2;
  int64_t Height = HasRows ? Threads / Width : 1;
  while (Height > 1 && !Fits(Width, Height))
    Height /= 2;
  return Width * Height < WarpLanes ? Scenario::Shape{WarpLanes, 1, 1} : Scenario::Shape{Width, Height, 1};
}

/// Who shares out a loop's trips.
enum class Walker { Thread, Team, Grid };

Walker walkerOf(Kernel &In, const Node &Loop) {
  const std::optional<CountedLoop> Header = matchCounter(In.Model, Loop);
  if (!Header || !Header->Step)
    return Walker::Thread;
  const Polynomial &Step = In.Values.evaluate(*Header->Step, *Loop.In, Loop.step());
  const unsigned From = inputsOf(In.Values, Step);
  if (From & MadeOf::GridShape)
    return Walker::Grid;
  return From & MadeOf::BlockShape || Step.constant() >= WarpLanes ? Walker::Team : Walker::Thread;
}

bool holdsLoop(const KernelModel &Model, const Node &Loop) {
  return llvm::any_of(Model.nodes(Loop.body()), [&](const Node &Inner) {
    return Inner.What == Node::Loop && !isa<DoStmt>(Inner.Source) && !constantLimitOf(Model, Inner);
  });
}

} // namespace

int64_t guessedTrips(Kernel &In, const Scenario &Launch, const Node &Loop, const Polynomial *Condition) {
  // A loop that halves or doubles its counter is a tree over the block's threads.
  const auto *Step = dyn_cast_or_null<BinaryOperator>(Loop.step().Source);
  const bool HasBarrier = holdsBarrier(In.Model, Loop);
  if (Step && llvm::is_contained({BO_ShrAssign, BO_ShlAssign, BO_DivAssign, BO_MulAssign}, Step->getOpcode()))
    return llvm::Log2_64(HasBarrier ? Launch.threads() : WarpLanes);
  if (HasBarrier)
    return Launch.TileTrips;
  if (Condition && Launch.DataTrips && countsData(In.Values, *Condition))
    return *Launch.DataTrips;
  if (!Condition || holdsBarrier(In.Model, In.Model.root()))
    return Launch.OtherTrips;
  const Walker By = walkerOf(In, Loop);
  if (By == Walker::Grid)
    return holdsLoop(In.Model, Loop) ? 1 : Launch.GridTrips;
  if (By == Walker::Team || countsData(In.Values, *Condition) || holdsLoop(In.Model, Loop))
    return Launch.OtherTrips;
  // The innermost of a nest is as likely to be a filter's side as an array's.
  for (const Node *Outer = Loop.Parent; Outer; Outer = Outer->Parent)
    if (Outer->What == Node::Loop && !constantLimitOf(In.Model, *Outer) && walkerOf(In, *Outer) == Walker::Thread)
      return Launch.NestTrips;
  return Launch.WalkTrips;
}

SmallVector<Scenario, 2> knownScenarios(const Kernel &In) {
  SmallVector<Scenario, 2> All;
  for (const ExpectedLaunch &Each : In.Expected)
    if (isPossible(Each.Grid, INT64_MAX) && isPossible(Each.Block, MostThreads))
      All.push_back({shapeOf(*Each.Grid), shapeOf(*Each.Block), Each.DynamicShared, Each.Arguments});
  return All;
}

SmallVector<Scenario, 2> guessedScenarios(Kernel &In) {
  Scenario Small = {.Block = guessBlock(In), .IsGuess = true};
  for (const ExpectedLaunch &Each : In.Expected)
    Small.DynamicShared = std::max(Small.DynamicShared, Each.DynamicShared);
  const bool HasRows = llvm::any_of(In.Model.nodes(), [](const Node &Step) {
    return Step.What == Node::Call && Step.Callee->Function->getIdentifier() &&
           Step.Callee->Function->getName() == "__fetch_builtin_y" &&
           cast<NamedDecl>(Step.Callee->Function->getDeclContext())->getName().contains("blockIdx");
  });
  const auto GridOf = [&](int64_t Side) {
    return HasRows ? Scenario::Shape{Side, Side, 1} : Scenario::Shape{Side * Side, 1, 1};
  };
  Small.Grid = GridOf(SmallSide);
  Scenario Large = Small;
  Large.Grid = GridOf(LargeSide);
  Large.TileTrips = 16;
  Large.OtherTrips = 8;
  Large.WalkTrips = 32;
  Large.NestTrips = 3;
  // A large grid mostly has a thread for each element.
  Large.GridTrips = 1;
  return {Small, Large};
}

} // namespace memlift
