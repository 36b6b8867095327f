// In: a value or an address as a polynomial, whose symbols are made of other polynomials in turn.
// Out: what it is made from, and how it varies from thread to thread and from trip to trip.
// Values share their parts, so each symbol is looked at once.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

/// What a value can be made from, besides constants and loop counters.
struct MadeOf {
  enum : unsigned {
    ThreadIndex = 1,
    BlockShape = 2,
    BlockX = 4,
    BlockY = 8,
    BlockZ = 16,
    Cluster = 32,
    GridShape = 64,
    Argument = 128,
    Data = 256,
    BlockIndex = BlockX | BlockY | BlockZ,
    GridPlace = BlockIndex | Cluster | GridShape,
  };
};
unsigned inputsOf(Arithmetic &Values, const Polynomial &Value);
unsigned inputsOf(Arithmetic &Values, unsigned Number);
/// Only those that tell threads apart in the first trip. What is chosen by a comparison counts as data.
unsigned coordinatesOf(Arithmetic &Values, const Polynomial &Value);

/// How a symbol is worked out. Three operands make a `?:`, and none a symbol that is not worked out from others.
struct Operation {
  BinaryOperatorKind Opcode = BO_Comma;
  SmallVector<Polynomial, 3> Operands;
  bool Unsigned = false;
  bool IsMinimum = false; ///< Of its last two operands.
};
const Operation &operationOf(Arithmetic &Values, unsigned Number);

/// Whether a loop in the subtree gives it new values.
bool changesIn(const Arithmetic &Values, unsigned Number, const Node &Tree);
bool changesIn(const Arithmetic &Values, const Polynomial &Value, const Node &Tree);

/// Its term that has no symbol.
inline int64_t offsetIn(const Polynomial &Value) {
  return !Value.terms().empty() && Value.terms()[0].first.empty() ? Value.terms()[0].second : 0;
}
Polynomial substituted(const Polynomial &Value, llvm::function_ref<Polynomial(unsigned)> ForSymbol);
/// The value with induction variables, all or the chosen ones, written as their start and a number of steps.
Polynomial inTrips(Arithmetic &Values, const Polynomial &Value,
                   llvm::function_ref<bool(const Arithmetic::Symbol &)> Chosen = nullptr);

/// A value as `Base + ByThread[0] * threadIdx.x + ... + ByTrip * trips`, in the bits that its polynomial has right.
/// A quotient or a load is a symbol of its own, which may depend on the thread wherever it stands.
struct Pattern {
  Polynomial First; ///< In the first trip: all but the last part.
  Polynomial Base;
  std::array<Polynomial, 3> ByThread;
  std::optional<Polynomial> ByTrip; ///< Set if each trip of the loop adds the same.

  /// If the value is made of the thread's first indices alone, what each is multiplied by.
  ArrayRef<Polynomial> threadScales() const;
};
Pattern patternOf(Arithmetic &Values, const Polynomial &Value, const Node *Loop = nullptr);

/// Whether values are the same for some set of threads and trips, such as those that copy one row.
class Sameness {
public:
  /// Says what sets the members apart. A symbol on which it is silent is the same if all that it is made of is.
  using Rule = std::function<std::optional<bool>(unsigned Number, const Arithmetic::Symbol &)>;
  Sameness(Arithmetic &Values, Rule Given) : Values(Values), Given(std::move(Given)) {}
  Sameness(const Sameness &) = delete;

  bool holds(unsigned Number);
  bool holds(const Polynomial &Value);
  bool holds(const Expr &Value, const Frame &In, const Node &At) { return holds(Values.evaluate(Value, In, At)); }
  /// For when the rule has changed its mind.
  void forget() { Known.clear(); }

private:
  bool holdsForParts(const Arithmetic::Symbol &Whole);

  Arithmetic &Values;
  Rule Given;
  llvm::SmallDenseMap<unsigned, bool, 16> Known;
};

/// Whether nothing is known of the symbol but that its Origin read it from a local.
bool isUntracedLocal(const Arithmetic::Symbol &Each);

} // namespace memlift
