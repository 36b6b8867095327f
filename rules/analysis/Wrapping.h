// In: an address. Out: the values in it that may have wrapped round. Two addresses that have the same ones are as far
// apart as their polynomials are.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

struct WrappedPart {
  const void *Of, *At; ///< An integer's type; or a variable or an expression, and where it has this value.
  Polynomial Value;
  /// No index passes the largest signed one just by counting up. Value then lacks its constant term.
  bool IsSigned = false;

  bool operator==(const WrappedPart &) const = default;
};

/// The arguments are those of Arithmetic::evaluate.
SmallVector<WrappedPart, 2> wrappedPartsOf(Arithmetic &Values, const Expr &Address, const Frame &In, const Node &At);

} // namespace memlift
