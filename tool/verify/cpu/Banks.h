// In: the shared addresses that a warp's lanes give to one instruction. Out: how many wavefronts serve them.
#pragma once

#include "tool/verify/cpu/Kernel.h"

namespace memlift::cpu {

/// Each of Members accesses Size bytes at its offset into the block's shared memory.
Wavefronts wavefrontsOf(const Row &Offsets, Mask Members, unsigned Size);

} // namespace memlift::cpu
