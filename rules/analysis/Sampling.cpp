#include "rules/analysis/Sampling.h"

#include <set>

namespace memlift {
namespace {

constexpr int64_t MaxTrips = 1024;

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

/// The branch or loop whose condition decides whether Child runs, with the value that it needs.
std::optional<bool> neededOfParent(const Node &Child) {
  const Node &Parent = *Child.Parent;
  if ((Parent.What != Node::Branch && Parent.What != Node::Loop) || Child.Index < Parent.condition().End)
    return std::nullopt;
  return Parent.What == Node::Loop || &Child == Parent.Children[1];
}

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

const Sampler::Operation &Sampler::operationOf(unsigned Number) {
  const auto [Entry, Added] = Operations.try_emplace(Number);
  if (!Added)
    return *Entry->second;
  Operation &Found = *(Entry->second = std::make_unique<Operation>());
  const Arithmetic::Symbol &Symbol = Values.symbol(Number);
  if (Symbol.Operator)
    Found = {Symbol.Operator->Opcode, {Symbol.Operator->Left, Symbol.Operator->Right}};
  if (!Symbol.Source || !Symbol.Source->isPRValue() || !Symbol.Source->getType()->isIntegerType())
    return Found;

  const auto Of = [&](const Expr *Operand) { return Values.evaluate(*Operand, *Symbol.In, *Symbol.At); };
  const auto *Binary = dyn_cast<BinaryOperator>(Symbol.Source);
  const auto *Unary = dyn_cast<UnaryOperator>(Symbol.Source);
  const auto *Cast = dyn_cast<CastExpr>(Symbol.Source);
  const auto *Call = dyn_cast<CallExpr>(Symbol.Source);
  const IdentifierInfo *Callee = Call && Call->getDirectCallee() ? Call->getDirectCallee()->getIdentifier() : nullptr;
  const bool Unsigned = Symbol.Source->getType()->isUnsignedIntegerType();
  if (const auto *Choice = dyn_cast<ConditionalOperator>(Symbol.Source)) {
    const Polynomial Then = Of(Choice->getTrueExpr()), Else = Of(Choice->getFalseExpr());
    Found = {.Operands = {Of(Choice->getCond()), Then, Else}, .Unsigned = Unsigned};
    if (const auto *Test = dyn_cast<BinaryOperator>(Choice->getCond()->IgnoreParens());
        Test && Test->isRelationalOp() && Test->getLHS()->getType()->isIntegerType()) {
      const bool Ascends = Test->getOpcode() == BO_LT || Test->getOpcode() == BO_LE;
      Found.Unsigned |= Test->getLHS()->getType()->isUnsignedIntegerType();
      Found.IsMinimum = Of(Test->getLHS()) == (Ascends ? Then : Else) && Of(Test->getRHS()) == (Ascends ? Else : Then);
    }
  } else if (Callee && (Callee->isStr("__nv_min") || Callee->isStr("__nv_umin")))
    Found = {BO_Comma, {Of(Call->getArg(0)), Of(Call->getArg(1))}, Unsigned, true};
  else if (Binary && (Binary->isComparisonOp() || Binary->isLogicalOp()))
    Found = {Binary->getOpcode(),
             {Of(Binary->getLHS()), Of(Binary->getRHS())},
             Binary->getLHS()->getType()->isUnsignedIntegerType()};
  else if (Unary && Unary->getOpcode() == UO_LNot)
    Found = {BO_EQ, {Of(Unary->getSubExpr()), 0}};
  else if (Cast && Cast->getCastKind() == CK_IntegralToBoolean)
    Found = {BO_NE, {Of(Cast->getSubExpr()), 0}};
  return Found;
}

unsigned Sampler::inputsOf(unsigned Number) {
  if (const auto Known = Inputs.find(Number); Known != Inputs.end())
    return Known->second;
  const Arithmetic::Symbol &Symbol = Values.symbol(Number);
  const StringRef Register = Symbol.Register;
  unsigned Found = 0;
  if (!Register.empty())
    Found = Register.starts_with("tid") ? ThreadIndex : Register.starts_with("ntid") ? BlockShape : GridPlace;
  else if (Symbol.Argument || Symbol.Today)
    Found = Argument;
  else if (Symbol.Step)
    Found = inputsOf(*Symbol.Step) | inputsOf(Symbol.Start.value_or(0));
  else if (operationOf(Number).Operands.empty())
    Found = Data;
  for (const Polynomial &Operand : operationOf(Number).Operands)
    Found |= inputsOf(Operand);
  return Inputs[Number] = Found;
}

unsigned Sampler::inputsOf(const Polynomial &Value) {
  unsigned Found = Value.overflowed() ? Data : 0;
  for (const Polynomial::Monomial &Term : llvm::make_first_range(Value.terms()))
    for (const unsigned Number : Term)
      Found |= inputsOf(Number);
  return Found;
}

std::optional<int64_t> Sampler::valueOf(unsigned Number, const Sample &At) {
  const Arithmetic::Symbol &Symbol = Values.symbol(Number);
  if (!Symbol.Register.empty() && Symbol.Register.back() >= 'x' && (inputsOf(Number) & (ThreadIndex | BlockShape)))
    return (Symbol.Register.front() == 'n' ? At.Block : At.Thread)[Symbol.Register.back() - 'x'];
  if (Symbol.Step) {
    const int64_t Finished = At.Finished.lookup(Symbol.Loop);
    const std::optional<int64_t> Start = Symbol.Start ? valueOf(*Symbol.Start, At) : 0;
    const std::optional<int64_t> Step = Finished ? valueOf(*Symbol.Step, At) : 0;
    return Start && Step ? std::optional(*Start + *Step * Finished) : std::nullopt;
  }
  const Operation &Made = operationOf(Number);
  if (Made.Operands.empty())
    return std::nullopt;
  const std::optional<int64_t> Left = valueOf(Made.Operands[0], At);
  if (Made.Operands.size() == 3)
    return Left ? valueOf(Made.Operands[*Left ? 1 : 2], At) : std::nullopt;
  const std::optional<int64_t> Right = valueOf(Made.Operands[1], At);
  if (BinaryOperator::isLogicalOp(Made.Opcode)) {
    const int64_t Decisive = Made.Opcode == BO_LOr;
    return Left == Decisive || Right == Decisive ? Decisive : Left && Right ? Left : std::nullopt;
  }
  if (!Left || !Right)
    return std::nullopt;
  if (Made.IsMinimum)
    return apply(BO_LT, *Left, *Right, Made.Unsigned) == 1 ? Left : Right;
  if (Symbol.Floor && *Right > 0)
    return llvm::divideFloorSigned(*Left, *Right);
  return apply(Made.Opcode, *Left, *Right, Made.Unsigned);
}

std::optional<int64_t> Sampler::valueOf(const Polynomial &Value, const Sample &At) {
  int64_t Sum = 0;
  for (const auto &[Term, Coefficient] : Value.terms()) {
    int64_t Product = Coefficient;
    for (const unsigned Number : Term) {
      const std::optional<int64_t> Factor = valueOf(Number, At);
      if ((!Factor && !At.Guesses) || llvm::MulOverflow(Product, Factor.value_or(0), Product))
        return std::nullopt;
    }
    if (!addWithinInt(Sum, Product))
      return std::nullopt;
  }
  return Value.overflowed() ? std::nullopt : std::optional(Sum);
}

const Polynomial *Sampler::conditionOf(const Node &Guard) {
  const auto *Condition = dyn_cast_or_null<Expr>(Guard.condition().Source);
  return Condition ? &Values.evaluate(*Condition, *Guard.In, Guard.condition()) : nullptr;
}

std::optional<int64_t> Sampler::tripCount(const Node &Loop, Sample At) {
  const Polynomial *Condition = conditionOf(Loop);
  for (int64_t Count = 0; Condition && Count <= MaxTrips; ++Count) {
    At.Finished[&Loop] = Count;
    const std::optional<int64_t> Continues = valueOf(*Condition, At);
    if (!Continues || !*Continues)
      return Continues ? std::optional(Count) : std::nullopt;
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
    const Operation &Made = operationOf(Number);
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
  const unsigned From = inputsOf(Condition);
  if (!From)
    return valueOf(Condition, At) == int64_t(Wanted) ? All : Some;
  const std::vector<unsigned> Parts = Condition.symbols();
  if (Parts.size() != 1)
    return Some;
  const Operation &Made = operationOf(Parts.front());
  if (BinaryOperator::isLogicalOp(Made.Opcode)) {
    const Passing Left = whoPasses(Made.Operands[0], Wanted, At), Right = whoPasses(Made.Operands[1], Wanted, At);
    if (Wanted == (Made.Opcode == BO_LAnd))
      return std::min(Left, Right);
    return Left == All || Right == All ? All : std::min(Left, Right);
  }
  const auto Counts = [&](const Polynomial &Operand) {
    return llvm::any_of(Operand.symbols(), [&](unsigned Number) { return Values.symbol(Number).Loop != nullptr; });
  };
  if (From == Argument)
    return llvm::any_of(Made.Operands, Counts) ? WholeBlocks : AllOrNone;
  // At the edge of the grid, the side that whole blocks take is the one where the argument is the greater.
  if ((From & Data) || !(From & GridPlace) || !BinaryOperator::isRelationalOp(Made.Opcode))
    return Some;
  const bool RightIsGreater = Wanted == (Made.Opcode == BO_LT || Made.Opcode == BO_LE);
  return inputsOf(Made.Operands[RightIsGreater]) == Argument ? WholeBlocks : Some;
}

bool Sampler::allReach(const Node &Inner, const Sample &At, ThreadBound &Bound) {
  Span &Scope = Bound.Scope;
  // Governed holds the nodes that run only if the decision goes this way.
  const auto Decides = [&](const Node &Child, bool Runs, Span Governed) {
    const std::optional<bool> Needed = neededOfParent(Child);
    const Polynomial *Condition = Needed ? conditionOf(*Child.Parent) : nullptr;
    Passing Who = Condition ? whoPasses(*Condition, *Needed == Runs, At) : Some;
    // Whatever runs in a loop that the block enters together comes in or after its first iteration.
    const bool IsFirst = Child.Parent->What == Node::Loop && !At.Finished.lookup(Child.Parent);
    if (Who == WholeBlocks && IsFirst && inputsOf(*Condition) == Argument && !Child.Parent->enclosingLoop())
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
  const Node *Outermost = &Inner;
  while (Outermost->enclosingLoop())
    Outermost = Outermost->enclosingLoop();
  return llvm::all_of(Values.model().nodes({0, Outermost->End}), [&](const Node &Jump) {
    // Unseen code may end a thread.
    Bound.IsGuess |= Jump.What == Node::Opaque;
    if (!Jump.Target || !Jump.Target->contains(Inner))
      return true;
    for (const Node *Child = &Jump; !Child->contains(Inner); Child = Child->Parent)
      if (Child->Parent->What == Node::Branch && Decides(*Child, false, {Jump.End, Jump.Target->End})) {
        Bound.IsGuess |= Jump.enclosingLoop() != nullptr;
        if (inputsOf(*conditionOf(*Child->Parent)) || !Jump.enclosingLoop())
          return true;
      }
    return false;
  });
}

std::optional<Polynomial> Sampler::inThreadIndices(const Polynomial &Value, const Sample &At) {
  Polynomial Sum;
  for (const auto &[Term, Coefficient] : Value.terms()) {
    Polynomial Product = Coefficient;
    for (const unsigned Number : Term) {
      const Arithmetic::Symbol &Symbol = Values.symbol(Number);
      const unsigned From = inputsOf(Number);
      std::optional<Polynomial> Factor;
      if (!From)
        Factor = valueOf(Number, At);
      else if (Symbol.Address && Symbol.Address->hasAttr<CUDASharedAttr>())
        Factor = 0; // The array's own address, which leaves the offset.
      else if (Symbol.Start)
        Factor = inThreadIndices(*Symbol.Start + *Symbol.Step * At.Finished.lookup(Symbol.Loop), At);
      else if (Symbol.Today || (!Symbol.Loop && !(From & ~(ThreadIndex | BlockShape))))
        Factor = Polynomial::symbol(Number);
      if (!Factor)
        return std::nullopt;
      Product = Product * *Factor;
    }
    Sum = Sum + Product;
  }
  return Value.overflowed() || !Value.isExact() ? std::nullopt : std::optional(Sum);
}

ArrayRef<Sampler::ThreadBound> Sampler::threadBounds() {
  if (ThreadBounds)
    return *ThreadBounds;
  const KernelModel &Model = Values.model();
  std::vector<ThreadBound> &Found = ThreadBounds.emplace();
  llvm::DenseMap<const Node *, SmallVector<Sample, 0>> RunsByLoop;
  for (const Node &Access : Model.nodes()) {
    if (!Access.onlyTouches(Space::Shared) || !Access.Place || Access.Targets.size() != 1 || Access.Targets[0]->Dynamic)
      continue;
    const auto &Array = *cast<VarDecl>(Access.Targets[0]->Decl);
    const int64_t Room = Model.context().getTypeSizeInChars(Array.getType()).getQuantity() - Access.Size;
    const Polynomial Bytes = Values.sizeOf(Array.getType(), writtenTypeOf(Array, *Access.In, Values.scope()));
    const Polynomial Address = Values.address(Access);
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
      ThreadBound Bound = {Bytes - Access.Size - *Reach, Model.root().span(), false, &Access};
      const auto HoldsEverywhere = [&](const ThreadBound &Known) {
        return Known.Fact == Bound.Fact && !Known.IsGuess && Known.Scope.Begin == 0 &&
               Known.Scope.End == Model.root().End;
      };
      // Only a trip that its loop is known to get to says anything.
      for (const auto &[Loop, Finished] : At.Finished)
        Bound.IsGuess |= Finished && !(tripCount(*Loop, At) > Finished);
      if (llvm::any_of(Found, HoldsEverywhere) || !allReach(Access, At, Bound))
        continue;
      for (const Polynomial &Fact : rowBounds(Values, Bytes, *Reach))
        Found.emplace_back(Bound).Fact = Fact;
      Found.push_back(std::move(Bound));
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
  const bool Varies = Samples.inputsOf(Number) & Sampler::ThreadIndex;
  At.Guesses = Guesses;
  std::optional<int64_t> Value;
  for (unsigned Lane = 0; Lane < Size; ++Lane) {
    if (Varies || !Lane) {
      At.Thread = Threads[Lane];
      Value = Samples.valueOf(Number, At);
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
    const Polynomial *Condition = Needed ? Samples.conditionOf(*Child->Parent) : nullptr;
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
