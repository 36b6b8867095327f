// Walks the model once for each launch, with two samples of the block's threads. One has a few lanes of every warp at
// scattered trips, and says how often things run. The other has two whole warps, and says how they touch memory.
#include "rules/analysis/Profile.h"

#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Operations.h"
#include "rules/analysis/Paths.h"
#include "rules/analysis/Traffic.h"
#include "rules/cost/Time.h"

#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

/// The sample of warps, and of their lanes: the first, the last, and one that lies in no halo if rows are 8 to 32 long.
constexpr size_t Picks = 32;
constexpr std::array<int64_t, 3> PickedLanes = {0, 20, WarpLanes - 1};
/// nvcc unrolls a loop whole up to about this many nodes, and else four times if its body is short.
constexpr int64_t MostUnrolledNodes = 2400, MostPartlyUnrolledNodes = 400, UsualUnroll = 4;
/// A launch for a check has a few blocks and is over at once. It says nothing of the kernel's use.
constexpr double EnoughBlocks = 100, EnoughMicroseconds = 20, EnoughBytes = 1 << 18;
constexpr size_t MostLaunches = 4;
constexpr double MostDataTrips = 4096;

/// The count in `#pragma unroll`, which is 0 if it has none.
std::optional<int64_t> unrollingAskedOf(const Node &Loop, const ASTContext &Context) {
  const auto *Written = dyn_cast_or_null<AttributedStmt>(Loop.Statement);
  for (const Attr *Each : Written ? Written->getAttrs() : ArrayRef<const Attr *>())
    if (const auto *Hint = dyn_cast<LoopHintAttr>(Each)) {
      const auto Count = Hint->getValue() ? Hint->getValue()->getIntegerConstantExpr(Context) : std::nullopt;
      return Count ? Count->getExtValue() : Hint->getState() == LoopHintAttr::Disable;
    }
  return std::nullopt;
}

/// The jump that ends the only arm of an `if`, if the statement is one.
const Node *jumpUnder(const Node &Statement) {
  if (Statement.What != Node::Branch || !Statement.Statement || Statement.Children[2]->Source)
    return nullptr;
  const Node *Last = &Statement.body();
  while (Last->What == Node::Sequence && !Last->Children.empty())
    Last = Last->Children.back();
  return Last->What == Node::Jump ? Last : nullptr;
}

class Profiler {
public:
  Profiler(Kernel &In, const Scenario &Launch);
  Workload run();

private:
  using Weights = SmallVector<double, 0>;
  /// How often each member of Spread stands for a run of the node that is being visited, and the lanes of Warps there.
  struct Reach {
    Weights Runs;
    SmallVector<bool, 2 * WarpLanes> Active;
    const Node *Arm = nullptr;
    double WarpRuns = 0, SlowestRuns = 0;
  };

  void visit(const Node &Step);
  void visitChildren(const Node &Step);
  void visitBranch(const Node &Branch);
  void visitLoop(const Node &Loop);
  Reach narrowed(const Polynomial &Condition, bool Wanted);
  Column tripsOf(const Node &Loop, const Polynomial *Condition);
  void noteChain(const Node &Write);
  LoopForm formOf(const Node &Loop, const Polynomial *Condition, int64_t Trips) const;
  bool isConstant(const Polynomial &Value, const Node *AlsoIn = nullptr) const;
  const Polynomial *conditionAt(const Node &Guard);
  void sumRuns(Reach &Part) const;
  Surroundings here() { return {Loops, InBody, Stretch, Now.WarpRuns, Now.SlowestRuns, Now.Arm, &Warps, Now.Active}; }

  Kernel &In;
  const Scenario &Launch;
  Population Spread, Warps;
  Traffic Memory;
  Reach Now;
  SmallVector<LoopForm> Loops;
  SmallVector<const VarDecl *> Unrolled; ///< For each, its counter if it is unrolled whole.
  unsigned InBody = 0, Stretch = 0;
  llvm::DenseMap<std::pair<unsigned, const Object *>, double> Updates; ///< By body, of each variable.
  Workload Result;
};

