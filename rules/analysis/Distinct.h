// What keeps an address from coming back to where it has been, where no induction variable with a known sign does.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

/// Whether the loop would never end if the variable that has this symbol held one value in two iterations.
bool neverRepeats(Arithmetic &Values, unsigned Number, const Node &Loop);

/// The part of an address that is made of the variables which a loop carries, and the least that a trip adds to it.
struct Progress {
  Polynomial Part, Least;
};
/// For variables that move only together, as a row and a column do. It tries Size where the trips differ.
std::optional<Progress> progressOf(Arithmetic &Values, const Polynomial &Address, const Node &Loop, unsigned Size);

/// Sets of facts of which one holds.
using Cases = std::vector<Facts>;
/// If the symbol was read from a small local table that never changes, one case for each entry. Else none.
Cases entriesOf(Arithmetic &Values, unsigned Number);

} // namespace memlift
