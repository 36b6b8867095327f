#include "rules/analysis/Sampling.h"

#include <set>

namespace memlift {
namespace {

constexpr int64_t MaxTrips = 1024;

std::optional<int64_t> apply(BinaryOperatorKind Opcode, int64_t Left, int64_t Right, bool Unsigned) {
  const bool Less = Unsigned ? uint64_t(Left) < uint64_t(Right) : Left < Right;
  switch (Opcode) {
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

/// The branch or loop whose condition decides whether Child runs, with the value that it needs.
std::optional<bool> neededOfParent(const Node &Child) {
  const Node &Parent = *Child.Parent;
  if ((Parent.What != Node::Branch && Parent.What != Node::Loop) || Child.Index < Parent.condition().End)
    return std::nullopt;
  return Parent.What == Node::Loop || &Child == Parent.Children[1];
}

} // namespace

const Sampler::Operation &Sampler::operationOf(unsigned Number) {
  const auto [Entry, Added] = Operations.try_emplace(Number);
  Operation &Found = Entry->second;
  const Arithmetic::Symbol &Symbol = Values.symbol(Number);
  if (Added && Symbol.Operator)
    Found = {Symbol.Operator->Opcode, {Symbol.Operator->Left, Symbol.Operator->Right}};
  if (!Added || !Symbol.Source || !Symbol.Source->isPRValue() || !Symbol.Source->getType()->isIntegerType())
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
  else if (Symbol.Argument)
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
  for (const unsigned Number : Value.symbols())
    Found |= inputsOf(Number);
  return Found;
}

std::optional<int64_t> Sampler::valueOf(unsigned Number, const Sample &At) {
  const Arithmetic::Symbol &Symbol = Values.symbol(Number);
  if (StringRef(Symbol.Register).contains("tid") && Symbol.Register.back() >= 'x')
    return (Symbol.Register.front() == 'n' ? At.Block : At.Thread)[Symbol.Register.back() - 'x'];
  if (Symbol.Step) {
    const int64_t Finished = At.Finished.lookup(Symbol.Loop);
    const std::optional<int64_t> Start = valueOf(Symbol.Start.value_or(0), At);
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
    if (llvm::AddOverflow(Sum, Product, Sum) || Sum != int64_t(int32_t(Sum)))
      return std::nullopt;
  }
  return Value.overflowed() ? std::nullopt : std::optional(Sum);
}

std::optional<Polynomial> Sampler::conditionOf(const Node &Guard) {
  const auto *Condition = dyn_cast_or_null<Expr>(Guard.condition().Source);
  return Condition ? std::optional(Values.evaluate(*Condition, *Guard.In, Guard.condition())) : std::nullopt;
}

bool Sampler::mayRun(const Node &Inner, const Sample &At) {
  for (const Node *Child = &Inner; Child->Parent; Child = Child->Parent)
    if (const std::optional<bool> Needed = neededOfParent(*Child))
      if (const std::optional<Polynomial> Condition = conditionOf(*Child->Parent))
        if (valueOf(*Condition, At) == int64_t(!*Needed))
          return false;
  return true;
}

std::optional<int64_t> Sampler::tripCount(const Node &Loop, Sample At) {
  const std::optional<Polynomial> Condition = conditionOf(Loop);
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
    // An unsigned operand that wrapped is greater than its polynomial.
    for (const Polynomial &Operand : ArrayRef(Made.Operands).take_back(Made.IsMinimum ? 2 : 0))
      if (!Made.Unsigned || Values.isNonNegative(Operand))
        Known.push_back(Operand - Polynomial::symbol(Number));
    if (Made.Operands.size() == 3 && Made.Operands[1].constant() && Made.Operands[2].constant())
      Between(*Made.Operands[1].constant(), *Made.Operands[2].constant());
    else if (BinaryOperator::isComparisonOp(Made.Opcode) || BinaryOperator::isLogicalOp(Made.Opcode))
      Between(0, 1);
    else if (Made.Opcode == BO_And && Made.Operands[1].constant() >= 0)
      Between(0, *Made.Operands[1].constant());
  }
  return Known;
}

bool Sampler::holdsForAll(const Polynomial &Condition, bool Wanted, const Sample &At) {
  const unsigned From = inputsOf(Condition);
  if (!From)
    return valueOf(Condition, At) == int64_t(Wanted);
  const std::vector<unsigned> Parts = Condition.symbols();
  if (Parts.size() != 1)
    return false;
  const Operation &Made = operationOf(Parts.front());
  const auto Holds = [&](const Polynomial &Operand) { return holdsForAll(Operand, Wanted, At); };
  if (BinaryOperator::isLogicalOp(Made.Opcode))
    return Wanted == (Made.Opcode == BO_LAnd) ? llvm::all_of(Made.Operands, Holds) : llvm::any_of(Made.Operands, Holds);
  if (From == Argument)
    return true;
  // At the edge of the grid, the side that whole blocks take is the one where the argument is the greater.
  if ((From & Data) || !(From & GridPlace) || !BinaryOperator::isRelationalOp(Made.Opcode))
    return false;
  const bool RightIsGreater = Wanted == (Made.Opcode == BO_LT || Made.Opcode == BO_LE);
  return inputsOf(Made.Operands[RightIsGreater]) == Argument;
}

bool Sampler::allReach(const Node &Inner, const Sample &At) {
  const auto Decides = [&](const Node &Child, bool Runs) {
    const std::optional<bool> Needed = neededOfParent(Child);
    const std::optional<Polynomial> Condition = Needed ? conditionOf(*Child.Parent) : std::nullopt;
    return Condition && holdsForAll(*Condition, *Needed == Runs, At);
  };
  for (const Node *Child = &Inner; Child->Parent; Child = Child->Parent)
    if (Child->Parent->What == Node::Switch || (neededOfParent(*Child) && !Decides(*Child, true)))
      return false;
  // A jump that comes later can still cut off the iteration that is sampled.
  const Node *Outermost = &Inner;
  while (Outermost->enclosingLoop())
    Outermost = Outermost->enclosingLoop();
  return llvm::all_of(Values.model().nodes({0, Outermost->End}), [&](const Node &Jump) {
    if (!Jump.Target || !Jump.Target->contains(Inner))
      return true;
    for (const Node *Child = &Jump; !Child->contains(Inner); Child = Child->Parent)
      if (Child->Parent->What == Node::Branch && Decides(*Child, false)) {
        const Polynomial Condition = *conditionOf(*Child->Parent);
        if (inputsOf(Condition) || !Jump.enclosingLoop())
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
      else if (!Symbol.Loop && !(From & ~(ThreadIndex | BlockShape)))
        Factor = Polynomial::symbol(Number);
      if (!Factor)
        return std::nullopt;
      Product = Product * *Factor;
    }
    Sum = Sum + Product;
  }
  return Value.overflowed() ? std::nullopt : std::optional(Sum);
}

const Facts &Sampler::threadBounds() {
  if (ThreadBounds)
    return *ThreadBounds;
  const KernelModel &Model = Values.model();
  std::set<Polynomial> Found;
  for (const Node &Access : Model.nodes()) {
    if (!Access.onlyTouches(Space::Shared) || !Access.Place || Access.Targets.size() != 1 || Access.Targets[0]->Dynamic)
      continue;
    const QualType Array = Access.Targets[0]->Decl->getType();
    const int64_t Room = Model.context().getTypeSizeInChars(Array).getQuantity() - Access.Size;
    const Polynomial Address = Values.address(Access);
    // The second iteration is the one that reaches the far half of a double buffer.
    SmallVector<Sample> Runs = {lastRunOf(Access, {})};
    for (const Node *Loop = Access.enclosingLoop(); Loop; Loop = Loop->enclosingLoop())
      Runs.emplace_back(Sample(Runs.front())).Finished[Loop] = 1;
    for (const Sample &At : Runs) {
      const std::optional<Polynomial> Reach = inThreadIndices(Address, At);
      // An access that even the first thread would make out of bounds is one that its guards never let happen.
      if (Reach && !Reach->constant() && valueOf(*Reach, {.Block = {1, 1, 1}}).value_or(Room + 1) <= Room &&
          !Found.contains(Polynomial(Room) - *Reach) && allReach(Access, At))
        Found.insert(Polynomial(Room) - *Reach);
    }
  }
  return ThreadBounds.emplace(Found.begin(), Found.end());
}

} // namespace memlift