Column spreadOver(const Scenario &Launch) {
  Column Threads;
  for (size_t Pick = 0; Pick < Picks; ++Pick) {
    const int64_t First = int64_t(Pick) * Launch.warps() / int64_t(Picks) * WarpLanes;
    for (const int64_t Lane : PickedLanes)
      Threads.push_back(std::min(First + Lane, Launch.threads() - 1));
  }
  return Threads;
}

Column twoWarpsOf(const Scenario &Launch) {
  Column Threads;
  for (const int64_t Warp : {int64_t(0), std::min<int64_t>(Launch.warps() - 1, 1)})
    for (int64_t Lane = 0; Lane < WarpLanes; ++Lane)
      Threads.push_back(std::min(Warp * WarpLanes + Lane, Launch.threads() - 1));
  return Threads;
}

Profiler::Profiler(Kernel &In, const Scenario &Launch)
    : In(In), Launch(Launch), Spread(In.Values, Launch, spreadOver(Launch)),
      Warps(In.Values, Launch, twoWarpsOf(Launch)), Memory(In.Values, Launch) {
  Now.Runs.assign(Spread.size(), 1);
  Now.Active.assign(Warps.size(), true);
  sumRuns(Now);
}

/// A warp runs what any of its lanes does.
void Profiler::sumRuns(Reach &Part) const {
  std::array<double, WarpLanes> Sums = {}, Counts = {};
  for (size_t Member = 0; Member < Spread.size(); Member += PickedLanes.size()) {
    const int64_t Warp = Spread.threads()[Member] / WarpLanes;
    Sums[Warp] += std::ranges::max(ArrayRef(Part.Runs).slice(Member, PickedLanes.size()));
    ++Counts[Warp];
  }
  Part.WarpRuns = Part.SlowestRuns = 0;
  for (int64_t Warp = 0; Warp < Launch.warps(); ++Warp) {
    Part.WarpRuns += Sums[Warp] / Counts[Warp];
    Part.SlowestRuns = std::max(Part.SlowestRuns, Sums[Warp] / Counts[Warp]);
  }
}

const Polynomial *Profiler::conditionAt(const Node &Guard) {
  const Node &Test = isa<DoStmt>(Guard.Source) ? Guard.step() : Guard.condition();
  const auto *Condition = dyn_cast_or_null<Expr>(Test.Source);
  return Condition ? &In.Values.evaluate(*Condition, *Guard.In, Test) : nullptr;
}

/// Whether the compiler knows it, once it has unrolled the loops.
bool Profiler::isConstant(const Polynomial &Value, const Node *AlsoIn) const {
  return !inputsOf(In.Values, Value) && llvm::all_of(partsOf(In.Values, Value), [&](unsigned Number) {
    const Node *Loop = In.Values.symbol(Number).Loop;
    return Loop == AlsoIn ||
           llvm::none_of(Loops, [&](const LoopForm &Each) { return Each.Loop == Loop && Each.IsRolled; });
  });
}

/// Those of the present threads for which the condition comes out so.
Profiler::Reach Profiler::narrowed(const Polynomial &Condition, bool Wanted) {
  Reach Inner = Now;
  const Column Taken = Spread.valuesOf(Condition).Values, Lanes = Warps.valuesOf(Condition).Values;
  for (const auto [Runs, Value] : llvm::zip(Inner.Runs, Taken))
    Runs *= (Value != 0) == Wanted;
  for (const auto [Active, Value] : llvm::zip(Inner.Active, Lanes))
    Active &= (Value != 0) == Wanted;
  if (!llvm::is_contained(Inner.Active, true))
    Inner.Active = Now.Active;
  sumRuns(Inner);
  return Inner;
}

