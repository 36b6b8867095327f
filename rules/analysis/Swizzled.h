// Accesses that go through memlift::swizzled. The address of one is a symbol of its own, so nothing is taken to lie
// next to it, unless an analysis asks for its slot: the address that it has in the source.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/cost/Change.h"

namespace memlift {

/// Which swizzle the expression is a call of; one with no piece if it is none.
Swizzle swizzleCalledBy(const Expr &Source);
/// How the symbol of a swizzled address is made.
Arithmetic::Operation swizzling(const Polynomial &Address, Swizzle By);
/// The swizzle behind any of the address's symbols.
Swizzle swizzleIn(const Arithmetic &Values, const Polynomial &Address);

/// The address of any access whose instruction is known.
std::optional<Polynomial> addressOf(Arithmetic &Values, const Node &Access);
/// Whether some access to the array is swizzled.
bool isSwizzled(Arithmetic &Values, const Object &Memory);

struct Slot {
  const Expr *Place;
  Polynomial Address;
  Swizzle By; ///< Two accesses with the same one meet just where their slots do.
};
/// An access that has a Place, without the swizzle that is all of it.
Slot slotOf(Arithmetic &Values, const Node &Access);

} // namespace memlift
