#include "rules/analysis/Pattern.h"

#include "rules/analysis/Effects.h"

#include "llvm/ADT/StringSwitch.h"

namespace memlift {
namespace {

struct Graph {
  llvm::DenseMap<unsigned, std::unique_ptr<Operation>> Operations;
  llvm::DenseMap<unsigned, unsigned> Inputs, Coordinates;
};

unsigned inputOf(StringRef Register) {
  return llvm::StringSwitch<unsigned>(Register)
      .StartsWith("tid", MadeOf::ThreadIndex)
      .StartsWith("ntid", MadeOf::BlockShape)
      .Case("ctaid_x", MadeOf::BlockX)
      .Case("ctaid_y", MadeOf::BlockY)
      .Case("ctaid_z", MadeOf::BlockZ)
      .StartsWith("nctaid", MadeOf::GridShape)
      .Default(MadeOf::Cluster);
}

unsigned gather(Arithmetic &Values, const Polynomial &Value, bool OnlyCoordinates);

unsigned gather(Arithmetic &Values, unsigned Number, bool OnlyCoordinates) {
  Graph &Remembered = Values.remembered<Graph>();
  auto &Known = OnlyCoordinates ? Remembered.Coordinates : Remembered.Inputs;
  if (const auto Entry = Known.find(Number); Entry != Known.end())
    return Entry->second;
  const Arithmetic::Symbol &Each = Values.symbol(Number);
  const auto Of = [&](const Polynomial &Part) { return gather(Values, Part, OnlyCoordinates); };
  unsigned Found = 0;
  if (!Each.Register.empty())
    Found = inputOf(Each.Register);
  else if (Each.Argument || Each.Today || (OnlyCoordinates && Each.Address))
    Found = MadeOf::Argument;
  else if (Each.Step)
    Found = (OnlyCoordinates ? 0 : Of(*Each.Step)) | Of(Each.Start.value_or(0));
  else if ((OnlyCoordinates && Each.Source) || operationOf(Values, Number).Operands.empty())
    Found = MadeOf::Data;
  else
    for (const Polynomial &Operand : operationOf(Values, Number).Operands)
      Found |= Of(Operand);
  return Known[Number] = Found;
}

unsigned gather(Arithmetic &Values, const Polynomial &Value, bool OnlyCoordinates) {
  unsigned Found = Value.overflowed() ? unsigned(MadeOf::Data) : 0;
  for (const Polynomial::Monomial &Term : llvm::make_first_range(Value.terms()))
    for (const unsigned Number : Term)
      Found |= gather(Values, Number, OnlyCoordinates);
  return Found;
}

/// Whether the expression's value follows from those of its operands.
bool onlyComputes(const Expr &Value) {
  const auto *Binary = dyn_cast<BinaryOperator>(&Value);
  const auto *Unary = dyn_cast<UnaryOperator>(&Value);
  const auto *Cast = dyn_cast<CastExpr>(&Value);
  return (Binary && !Binary->isAssignmentOp()) || (Unary && !Unary->isIncrementDecrementOp()) ||
         (Cast && Cast->getCastKind() != CK_LValueToRValue) || (isa<ConditionalOperator>(Value) && Value.isPRValue()) ||
         isa<FloatingLiteral>(Value) || calleeNameOf(&Value).starts_with("__nv_");
}

bool isGiven(const Arithmetic::Symbol &Each) {
  return Each.Today || Each.Address || Each.Argument || !Each.Register.empty();
}

} // namespace

const Operation &operationOf(Arithmetic &Values, unsigned Number) {
  const auto [Entry, Added] = Values.remembered<Graph>().Operations.try_emplace(Number);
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
  } else if (llvm::is_contained({"__nv_min", "__nv_umin"}, calleeNameOf(Call)))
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

unsigned inputsOf(Arithmetic &Values, const Polynomial &Value) { return gather(Values, Value, false); }

unsigned inputsOf(Arithmetic &Values, unsigned Number) { return gather(Values, Number, false); }

unsigned coordinatesOf(Arithmetic &Values, const Polynomial &Value) {
  return gather(Values, Value, true) & ~(MadeOf::BlockShape | MadeOf::GridShape | MadeOf::Argument);
}

bool changesIn(const Arithmetic &Values, unsigned Number, const Node &Tree) {
  const Node *Loop = Values.symbol(Number).Loop;
  return Loop && Tree.contains(*Loop);
}

bool changesIn(const Arithmetic &Values, const Polynomial &Value, const Node &Tree) {
  return llvm::any_of(Value.symbols(), [&](unsigned Number) { return changesIn(Values, Number, Tree); });
}

Polynomial substituted(const Polynomial &Value, llvm::function_ref<Polynomial(unsigned)> ForSymbol) {
  if (Value.overflowed())
    return Value;
  Polynomial Sum;
  for (const auto &[Term, Coefficient] : Value.terms()) {
    Polynomial Product = Coefficient;
    for (const unsigned Number : Term)
      Product = Product * ForSymbol(Number);
    Sum = Sum + Product;
  }
  return Sum.wrapped(Value.knownBits());
}

Polynomial inTrips(Arithmetic &Values, const Polynomial &Value,
                   llvm::function_ref<bool(const Arithmetic::Symbol &)> Chosen) {
  std::map<unsigned, Polynomial> Known;
  const std::function<Polynomial(unsigned)> Expand = [&](unsigned Number) {
    const Arithmetic::Symbol &Each = Values.symbol(Number);
    if (!Each.Start || (Chosen && !Chosen(Each)))
      return Polynomial::symbol(Number);
    if (!Known.contains(Number))
      Known[Number] = substituted(*Each.Start + *Each.Step * Values.counter(*Each.Loop), Expand);
    return Known[Number];
  };
  return substituted(Value, Expand);
}

Pattern patternOf(Arithmetic &Values, const Polynomial &Value, const Node *Loop) {
  Pattern Found = {.First = Value};
  if (Loop) {
    const Polynomial Trips = Values.counter(*Loop);
    const Polynomial Whole = inTrips(Values, Value, [&](const Arithmetic::Symbol &Each) { return Each.Loop == Loop; });
    const Polynomial Step = Whole.coefficientOf(Trips.symbols().front());
    Found.First = Whole - Step * Trips;
    if (!Found.First.overflowed() && !changesIn(Values, Found.First, *Loop) && !changesIn(Values, Step, *Loop))
      Found.ByTrip = Step;
  }
  Found.Base = Found.First;
  for (const unsigned Number : Found.First.symbols()) {
    if (const std::string &Register = Values.symbol(Number).Register; Register.starts_with("tid")) {
      // An index comes up once for each term that has it, and all of those go the first time.
      const Polynomial Scale = Found.Base.coefficientOf(Number);
      Found.ByThread[Register.back() - 'x'] = Found.ByThread[Register.back() - 'x'] + Scale;
      Found.Base = Found.Base - Scale * Polynomial::symbol(Number);
    }
  }
  return Found;
}

ArrayRef<Polynomial> Pattern::threadScales() const {
  const ArrayRef Scales = ArrayRef(ByThread).take_until([](const Polynomial &Scale) { return Scale == 0; });
  const bool IsAll = Base == 0 && Scales.size() + llvm::count(ByThread, Polynomial(0)) == ByThread.size();
  return IsAll ? Scales : ArrayRef<Polynomial>();
}

bool Sameness::holds(unsigned Number) {
  // What is made of itself is not known to be the same.
  if (const auto [Entry, Added] = Known.try_emplace(Number, false); !Added)
    return Entry->second;
  Values.model().spend(1);
  const std::optional<bool> Ruled = Given(Number, Values.symbol(Number));
  const bool Result = Ruled ? *Ruled : holdsForParts(Values.symbol(Number));
  return Known[Number] = Result;
}

bool Sameness::holds(const Polynomial &Value) {
  return !Value.overflowed() && llvm::all_of(Value.symbols(), [&](unsigned Number) { return holds(Number); });
}

bool Sameness::holdsForParts(const Arithmetic::Symbol &Whole) {
  if (isGiven(Whole))
    return true;
  if (Whole.Operator)
    return holds(Whole.Operator->Left) && holds(Whole.Operator->Right);
  if (Whole.Start)
    return holds(*Whole.Start) && holds(*Whole.Step);
  if (Whole.Source)
    return onlyComputes(*Whole.Source) &&
           llvm::all_of(llvm::drop_begin(Whole.Source->children(), isa<CallExpr>(Whole.Source)),
                        [&](const Stmt *Operand) { return holds(*cast<Expr>(Operand), *Whole.In, *Whole.At); });
  const Node *Read = Whole.Origin;
  return Read && Read->isMemoryAccess() && Read->Place && !synchronises(*Read) && holds(Values.address(*Read));
}

bool isUntracedLocal(const Arithmetic::Symbol &Each) {
  return !isGiven(Each) && !Each.Operator && !Each.Start && !Each.Source && Each.Origin &&
         !Each.Origin->isMemoryAccess();
}

} // namespace memlift