void Profiler::visitBranch(const Node &Branch) {
  visit(Branch.condition());
  const Polynomial *Condition = conditionAt(Branch);
  const Estimate Taken = Condition ? Spread.valuesOf(*Condition) : Estimate{.From = Estimate::RandomData};
  // A loop is not dead because an argument was taken for a size, as in `if (j > k)`.
  const bool IsRandom =
      Taken.From & Estimate::RandomData ||
      (Taken.From && !Branch.Children[2]->Source && llvm::count(Taken.Values, 0) == std::ssize(Taken.Values) &&
       llvm::any_of(In.Model.nodes(Branch), [](const Node &Step) { return Step.What == Node::Loop; }));
  const bool IsFolded = !IsRandom && isConstant(*Condition);
  if (Condition && !IsFolded)
    Result.Bodies[InBody].Work.Issued += Now.WarpRuns * Memory.indexingOf(*Condition, here());
  for (const bool Wanted : {true, false}) {
    const Node &Arm = *Branch.Children[Wanted ? 1 : 2];
    if (!Arm.Source)
      continue;
    Reach Inner = IsRandom ? Now : narrowed(*Condition, Wanted);
    Inner.Arm = IsFolded ? Now.Arm : &Arm;
    // Some lane of a warp is likely to take the first arm, and often one takes the other too.
    if (IsRandom && !Wanted) {
      for (double &Runs : Inner.Runs)
        Runs /= 2;
      sumRuns(Inner);
    }
    if (Inner.WarpRuns == 0)
      continue;
    const llvm::SaveAndRestore<Reach> Within(Now, std::move(Inner));
    visit(Arm);
  }
}

LoopForm Profiler::formOf(const Node &Loop, const Polynomial *Condition, int64_t Trips) const {
  LoopForm Form = {.Loop = &Loop, .Trips = Trips, .HasBarrier = holdsBarrier(In.Model, Loop)};
  const std::optional<CountedLoop> Header = matchCountedLoop(In.Model, Loop);
  Form.Counter = Header ? Header->Counter : nullptr;
  const std::optional<int64_t> Asked = unrollingAskedOf(Loop, In.Model.context());
  const int64_t Nodes = Loop.body().End - Loop.body().Index;
  if (Form.HasBarrier || !Condition)
    return Form;
  if (isConstant(*Condition, &Loop) && (Asked ? *Asked == 0 || *Asked >= Trips : Trips * Nodes <= MostUnrolledNodes))
    return {.Loop = &Loop, .Counter = Form.Counter, .Trips = Trips, .Unroll = Trips, .IsRolled = false};
  // The compiler works out the trips ahead only if the step is a constant.
  const bool CountsAhead = llvm::all_of(partsOf(In.Values, *Condition), [&](unsigned Number) {
    const Arithmetic::Symbol &Each = In.Values.symbol(Number);
    // A limit that is loaded is taken out of a loop that stores nothing.
    if (Each.Loop == &Loop && Each.Origin && Each.Origin->Place && Each.Origin->isMemoryAccess())
      return !changesIn(In.Values, In.Values.address(*Each.Origin), Loop) &&
             llvm::none_of(In.Model.nodes(Loop),
                           [](const Node &Step) { return Step.What == Node::Write && Step.isMemoryAccess(); });
    return Each.Loop != &Loop || !operationOf(In.Values, Number).Operands.empty() ||
           (Each.Step && Each.Step->constant());
  });
  Form.Unroll = Asked > 0 ? *Asked : CountsAhead && Nodes <= MostPartlyUnrolledNodes ? UsualUnroll : 1;
  return Form;
}

Column Profiler::tripsOf(const Node &Loop, const Polynomial *Condition) {
  SmallVector<LoopTest, 2> Tests;
  if (Condition)
    Tests.push_back({.Condition = Condition, .IsInTrip = isa<DoStmt>(Loop.Source)});
  for (const Node *Statement : Loop.body().Children)
    if (const Node *Jump = jumpUnder(*Statement); Jump && !Jump->isContinue())
      if (const Polynomial *Leaves = conditionAt(*Statement))
        Tests.push_back({.Condition = Leaves, .GoesOnIf = false, .IsInTrip = true});
  return Spread.tripCounts(Loop, Tests, guessedTrips(In, Launch, Loop, Condition));
}

