// The hardware's limits, and how many blocks of a kernel fit on one multiprocessor.
#pragma once

#include <cstdint>

namespace memlift {

constexpr int WarpLanes = 32, SectorBytes = 32, LineBytes = 128;

/// What static and dynamic shared memory may take together, unless the host opts in to more.
constexpr uint64_t SharedMemoryLimit = 48 * 1024;
/// The most that a block may opt in to on every GPU that can run code for Arch, newer ones included.
constexpr uint64_t portableSharedLimit(unsigned Arch) {
  return uint64_t(Arch >= 80 ? 99 : Arch >= 70 ? 64 : 48) * 1024;
}
/// The oldest architecture that has cp.async, and the most that one cp.async moves.
constexpr unsigned FirstAsyncArch = 80, WideBytes = 16;

/// The first with clusters, st.async, multimem and bulk copies.
constexpr unsigned FirstClusterArch = 90;

struct BlockDemand {
  unsigned Threads = 256;
  unsigned Registers = 32; ///< For each thread.
  uint64_t SharedBytes = 0;
};

/// The most threads that a block can have if each takes that many registers. It is the same on every architecture.
unsigned largestBlock(unsigned Registers);

/// What is left for L1 beside that many blocks, each with this much shared memory.
uint64_t cacheBeside(unsigned Arch, unsigned Blocks, uint64_t SharedBytes);

/// Arch is 80 for sm_80. An architecture that is not in the table counts as the nearest older one.
unsigned residentBlocks(unsigned Arch, const BlockDemand &Block);

} // namespace memlift
