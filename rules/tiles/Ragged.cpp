// A guard `position < end` skips the slots from some address on. That address has to be the same for the whole block,
// and every read has to stay below it.
#include "rules/tiles/Ragged.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Pattern.h"

namespace memlift {
namespace {

/// Whether it goes through the same values in each iteration of Loop, and of the loops round it.
bool repeatsItself(Arithmetic &Values, const Polynomial &Value, const Node &Loop) {
  const auto Judge = [&](unsigned, const Arithmetic::Symbol &Each) -> std::optional<bool> {
    if (Each.Floor || (Each.Start && Loop.body().contains(*Each.Loop)))
      return std::nullopt;
    return !Each.Loop;
  };
  return Sameness(Values, Judge).holds(Value);
}

/// The symbols that the guard reads through variables which are the same in all threads.
llvm::DenseSet<unsigned> uniformSymbols(Arithmetic &Values, const Node &Guard) {
  llvm::DenseSet<unsigned> Uniform;
  for (const Node &Read : Values.model().nodes(decisionOf(Guard))) {
    const auto *Name =
        Read.What == Node::Read && Read.In == Guard.In ? dyn_cast_or_null<DeclRefExpr>(Read.Place) : nullptr;
    if (!Name || Read.isMemoryAccess() || !Name->getType()->isIntegerType() || !isUniform(Values.model(), Read.span()))
      continue;
    Uniform.insert_range(Values.read(Read, Name->getType()).symbols());
  }
  return Uniform;
}

/// The operands of a condition's `&&` that can change between iterations of Loop.
void addVarying(Arithmetic &Values, const Node &Part, const Node &Loop, SmallVectorImpl<const Expr *> &Into) {
  const auto *Whole = dyn_cast_or_null<Expr>(Part.Source);
  const auto *Both = dyn_cast_or_null<BinaryOperator>(Whole ? Whole->IgnoreParens() : nullptr);
  if (Both && Both->getOpcode() == BO_LAnd && Part.Children.size() == 1) {
    addVarying(Values, Part.Children.front()->condition(), Loop, Into);
    addVarying(Values, Part.Children.front()->body(), Loop, Into);
    return;
  }
  const auto Repeats = [&](const Expr *Side) {
    return Side->getType()->isIntegerType() && repeatsItself(Values, Values.evaluate(*Side, *Part.In, Part), Loop);
  };
  if (!isInvariant(Values.model(), Part.span(), Loop) &&
      !(Both && Both->isComparisonOp() && Repeats(Both->getLHS()) && Repeats(Both->getRHS())))
    Into.push_back(Whole);
}

/// The two values of which the symbol is the lesser, unless one of them may have wrapped where they are compared.
ArrayRef<Polynomial> lesserOf(Arithmetic &Values, unsigned Number) {
  const Operation &Made = operationOf(Values, Number);
  if (!Made.IsMinimum)
    return {};
  const ArrayRef<Polynomial> Both = ArrayRef(Made.Operands).take_back(2);
  const Arithmetic::Symbol &Each = Values.symbol(Number);
  const auto *Choice = dyn_cast<ConditionalOperator>(Each.Source);
  const auto IsExact = [&](const Stmt *Side) {
    return Values.evaluate(*cast<Expr>(Side), *Each.In, *Each.At).isExact();
  };
  return llvm::all_of(Both, std::mem_fn(&Polynomial::isExact)) &&
                 (!Choice || llvm::all_of(Choice->getCond()->IgnoreParens()->children(), IsExact))
             ? Both
             : ArrayRef<Polynomial>();
}

/// The guards of a read, with what they imply where a bound is the lesser of two values.
Facts boundsAt(Arithmetic &Values, const Node &Read) {
  Facts Known = Values.guardsOf(Read);
  for (const Polynomial &Fact : Facts(Known))
    for (const unsigned Number : Fact.symbols())
      for (const Polynomial &Each : lesserOf(Values, Number))
        Known.push_back(Each - Polynomial::symbol(Number));
  return Known;
}

/// The address below which Guard skips only what it skips in every iteration of Loop.
std::optional<Polynomial> firstSkipped(Arithmetic &Values, const Node &Loop, const Node &Store, const Node &Guard) {
  if (Guard.What == Node::Switch || !Guard.body().contains(Store))
    return std::nullopt;
  SmallVector<const Expr *, 1> Varying;
  addVarying(Values, Guard.condition(), Loop, Varying);
  const auto *Test =
      dyn_cast_or_null<BinaryOperator>(Varying.size() == 1 && Varying[0] ? Varying[0]->IgnoreParenImpCasts() : nullptr);
  if (!Test || (Test->getOpcode() != BO_LT && Test->getOpcode() != BO_GT) ||
      !Test->getLHS()->getType()->isIntegerType())
    return std::nullopt;
  const bool Ascends = Test->getOpcode() == BO_LT;
  const Expr &Lesser = *(Ascends ? Test->getLHS() : Test->getRHS()),
             &Greater = *(Ascends ? Test->getRHS() : Test->getLHS());
  const Facts Known = Values.guardsOf(Guard);
  const auto ValueOf = [&](const Expr &Side) { return Values.evaluate(Side, *Guard.In, Guard.condition()); };
  // A position that has wrapped past the top is less than its polynomial, so it skips no more.
  const Polynomial Plain = ValueOf(Lesser);
  const QualType Type = Lesser.getType();
  const bool OnlyGrew =
      Plain.knownBits() >= Values.model().context().getIntWidth(Type) && Values.isNonNegative(Plain.unwrapped(), Known);
  const Polynomial Position = OnlyGrew ? Plain.unwrapped() : Values.exact(Plain, Type, Known);
  const Polynomial Room = Values.exact(ValueOf(Greater), Type, Known) - Position;

  const llvm::DenseSet<unsigned> Uniform = uniformSymbols(Values, Guard);
  const auto IsUniform = [&](unsigned Number) {
    return Uniform.contains(Number) || Values.symbol(Number).Address || Values.symbol(Number).Today;
  };
  const std::vector<unsigned> Symbols = Position.symbols();
  const auto Own = llvm::find_if_not(Symbols, IsUniform);
  if (Own == Symbols.end())
    return std::nullopt;
  const Polynomial Address = Values.address(Store);
  const Polynomial Bytes = Address.coefficientOf(*Own), Units = Position.coefficientOf(*Own);
  if (Values.today(Bytes) < 1 || Values.today(Units) < 1 || !Values.isNonNegative(Units - 1))
    return std::nullopt;
  const Polynomial Scale = Units == 1 ? Bytes : *Values.today(Bytes) / *Values.today(Units);
  if (Scale * Units != Bytes || !Values.isNonNegative(Scale - 1))
    return std::nullopt;
  // A loop that ends also skips the iterations after that one, which have to lie further on.
  if (Guard.What == Node::Loop)
    for (const unsigned Number : Room.symbols())
      if (const Arithmetic::Symbol &Each = Values.symbol(Number);
          Each.Loop == &Guard && (Number != *Own || !Each.Step || !Values.isNonNegative(*Each.Step)))
        return std::nullopt;

  // A skipped store has no Room, and so is at or past this sum.
  const Polynomial Sum = Address + Room * Scale;
  const Polynomial Common =
      substituted(Sum, [&](unsigned Number) { return IsUniform(Number) ? Polynomial::symbol(Number) : 0; }).unwrapped();
  return Values.isNonNegative(Sum - Common, Known) ? std::optional(Common) : std::nullopt;
}

} // namespace

bool skipsOnlyUnreadSlots(Arithmetic &Values, const Node &Loop, const Node &Store, const Node &Guard) {
  const std::optional<Polynomial> End =
      repeatsItself(Values, Values.address(Store), Loop) ? firstSkipped(Values, Loop, Store, Guard) : std::nullopt;
  return End && llvm::all_of(Values.model().nodes(Loop), [&](const Node &Read) {
           return Read.What != Node::Read || !Read.touches(*Store.Targets.front()) ||
                  (Read.Place && Read.Size &&
                   Values.isNonNegative(*End - Values.address(Read) - Read.Size, boundsAt(Values, Read)));
         });
}

} // namespace memlift