void Profiler::visitLoop(const Node &Loop) {
  visit(Loop.init());
  const Polynomial *Condition = conditionAt(Loop);
  // A macro's `do ... while (0)` is no loop.
  if (Condition && *Condition == 0 && isa<DoStmt>(Loop.Source))
    return visit(Loop.body());
  const Column Trips = tripsOf(Loop, Condition);
  Reach Inner = Now;
  Column Done(Spread.size());
  // Multiples of an irrational number fall evenly, and those of different roots independently.
  const double Stride = std::sqrt(double(std::array{2, 3, 5, 7, 11, 13}[Loops.size() % 6]));
  for (size_t Member = 0; Member < Spread.size(); ++Member) {
    const size_t Pick = Member / PickedLanes.size();
    Inner.Runs[Member] *= double(Trips[Member]);
    Done[Member] = int64_t(std::fmod((double(Pick) + 0.5) * Stride, 1) * double(Trips[Member]));
  }
  sumRuns(Inner);
  if (Inner.WarpRuns == 0)
    return;
  const LoopForm Form = formOf(Loop, Condition, std::ranges::max(Trips));
  Spread.setTrips(Loop, std::move(Done));
  // The second warp is at the next run of the body, so that what holds for both holds for all.
  Column Second(Warps.size());
  std::fill(Second.begin() + WarpLanes, Second.end(), Form.inARow() < Form.Trips ? Form.inARow() : 0);
  Warps.setTrips(Loop, std::move(Second));

  const llvm::SaveAndRestore Outer(InBody, Form.IsRolled ? unsigned(Result.Bodies.size()) : InBody);
  if (Form.IsRolled) {
    Result.Bodies.push_back(
        {Loop.Index, Loop.End, Now.SlowestRuns, Inner.SlowestRuns, Inner.WarpRuns, unsigned(Form.Unroll)});
    Result.Bodies.back().IsUneven = !Condition || countsData(In.Values, *Condition);
  }
  const llvm::SaveAndRestore<Reach> Within(Now, std::move(Inner));
  Loops.push_back(Form);
  Unrolled.push_back(Form.IsRolled ? nullptr : Form.Counter);
  for (const Node *Part : ArrayRef(Loop.Children).drop_front())
    visit(*Part);
  Loops.pop_back();
  Unrolled.pop_back();
}

/// A variable that a loop updates makes a chain of instructions.
void Profiler::noteChain(const Node &Write) {
  const Object &Local = *Write.Targets.front();
  if (Loops.empty() || !Write.Place || !Write.Whole || !Write.Place->getType()->isFloatingType() ||
      In.Model.writesOf(Local).empty() || Loops.back().Loop->contains(birthOf(In.Model, Local)))
    return;
  double &Chain = Result.Bodies[InBody].Chain;
  // Trips that the compiler puts in a row each have a variable of their own, and go side by side.
  double SideBySide = 1;
  for (const LoopForm &Each : llvm::reverse(Loops)) {
    SideBySide *= Each.Loop->contains(birthOf(In.Model, Local)) ? double(Each.inARow()) : 1;
    if (Each.IsRolled)
      break;
  }
  Chain = std::max(Chain, Updates[{InBody, &Local}] += Now.SlowestRuns / SideBySide);
}

/// Threads that are known to leave the kernel, or a loop's trip, skip the rest.
void Profiler::visitChildren(const Node &Step) {
  std::optional<llvm::SaveAndRestore<Reach>> Before;
  for (const Node *Child : Step.Children) {
    visit(*Child);
    const Node *Jump = jumpUnder(*Child);
    if (!Jump || (Jump->Target->What != Node::Loop && Jump->Target != &In.Model.root()))
      continue;
    const Polynomial *Leaves = conditionAt(*Child);
    if (!Leaves || Spread.valuesOf(*Leaves).From != Estimate::Known)
      continue;
    if (!Before)
      Before.emplace(Now);
    if (Reach Rest = narrowed(*Leaves, false); Rest.WarpRuns > 0)
      Now = std::move(Rest);
    // If this block has no work, those that have are the ones to describe.
    else if (!(inputsOf(In.Values, *Leaves) & MadeOf::BlockIndex))
      return;
  }
}

