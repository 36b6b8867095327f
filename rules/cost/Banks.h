// How many passes shared memory takes to serve a warp.
#pragma once

#include "rules/cost/Change.h"

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>

namespace memlift {

/// Each lane moves Bytes, a power of two up to 16, at its offset. A lane with a negative offset sits out.
/// Offsets may hold several warps, and the result is the mean of those that take part.
double wavefrontsOf(llvm::ArrayRef<int32_t> Offsets, unsigned Bytes);

/// Where memlift::swizzled puts these offsets.
std::vector<int32_t> permuted(llvm::ArrayRef<int32_t> Offsets, Swizzle By);
/// The integer instructions that it adds to each access.
inline double indexingOf(Swizzle By) { return !By.PieceBytes ? 0 : By.StrideBytes ? 3 : 5; }

} // namespace memlift
