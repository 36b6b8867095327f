// Tiles whose fill stops short in some iterations, as the last tile of an array does.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

/// Whether no read of the tile can see a slot that Guard makes Store skip in the same iteration of Loop, and Store goes
/// through the same slots in every iteration as far as Guard lets it.
bool skipsOnlyUnreadSlots(Arithmetic &Values, const Node &Loop, const Node &Store, const Node &Guard);

} // namespace memlift
