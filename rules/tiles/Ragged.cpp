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

/// The address below which Guard skips nothing.
std::optional<Polynomial> firstSkipped(Arithmetic &Values, const Node &Store, const Node &Guard) {
  const auto *Written = conditionOf(Guard);
  const auto *Test = dyn_cast_or_null<BinaryOperator>(Written ? Written->IgnoreParenImpCasts() : nullptr);
  if (!Test || Test->getOpcode() != BO_LT || !Test->getLHS()->getType()->isIntegerType() ||
      Guard.What == Node::Switch || !Guard.body().contains(Store))
    return std::nullopt;
  const Facts Known = Values.guardsOf(Guard);
  const auto ValueOf = [&](const Expr &Side) { return Values.evaluate(Side, *Guard.In, Guard.condition()); };
  // A position that has wrapped past the top is less than its polynomial, so it skips no more.
  const Polynomial Plain = ValueOf(*Test->getLHS());
  const QualType Type = Test->getLHS()->getType();
  const bool OnlyGrew =
      Plain.knownBits() >= Values.model().context().getIntWidth(Type) && Values.isNonNegative(Plain.unwrapped(), Known);
  const Polynomial Position = OnlyGrew ? Plain.unwrapped() : Values.exact(Plain, Type, Known);
  const Polynomial Room = Values.exact(ValueOf(*Test->getRHS()), Type, Known) - Position;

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
      repeatsItself(Values, Values.address(Store), Loop) ? firstSkipped(Values, Store, Guard) : std::nullopt;
  return End && llvm::all_of(Values.model().nodes(Loop), [&](const Node &Read) {
           return Read.What != Node::Read || !Read.touches(*Store.Targets.front()) ||
                  (Read.Place && Read.Size &&
                   Values.isNonNegative(*End - Values.address(Read) - Read.Size, Values.guardsOf(Read)));
         });
}

} // namespace memlift
