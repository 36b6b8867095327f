// How many passes shared memory takes to serve a warp.
#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>

namespace memlift {

/// Each lane moves Bytes, a power of two up to 16, at its offset. A lane with a negative offset sits out.
/// Offsets may hold several warps, and the result is the mean of those that take part.
double wavefrontsOf(llvm::ArrayRef<int32_t> Offsets, unsigned Bytes);

} // namespace memlift