void Profiler::visit(const Node &Step) {
  In.Model.spend(1);
  switch (Step.What) {
  case Node::Branch:
    return visitBranch(Step);
  case Node::Loop:
    return visitLoop(Step);
  case Node::Barrier:
  case Node::Fence:
    ++Stretch;
    if (const StringRef Name = calleeNameOf(Step.Source); Step.What == Node::Barrier || Name.contains("cluster_wait"))
      Result.Barriers.push_back({Step.Index, InBody, Now.SlowestRuns, Step.What == Node::Fence});
    return;
  case Node::Read:
  case Node::Write:
    if (Step.isMemoryAccess() && !Step.touches(Space::Local))
      Memory.add(Step, here());
    else if (Step.What == Node::Write)
      noteChain(Step);
    return;
  case Node::Call:
    // Nothing is known of a summary but that it is long.
    if (Step.Callee && Step.Callee->IsSummary)
      Result.Bodies[InBody].Work.Issued += Now.WarpRuns * 100;
    return visitChildren(Step);
  case Node::Sequence:
    if (Step.Source && !isa<CompoundStmt, SwitchCase, LabelStmt>(Step.Source) &&
        (Step.Statement || (Step.Parent->What == Node::Branch && Step.Parent->Statement)))
      Result.Bodies[InBody].Work.add(operationsIn(In.Values, Step, Unrolled), Now.WarpRuns);
    return visitChildren(Step);
  default:
    return visitChildren(Step);
  }
}

Workload Profiler::run() {
  const Node &Root = In.Model.root();
  Result = {
      .Blocks = Launch.blocks(), .Demand = In.Demand, .DynamicShared = Launch.DynamicShared, .IsGuess = Launch.IsGuess};
  Result.Demand.Threads = Launch.threads();
  Result.Demand.SharedBytes -= In.Changed.AddedShared;
  Result.Bodies.push_back({.Node = Root.Index, .End = Root.End, .WarpTrips = double(Launch.warps())});
  for (const ExpectedLaunch::Argument &Each : Launch.Arguments)
    Result.Arguments.push_back(Each.Value.value_or(0));
  visit(Root);
  Result.Uses = Memory.finish();
  return std::move(Result);
}

/// Few blocks on little data are taken for a check, which saves their profile.
bool isPlainlyACheck(const Scenario &Launch) {
  double Bytes = 0;
  for (const ExpectedLaunch::Argument &Each : Launch.Arguments)
    Bytes += double(Each.Bytes.value_or(0));
  return Launch.blocks() < EnoughBlocks && Bytes > 0 && Bytes < EnoughBytes;
}

/// Loops whose ends are loaded, as over the rows of a sparse matrix, are taken to go through their buffer once in all.
Workload profileKnown(Kernel &In, Scenario Launch) {
  Workload First = Profiler(In, Launch).run();
  for (const MemoryUse &Use : First.Uses)
    if (const Body &Loop = First.Bodies[Use.InBody];
        Loop.IsUneven && Use.Own.Step > 0 && Use.Own.Step <= Use.Own.Span && Use.Own.Covers > 0 && !Launch.DataTrips)
      Launch.DataTrips = std::llround(std::clamp(Loop.tripsEach() / Use.Own.Covers, 1.0, MostDataTrips));
  return Launch.DataTrips ? Profiler(In, Launch).run() : First;
}

struct Profiles {
  std::shared_ptr<const std::vector<Workload>> Launches;
};

} // namespace

std::vector<Workload> guessedWorkloadsOf(Kernel &In) {
  std::vector<Workload> All;
  for (const Scenario &Launch : guessedScenarios(In))
    All.push_back(Profiler(In, Launch).run());
  return All;
}

std::shared_ptr<const std::vector<Workload>> workloadsOf(Kernel &In) {
  auto &Known = In.Model.remembered<Profiles>().Launches;
  if (Known)
    return Known;
  std::vector<Workload> All;
  for (const Scenario &Launch : knownScenarios(In))
    if (All.size() < MostLaunches && !isPlainlyACheck(Launch))
      if (Workload Made = profileKnown(In, Launch);
          Made.Blocks >= EnoughBlocks ||
          timeOf(Made, {}, machineFor(FirstClusterArch)).Microseconds >= EnoughMicroseconds)
        All.push_back(std::move(Made));
  if (All.empty())
    All = guessedWorkloadsOf(In);
  return Known = std::make_shared<const std::vector<Workload>>(std::move(All));
}

} // namespace memlift
