// In: what the catalogue and the PTX say about a kernel. Out: block shapes to try, the likeliest first.
#pragma once

#include "tool/verify/Pairing.h"

namespace memlift::checking {

/// The kernel's integer constants and the extents of its tiles.
std::set<int64_t> sizeHints(const Kernel &Source);

/// Only running the kernel tells whether a guess is right: too few threads leave part of a tile unwritten, and too
/// many overrun it.
std::vector<Dim3> guessBlocks(const Kernel &Source, const Entry &Code);

} // namespace memlift::checking
