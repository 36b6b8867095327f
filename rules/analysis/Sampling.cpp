#include "rules/analysis/Sampling.h"

#include "rules/analysis/Paths.h"
#include "rules/analysis/Swizzled.h"

#include <set>

namespace memlift {
namespace {

constexpr int64_t MaxTrips = 1024;

/// By the loop's index, and the fields of a sample.
using TripCounts = std::map<std::tuple<unsigned, std::array<int64_t, 3>, std::array<int64_t, 3>, bool,
                                       SmallVector<std::pair<unsigned, int64_t>, 4>>,
                            std::optional<int64_t>>;

std::optional<int64_t> apply(BinaryOperatorKind Opcode, int64_t Left, int64_t Right, bool Unsigned) {
  const bool Less = Unsigned ? uint64_t(Left) < uint64_t(Right) : Left < Right;
  switch (Opcode) {
  case BO_Assign:
    return Left >= 0 || Right ? std::optional(Left) : std::nullopt;
  case BO_Div:
    return Right && Right != -1 ? std::optional(Left / Right) : std::nullopt;
  case BO_Shl:
    return Right >= 0 && Right < 31 ? std::optional(Left << Right) : std::nullopt;
  case BO_Shr:
    return Right >= 0 && Right < 31 && Left >= 0 ? std::optional(Left >> Right) : std::nullopt;
  case BO_Rem:
    return Right > 0 && Left >= 0 ? std::optional(Left % Right) : std::nullopt;
  case BO_And:
    return Left & Right;
  case BO_Or:
    return Left | Right;
  case BO_Xor:
    return Left ^ Right;
  case BO_LT:
    return Less;
  case BO_GE:
    return !Less;
  case BO_LE:
    return Less || Left == Right;
  case BO_GT:
    return !Less && Left != Right;
  case BO_EQ:
    return Left == Right;
  case BO_NE:
    return Left != Right;
  default:
    return std::nullopt;
  }
}

bool addWithinInt(int64_t &Sum, int64_t Term) { return !llvm::AddOverflow(Sum, Term, Sum) && llvm::isInt<32>(Sum); }

/// An offset `index * length + ...` that is less than `rows * length` has an index below rows. Only named constants
/// need this spelled out, since their products are unknowns of their own to the solver.
Facts rowBounds(const Arithmetic &Values, const Polynomial &Bytes, const Polynomial &Offset) {
  Facts Found;
  if (Bytes.terms().size() != 1)
    return Found;
  for (const auto &[Term, Coefficient] : Offset.terms()) {
    Polynomial Rows = Bytes, Index = 1;
    for (const unsigned Number : Term)
      Values.symbol(Number).Today ? Rows = Rows.coefficientOf(Number) : Index = Index * Polynomial::symbol(Number);
    if (!Index.constant() && Rows != Bytes && Rows != 0 && Coefficient > 0 &&
        Rows.terms()[0].second % Coefficient == 0 &&
        Values.isNonNegative(Offset - Polynomial::product(Term) * Coefficient))
      Found.push_back(Polynomial::product(Rows.terms()[0].first) * (Rows.terms()[0].second / Coefficient) - 1 - Index);
  }
  return Found;
}

} // namespace

std::optional<int64_t> resultOf(const Arithmetic::Symbol &Symbol, const Operation &Made, int64_t Left, int64_t Right) {
  if (Made.IsMinimum)
    return apply(BO_LT, Left, Right, Made.Unsigned) == 1 ? Left : Right;
  if (Symbol.Floor && Right > 0)
    return llvm::divideFloorSigned(Left, Right);
  if (BinaryOperator::isLogicalOp(Made.Opcode))
    return Made.Opcode == BO_LOr ? Left || Right : Left && Right;
  return apply(Made.Opcode, Left, Right, Made.Unsigned);
}

std::optional<int64_t> Sampler::valueOf(unsigned Number, const Sample &At, Results &Known) {
  if (const StringRef Register = Values.symbol(Number).Register; Register.contains("tid_") && Register.back() >= 'x')
    return (Register.front() == 'n' ? At.Block : At.Thread)[Register.back() - 'x'];
  if (const auto Entry = Known.find(Number); Entry != Known.end())
    return Entry->second;
  Values.model().spend(1);
  const std::optional<int64_t> Value = compute(Number, At, Known);
  return Known[Number] = Value;
}

std::optional<int64_t> Sampler::compute(unsigned Number, const Sample &At, Results &Known) {
  const Arithmetic::Symbol &Symbol = Values.symbol(Number);
  if (Symbol.Step) {
    const int64_t Finished = At.Finished.lookup(Symbol.Loop);
    const std::optional<int64_t> Start = Symbol.Start ? valueOf(*Symbol.Start, At, Known) : 0;
    const std::optional<int64_t> Step = Finished ? valueOf(*Symbol.Step, At, Known) : 0;
    return Start && Step ? std::optional(*Start + *Step * Finished) : std::nullopt;
  }
  const Operation &Made = operationOf(Values, Number);
  if (Made.Operands.empty())
    return std::nullopt;
  const std::optional<int64_t> Left = valueOf(Made.Operands[0], At, Known);
  if (Made.Operands.size() == 3)
    return Left ? valueOf(Made.Operands[*Left ? 1 : 2], At, Known) : std::nullopt;
  const std::optional<int64_t> Right = valueOf(Made.Operands[1], At, Known);
  if (BinaryOperator::isLogicalOp(Made.Opcode)) {
    const int64_t Decisive = Made.Opcode == BO_LOr;
    return Left == Decisive || Right == Decisive ? Decisive : Left && Right ? Left : std::nullopt;
  }
  return Left && Right ? resultOf(Symbol, Made, *Left, *Right) : std::nullopt;
}

std::optional<int64_t> Sampler::valueOf(const Polynomial &Value, const Sample &At) {
  Results Known;
  return valueOf(Value, At, Known);
}

std::optional<int64_t> Sampler::valueOf(const Polynomial &Value, const Sample &At, Results &Known) {
  int64_t Sum = 0;
  for (const auto &[Term, Coefficient] : Value.terms()) {
    int64_t Product = Coefficient;
    for (const unsigned Number : Term) {
      const std::optional<int64_t> Factor = valueOf(Number, At, Known);
      if ((!Factor && !At.Guesses) || llvm::MulOverflow(Product, Factor.value_or(0), Product))
        return std::nullopt;
    }
    if (!addWithinInt(Sum, Product))
      return std::nullopt;
  }
  return Value.overflowed() ? std::nullopt : std::optional(Sum);
}

const Polynomial *Sampler::decidedBy(const Node &Guard) {
  const auto *Condition = conditionOf(Guard);
  return Condition ? &Values.evaluate(*Condition, *Guard.In, Guard.condition()) : nullptr;
}

std::optional<int64_t> Sampler::tripCount(const Node &Loop, Sample At) {
  SmallVector<std::pair<unsigned, int64_t>, 4> Trips;
  for (const auto &[Other, Finished] : At.Finished)
    if (Other != &Loop && Finished)
      Trips.push_back({Other->Index, Finished});
  llvm::sort(Trips);
  const auto [Known, IsNew] =
      Values.remembered<TripCounts>().try_emplace({Loop.Index, At.Thread, At.Block, At.Guesses, std::move(Trips)});
  if (!IsNew)
    return Known->second;
  const Polynomial *Condition = decidedBy(Loop);
  for (int64_t Count = 0; Condition && Count <= MaxTrips; ++Count) {
    At.Finished[&Loop] = Count;
    const std::optional<int64_t> Continues = valueOf(*Condition, At);
    if (!Continues || !*Continues)
      return Known->second = Continues ? std::optional(Count) : std::nullopt;
  }
  return std::nullopt;
}

Sample Sampler::lastRunOf(const Node &Inner, Sample At) {
  const Node *Loop = Inner.enclosingLoop();
  if (!Loop)
    return At;
  At = lastRunOf(*Loop, std::move(At));
  const int64_t Trips = tripCount(*Loop, At).value_or(0);
  At.Finished[Loop] = std::max<int64_t>(Trips - 1, 0);
  return At;
}

Facts Sampler::boundsIn(const Facts &Mentioned) {
  Facts Known;
  std::set<unsigned> Seen;
  for (const Polynomial &Fact : Values.withDefinitions(Mentioned))
    for (const unsigned Number : Fact.symbols())
      Seen.insert(Number);
  for (const unsigned Number : Seen) {
    const Operation &Made = operationOf(Values, Number);
    const auto Between = [&](int64_t One, int64_t Other) {
      Known.push_back(Polynomial::symbol(Number) - std::min(One, Other));
      Known.push_back(Polynomial(std::max(One, Other)) - Polynomial::symbol(Number));
    };
    // A negative operand is the greater one in an unsigned comparison.
    for (const Polynomial &Operand : ArrayRef(Made.Operands).take_back(Made.IsMinimum ? 2 : 0))
      if (!Made.Unsigned || Values.isNonNegative(Operand))
        Known.push_back(Operand - Polynomial::symbol(Number));
    const auto IsNumber = [](const Polynomial &Operand) { return Operand.constant() && Operand.isExact(); };
    if (Made.Operands.size() == 3 && IsNumber(Made.Operands[1]) && IsNumber(Made.Operands[2]))
      Between(*Made.Operands[1].constant(), *Made.Operands[2].constant());
    else if (BinaryOperator::isComparisonOp(Made.Opcode) || BinaryOperator::isLogicalOp(Made.Opcode))
      Between(0, 1);
    else if (Made.Opcode == BO_And && Made.Operands[1].constant() >= 0)
      Between(0, *Made.Operands[1].constant());
  }
  return Known;
}

Sampler::Passing Sampler::whoPasses(const Polynomial &Condition, bool Wanted, const Sample &At) {
  const unsigned From = inputsOf(Values, Condition);
  if (!From)
    return valueOf(Condition, At) == int64_t(Wanted) ? All : Some;
  const std::vector<unsigned> Parts = Condition.symbols();
  if (Parts.size() != 1)
    return Some;
  const Operation &Made = operationOf(Values, Parts.front());
  if (BinaryOperator::isLogicalOp(Made.Opcode)) {
    const Passing Left = whoPasses(Made.Operands[0], Wanted, At), Right = whoPasses(Made.Operands[1], Wanted, At);
    if (Wanted == (Made.Opcode == BO_LAnd))
      return std::min(Left, Right);
    return Left == All || Right == All ? All : std::min(Left, Right);
  }
  const auto Counts = [&](const Polynomial &Operand) {
    return llvm::any_of(Operand.symbols(), [&](unsigned Number) { return Values.symbol(Number).Loop != nullptr; });
  };
  if (From == MadeOf::Argument)
    return llvm::any_of(Made.Operands, Counts) ? WholeBlocks : AllOrNone;
  // At the edge of the grid, the side that whole blocks take is the one where the argument is the greater.
  if ((From & MadeOf::Data) || !(From & MadeOf::GridPlace) || !BinaryOperator::isRelationalOp(Made.Opcode))
    return Some;
  const bool RightIsGreater = Wanted == (Made.Opcode == BO_LT || Made.Opcode == BO_LE);
  return inputsOf(Values, Made.Operands[RightIsGreater]) == MadeOf::Argument ? WholeBlocks : Some;
}

bool Sampler::allReach(const Node &Inner, const Sample &At, Witness &Bound) {
  Span &Scope = Bound.Scope;
  // Governed holds the nodes that run only if the decision goes this way.
  const auto Decides = [&](const Node &Child, bool Runs, Span Governed) {
    const std::optional<bool> Needed = neededOfParent(Child);
    const Polynomial *Condition = Needed ? decidedBy(*Child.Parent) : nullptr;
    Passing Who = Condition ? whoPasses(*Condition, *Needed == Runs, At) : Some;
    // Whatever runs in a loop that the block enters together comes in or after its first iteration.
    const bool IsFirst = Child.Parent->What == Node::Loop && !At.Finished.lookup(Child.Parent);
    if (Who == WholeBlocks && IsFirst && inputsOf(Values, *Condition) == MadeOf::Argument &&
        !Child.Parent->enclosingLoop())
      Who = AllOrNone;
    if (Who == AllOrNone)
      Scope = {std::max(Scope.Begin, Governed.Begin), std::min(Scope.End, Governed.End)};
    Bound.IsGuess |= Who == WholeBlocks;
    return Who != Some;
  };
  for (const Node *Child = &Inner; Child->Parent; Child = Child->Parent)
    if (Child->Parent->What == Node::Switch || (neededOfParent(*Child) && !Decides(*Child, true, Child->span())))
      return false;
  // A jump that comes later can still cut off the iteration that is sampled.
  const Span Earlier = allUpTo(Inner);
  // Unseen code may end a thread.
  Bound.IsGuess |= findSync(Values.model(), Earlier, {Node::Opaque}) != nullptr;
  return llvm::all_of(jumpsOver(Values.model(), Inner, Earlier), [&](const Node *Jump) {
    for (const Node *Child = Jump; !Child->contains(Inner); Child = Child->Parent)
      if (Child->Parent->What == Node::Branch && Decides(*Child, false, {Jump->End, Jump->Target->End})) {
        Bound.IsGuess |= Jump->enclosingLoop() != nullptr;
        if (inputsOf(Values, *decidedBy(*Child->Parent)) || !Jump->enclosingLoop())
          return true;
      }
    return false;
  });
}

std::optional<Polynomial> Sampler::inThreadIndices(const Polynomial &Value, const Sample &At) {
  bool Known = !Value.overflowed() && Value.isExact();
  Results Done;
  const Polynomial Sum = substituted(Value, [&](unsigned Number) {
    const Arithmetic::Symbol &Symbol = Values.symbol(Number);
    const unsigned From = inputsOf(Values, Number);
    std::optional<Polynomial> Factor;
    if (!Known)
      return Polynomial();
    if (!From)
      Factor = valueOf(Number, At, Done);
    else if (Symbol.Address && Symbol.Address->hasAttr<CUDASharedAttr>())
      Factor = 0; // The array's own address, which leaves the offset.
    else if (Symbol.Start)
      Factor = inThreadIndices(*Symbol.Start + *Symbol.Step * At.Finished.lookup(Symbol.Loop), At);
    else if (Symbol.Today || (!Symbol.Loop && !(From & ~(MadeOf::ThreadIndex | MadeOf::BlockShape))))
      Factor = Polynomial::symbol(Number);
    Known = Factor.has_value();
    return Factor.value_or(0);
  });
  return Known ? std::optional(Sum) : std::nullopt;
}

ArrayRef<Sampler::ThreadBound> Sampler::threadBounds() {
  auto &ThreadBounds = Values.remembered<std::optional<std::vector<ThreadBound>>>();
  if (ThreadBounds)
    return *ThreadBounds;
  const KernelModel &Model = Values.model();
  std::vector<ThreadBound> &Found = ThreadBounds.emplace();
  llvm::DenseMap<const Node *, SmallVector<Sample, 0>> RunsByLoop;
  std::map<Polynomial, size_t> Numbers;
  std::set<Polynomial> HoldEverywhere;
  for (const Node &Access : Model.nodes()) {
    if (!Access.onlyTouches(Space::Shared) || !Access.Place || Access.Targets.size() != 1 || Access.Targets[0]->Dynamic)
      continue;
    const auto &Array = *cast<VarDecl>(Access.Targets[0]->Decl);
    const int64_t Room = Model.context().getTypeSizeInChars(Array.getType()).getQuantity() - Access.Size;
    const Polynomial Bytes = Values.sizeOf(Array.getType(), writtenTypeOf(Array, *Access.In, Values.scope()));
    const Polynomial Address = slotOf(Values, Access).Address;
    // The second iteration is the one that reaches the far half of a double buffer, if there is one.
    SmallVector<Sample, 0> &Runs = RunsByLoop[Access.enclosingLoop()];
    if (Runs.empty()) {
      Runs.push_back(lastRunOf(Access, {}));
      for (const Node *Loop = Access.enclosingLoop(); Loop; Loop = Loop->enclosingLoop())
        Runs.emplace_back(Sample(Runs.front())).Finished[Loop] = 1;
    }
    for (const Sample &At : Runs) {
      const std::optional<Polynomial> Reach = inThreadIndices(Address, At);
      // An access that even the first thread would make out of bounds is one that its guards never let happen.
      if (!Reach || Reach->constant() || valueOf(*Reach, {.Block = {1, 1, 1}, .Guesses = true}) > Room)
        continue;
      const Polynomial Fact = Bytes - Access.Size - *Reach;
      Witness Bound = {&Access, Model.root().span()};
      // Only a trip that its loop is known to get to says anything.
      for (const auto &[Loop, Finished] : At.Finished)
        Bound.IsGuess |= Finished && !(tripCount(*Loop, At) > Finished);
      if (HoldEverywhere.contains(Fact) || !allReach(Access, At, Bound))
        continue;
      if (Bound.holdsThroughout(Model))
        HoldEverywhere.insert(Fact);
      Facts Shown = rowBounds(Values, Bytes, *Reach);
      Shown.push_back(Fact);
      for (const Polynomial &Each : Shown) {
        const size_t Number = Numbers.try_emplace(Each, Found.size()).first->second;
        (Number < Found.size() ? Found[Number] : Found.emplace_back(ThreadBound{Each})).Witnesses.push_back(Bound);
      }
    }
  }
  return Found;
}

SampledWarp::SampledWarp(Sampler &Samples, Sample At, int64_t FirstThread) : Samples(Samples), At(std::move(At)) {
  const int64_t Width = this->At.Block[0];
  for (unsigned Lane = 0; Lane < Size; ++Lane)
    Threads[Lane] = {(FirstThread + Lane) % Width, (FirstThread + Lane) / Width, 0};
}

const SampledWarp::Lanes &SampledWarp::valuesOf(unsigned Number, bool Guesses) {
  if (const Lanes *Exact = Guesses ? &valuesOf(Number, false) : nullptr; Exact && Exact->Known.all())
    return *Exact;
  const auto [Entry, Added] = BySymbol.try_emplace({Number, Guesses});
  Lanes &Found = Entry->second;
  if (!Added)
    return Found;
  const bool Varies = inputsOf(Samples.Values, Number) & MadeOf::ThreadIndex;
  At.Guesses = Guesses;
  std::optional<int64_t> Value;
  for (unsigned Lane = 0; Lane < Size; ++Lane) {
    if (Varies || !Lane) {
      At.Thread = Threads[Lane];
      Sampler::Results Known;
      Value = Samples.valueOf(Number, At, Known);
    }
    Found.Value[Lane] = Value.value_or(0);
    Found.Known[Lane] = Value.has_value();
  }
  return Found;
}

SampledWarp::Lanes SampledWarp::valuesOf(const Polynomial &Value, bool Guesses) {
  Lanes Sum;
  if (Value.overflowed())
    return Sum;
  Sum.Known.set();
  for (const auto &[Term, Coefficient] : Value.terms()) {
    std::array<int64_t, Size> Product;
    Product.fill(Coefficient);
    for (const unsigned Number : Term) {
      const Lanes &Factor = valuesOf(Number, Guesses);
      if (!Guesses)
        Sum.Known &= Factor.Known;
      for (unsigned Lane = 0; Lane < Size; ++Lane)
        if (llvm::MulOverflow(Product[Lane], Factor.Value[Lane], Product[Lane]))
          Sum.Known.reset(Lane);
    }
    for (unsigned Lane = 0; Lane < Size; ++Lane)
      if (!addWithinInt(Sum.Value[Lane], Product[Lane]))
        Sum.Known.reset(Lane);
  }
  return Sum;
}

SampledWarp::Mask SampledWarp::mayRun(const Node &Inner) {
  Mask Runs = ~Mask();
  for (const Node *Child = &Inner; Child->Parent; Child = Child->Parent) {
    const std::optional<bool> Needed = neededOfParent(*Child);
    const Polynomial *Condition = Needed ? Samples.decidedBy(*Child->Parent) : nullptr;
    if (!Condition)
      continue;
    const Lanes Decided = valuesOf(*Condition, false);
    for (unsigned Lane = 0; Lane < Size; ++Lane)
      if (Decided.Known[Lane] && Decided.Value[Lane] == !*Needed)
        Runs.reset(Lane);
  }
  return Runs;
}

} // namespace memlift
