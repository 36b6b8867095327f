// In: a loop, and accesses in it. Out: terms that bound their addresses, in all of its trips, for one thread or
// a block. The terms mirror the source's own expressions, in values that those threads have just before the loop. So
// they need nothing of a build's constants, and whether one wraps round is found when it is evaluated.
#pragma once

#include "rules/analysis/Arithmetic.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {

struct RangeTerm {
  enum Kind {
    Value,       ///< Word names it.
    ThreadIndex, ///< Word is the axis.
    Operator,    ///< Word is the binary operator.
    Enclosed,    ///< In parentheses.
    Converted,   ///< To Type. With none, it is only made a range.
    Variable,    ///< Its operand, as the value of the variable Word. With no Type, it has the operand's.
    Counter,     ///< Of Type, from a start, a bound and a step. Word is the comparison.
    Trips,       ///< Those that are behind a counter with this step.
    Either,
    Minimum,
    Maximum,
    Pointee, ///< What its operand points to.
    Member,  ///< A pointer to the member Word of that.
    Span,    ///< From the first pointer through the second.
  };
  Kind What = Value;
  std::string Word, Type;
  SmallVector<unsigned, 3> Operands;
  bool operator==(const RangeTerm &) const = default;
};

/// Two accesses that must share no byte.
struct Clash {
  const Node *Write, *Read;
};

struct Ranges {
  static constexpr size_t MostPairs = 32; ///< Past this a test costs more to read and to run than it is worth.

  std::vector<RangeTerm> Terms; ///< Each after its operands.
  /// For each write, the reads that it has to be apart from. All are pointers to what is touched.
  llvm::MapVector<unsigned, llvm::SmallSetVector<unsigned, 4>> Apart;
  /// Likewise, but each may also be the very same element as the write in every trip.
  llvm::MapVector<unsigned, llvm::SmallSetVector<unsigned, 4>> ApartOrSame;
  llvm::SmallSetVector<unsigned, 2> NonZero; ///< The factors of strides.
  llvm::SmallSetVector<unsigned, 2> Entries; ///< Conditions under which loops have a trip.
  /// For an access that has no bounds, the pointers that each of its real addresses has to be apart from.
  llvm::MapVector<const Node *, llvm::SmallSetVector<unsigned, 4>> Watched;

  /// How many pairs of ranges a run compares before the loop.
  size_t pairs() const;
};

Reason describeUnbounded(const Node &Access);

/// For all threads of a block. The reason is a clause that starts with what cannot be bounded.
OrReason<Ranges> boundAccesses(Arithmetic &Values, const Node &Loop, ArrayRef<Clash> Clashes);

} // namespace memlift
