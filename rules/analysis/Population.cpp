#include "rules/analysis/Population.h"

#include "rules/analysis/Sampling.h"

namespace memlift {
namespace {

/// An argument that is not known is taken for the side of a large array.
constexpr int64_t AssumedArgument = 4096;
/// Made-up data is wide enough to scatter as an index, and narrow enough not to overflow as one.
constexpr unsigned DataBits = 20;
/// The trips that a condition allows if the loop does not change it.
constexpr int64_t Endless = INT32_MAX;

/// Estimates wrap instead of overflowing.
int64_t plus(int64_t One, int64_t Other) { return int64_t(uint64_t(One) + uint64_t(Other)); }
int64_t times(int64_t One, int64_t Other) { return int64_t(uint64_t(One) * uint64_t(Other)); }

int64_t scramble(uint64_t Seed) {
  constexpr uint64_t Golden = 0x9E3779B97F4A7C15;
  Seed = (Seed + 1) * Golden;
  return int64_t((Seed ^ Seed >> 29) * Golden >> (64 - DataBits));
}

/// A loop with two limits ends at the one that is better known, or else at the nearer.
Estimate sooner(Estimate One, const Estimate &Other) {
  if (One.From != Other.From)
    return One.From < Other.From ? One : Other;
  for (const auto [Trips, Limit] : llvm::zip(One.Values, Other.Values))
    Trips = std::min(Trips, Limit);
  return One;
}

/// Whether it asks if an argument has some one value. That is a mode or a flag, of which an assumed size says nothing.
bool testsMode(const Arithmetic &Values, const Operation &Made) {
  if (!BinaryOperator::isEqualityOp(Made.Opcode))
    return false;
  return llvm::all_of((Made.Operands[0] - Made.Operands[1]).symbols(),
                      [&](unsigned Number) { return Values.symbol(Number).Argument; });
}

} // namespace

void Population::setTrips(const Node &Loop, Column Done) {
  Finished[&Loop] = std::move(Done);
  BySymbol.erase(BySymbol.lower_bound({Loop.Index, 0}), BySymbol.lower_bound({Loop.End, 0}));
}

Column Population::tripsOf(const Node &Loop) const {
  const auto Entry = Finished.find(&Loop);
  return Entry == Finished.end() ? Column(size()) : Entry->second;
}

Estimate Population::ofRegister(StringRef Name) const {
  const auto [Kind, Letter] = Name.split('_');
  if (Letter != "x" && Letter != "y" && Letter != "z")
    return filled(0);
  const unsigned Axis = Letter.front() - 'x';
  const Scenario::Shape &Block = Launch->Block, &Grid = Launch->Grid;
  if (Kind != "tid")
    // The second block along each side stands for those that lie at no edge.
    return filled(Kind == "ntid"     ? Block[Axis]
                  : Kind == "nctaid" ? Grid[Axis]
                                     : Grid[Axis] > 2,
                  Kind == "nctaid" && Launch->IsGuess ? Estimate::AssumedSize : Estimate::Known);
  const unsigned Below = Axis == 0 ? 1 : Axis == 1 ? Block[0] : Block[0] * Block[1];
  Estimate Index = {Threads};
  for (int64_t &Each : Index.Values)
    Each = unsigned(Each) / Below % unsigned(Block[Axis]);
  return Index;
}

Estimate Population::ofUnknown(unsigned Number) {
  const Arithmetic::Symbol &Symbol = Values->symbol(Number);
  const Node *Read = Symbol.Origin;
  if (Symbol.Address)
    return filled(0);
  if (const auto *Parameter = dyn_cast_or_null<ParmVarDecl>(Symbol.Argument)) {
    if (!Parameter->getType()->isIntegerType())
      return filled(0);
    const unsigned Index = Parameter->getFunctionScopeIndex();
    const std::optional<int64_t> Given =
        Index < Launch->Arguments.size() ? Launch->Arguments[Index].Value : std::nullopt;
    return Given ? filled(*Given) : filled(AssumedArgument, Estimate::AssumedSize);
  }
  if (Read && Read->Place && Read->Place->getType()->isPointerType())
    return filled(0);
  if (Read && Read->Place && Read->isMemoryAccess() && !Read->onlyTouches(Space::Constant)) {
    Estimate Loaded = {valuesOf(Values->address(*Read)).Values, Estimate::RandomData};
    for (int64_t &Each : Loaded.Values)
      Each = scramble(Each);
    return Loaded;
  }
  // A member of a struct that the kernel is given, or a size that is worked out from arguments in some other way.
  if (!Symbol.Loop && (Read || (Symbol.Source && Symbol.Source->getType()->isIntegerType() &&
                                !Symbol.Source->isKnownToHaveBooleanValue())))
    return filled(AssumedArgument, Estimate::AssumedSize);
  Estimate Data = {Symbol.Loop ? tripsOf(*Symbol.Loop) : Column(size()), Estimate::RandomData};
  for (size_t Member = 0; Member < size(); ++Member)
    Data.Values[Member] = scramble(Data.Values[Member] << 10 | Threads[Member]);
  return Data;
}

Estimate Population::compute(unsigned Number) {
  const Arithmetic::Symbol &Symbol = Values->symbol(Number);
  if (!Symbol.Register.empty())
    return ofRegister(Symbol.Register);
  if (Symbol.Step) {
    Estimate Sum = Symbol.Start ? valuesOf(*Symbol.Start) : filled(0);
    const Estimate Step = valuesOf(*Symbol.Step);
    const Column Done = tripsOf(*Symbol.Loop);
    for (size_t Member = 0; Member < size(); ++Member)
      Sum.Values[Member] = plus(Sum.Values[Member], times(Step.Values[Member], Done[Member]));
    Sum.From |= Step.From;
    return Sum;
  }
  const Operation &Made = operationOf(*Values, Number);
  if (Made.Operands.empty())
    return ofUnknown(Number);
  Estimate Left = valuesOf(Made.Operands.end()[-2]);
  const Estimate Right = valuesOf(Made.Operands.back());
  const Estimate Choice = Made.Operands.size() == 3 ? valuesOf(Made.Operands[0]) : Estimate();
  // A tile's length, as the least of a constant and what is left, is the constant.
  Left.From = !Made.IsMinimum                    ? Left.From | Right.From | Choice.From
              : Left.Values[0] < Right.Values[0] ? Left.From
                                                 : Right.From;
  if (Left.From == Estimate::AssumedSize && testsMode(*Values, Made))
    Left.From = Estimate::RandomData;
  for (size_t Member = 0; Member < size(); ++Member) {
    int64_t &One = Left.Values[Member];
    const int64_t Other = Right.Values[Member];
    One = Choice.Values.empty()   ? resultOf(Symbol, Made, One, Other).value_or(One)
          : Choice.Values[Member] ? One
                                  : Other;
  }
  return Left;
}

const Estimate &Population::valuesOf(unsigned Number) {
  const Node *Loop = Values->symbol(Number).Loop;
  const std::pair Key = {Loop ? Loop->Index : 0, Number};
  if (const auto Entry = BySymbol.find(Key); Entry != BySymbol.end())
    return Entry->second;
  Values->model().spend(size());
  return BySymbol[Key] = compute(Number);
}

Estimate Population::valuesOf(const Polynomial &Value) {
  Estimate Sum = filled(offsetIn(Value), Value.overflowed() ? Estimate::RandomData : Estimate::Known);
  Values->model().spend(size() / 8 * Value.terms().size());
  SmallVector<const int64_t *, Polynomial::MaxDegree> Factors;
  for (const auto &[Term, Coefficient] : Value.terms()) {
    Factors.clear();
    for (const unsigned Number : Term) {
      const Estimate &Factor = valuesOf(Number);
      Factors.push_back(Factor.Values.data());
      Sum.From |= Factor.From;
    }
    for (size_t Member = 0; Member < size() && !Factors.empty(); ++Member) {
      int64_t Product = Coefficient;
      for (const int64_t *Factor : Factors)
        Product = times(Product, Factor[Member]);
      Sum.Values[Member] = plus(Sum.Values[Member], Product);
    }
  }
  return Sum;
}

Column Population::tripCounts(const Node &Loop, ArrayRef<LoopTest> Tests, int64_t Fallback) {
  Estimate Trips = filled(Fallback, Estimate::RandomData);
  for (const LoopTest &Each : Tests)
    // A test that the loop does not change sets no limit.
    if (const Estimate Limit = tripsWhile(Loop, Each, Fallback); std::ranges::min(Limit.Values) < Endless)
      Trips = sooner(std::move(Trips), Limit);
  std::ranges::replace(Trips.Values, Endless, Fallback);
  return Trips.Values;
}

Estimate Population::tripsWhile(const Node &Loop, const LoopTest &Test, int64_t Fallback) {
  const std::vector<unsigned> Parts = Test.Condition->symbols();
  if (Parts.size() != 1)
    return *Test.Condition == int64_t(!Test.GoesOnIf) ? filled(Test.IsInTrip) : filled(Fallback, Estimate::RandomData);
  const Operation &Made = operationOf(*Values, Parts.front());
  if (Made.Opcode == (Test.GoesOnIf ? BO_LAnd : BO_LOr))
    return sooner(tripsWhile(Loop, {&Made.Operands[0], Test.GoesOnIf, Test.IsInTrip}, Fallback),
                  tripsWhile(Loop, {&Made.Operands[1], Test.GoesOnIf, Test.IsInTrip}, Fallback));
  if (!BinaryOperator::isRelationalOp(Made.Opcode) && Made.Opcode != (Test.GoesOnIf ? BO_NE : BO_EQ))
    return filled(Fallback, Estimate::RandomData);

  const BinaryOperatorKind Opcode = Test.GoesOnIf ? Made.Opcode : BinaryOperator::negateComparisonOp(Made.Opcode);
  const bool Falls = Opcode == BO_GT || Opcode == BO_GE;
  const Polynomial Room = Made.Operands[!Falls] - Made.Operands[Falls] + int64_t(Opcode == BO_LE || Opcode == BO_GE);
  setTrips(Loop, Column(size(), 1));
  const Estimate Second = valuesOf(Room);
  setTrips(Loop, Column(size()));
  Estimate Trips = valuesOf(Room);
  if (Trips.From & Estimate::RandomData)
    return filled(Fallback, Estimate::RandomData);
  for (size_t Member = 0; Member < size(); ++Member) {
    int64_t &Each = Trips.Values[Member];
    const double Used = double(Each) - double(Second.Values[Member]);
    // A test that holds at first and moves away from its limit never ends the loop.
    const bool Holds = Opcode == BO_NE ? Each != 0 : Each > 0;
    const double Count = !Holds ? 0 : double(Each) * Used > 0 ? std::ceil(double(Each) / Used) : Endless;
    Each = Trips.From ? Fallback : int64_t(std::min(Count + Test.IsInTrip, double(Endless)));
  }
  return Trips;
}

SmallVector<unsigned> partsOf(Arithmetic &Values, const Polynomial &Value) {
  llvm::SmallSetVector<unsigned, 16> Found;
  const auto Add = [&](const Polynomial &Part) {
    for (const Polynomial::Monomial &Term : llvm::make_first_range(Part.terms()))
      Found.insert_range(Term);
  };
  Add(Value);
  for (size_t Next = 0; Next < Found.size(); ++Next) {
    Values.model().spend(1);
    const Arithmetic::Symbol &Symbol = Values.symbol(Found[Next]);
    if (Symbol.Step) {
      Add(*Symbol.Step);
      Add(Symbol.Start.value_or(0));
    } else if (const Node *Read = Symbol.Origin; Read && Read->Place && Read->isMemoryAccess()) {
      Add(Values.address(*Read));
    } else {
      llvm::for_each(operationOf(Values, Found[Next]).Operands, Add);
    }
  }
  return {Found.begin(), Found.end()};
}

bool countsData(Arithmetic &Values, const Polynomial &Condition) {
  return llvm::any_of(partsOf(Values, Condition), [&](unsigned Number) {
    const Node *Read = Values.symbol(Number).Origin;
    return Read && Read->isMemoryAccess() && !Read->onlyTouches(Space::Constant);
  });
}

} // namespace memlift
