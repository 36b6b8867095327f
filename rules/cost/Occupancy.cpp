#include "rules/cost/Occupancy.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>

namespace memlift {
namespace {

struct Multiprocessor {
  unsigned Arch, SharedKilobytes, Threads, Blocks;
};

constexpr Multiprocessor Known[] = {{70, 96, 2048, 32},   {75, 64, 1024, 16},   {80, 164, 2048, 32},
                                    {86, 100, 1536, 16},  {87, 164, 1536, 16},  {89, 100, 1536, 24},
                                    {90, 228, 2048, 32},  {101, 228, 1536, 24}, {103, 228, 2048, 32},
                                    {110, 228, 1536, 24}, {120, 100, 1536, 24}};

constexpr unsigned WarpSize = 32, Partitions = 4, RegistersPerPartition = 16384, RegisterUnit = 256, MostThreads = 1024;

constexpr uint64_t LeastCache = 28 * 1024;

Multiprocessor limitsOf(unsigned Arch) {
  Multiprocessor Limits = Known[0];
  for (const Multiprocessor &Each : Known)
    if (Each.Arch <= Arch)
      Limits = Each;
  return Limits;
}

/// From sm_80 on, the system keeps a kilobyte in each block.
uint64_t allotted(unsigned Arch, uint64_t SharedBytes) {
  return Arch >= 80 ? llvm::alignTo(SharedBytes + 1024, 128) : llvm::alignTo(SharedBytes, 256);
}

uint64_t warpsWith(unsigned Registers) {
  return RegistersPerPartition / llvm::alignTo(std::max(Registers, 1U) * WarpSize, RegisterUnit) * Partitions;
}

} // namespace

unsigned largestBlock(unsigned Registers) { return std::min<uint64_t>(MostThreads, warpsWith(Registers) * WarpSize); }

uint64_t cacheBeside(unsigned Arch, unsigned Blocks, uint64_t SharedBytes) {
  const uint64_t Most = limitsOf(Arch).SharedKilobytes * uint64_t(1024);
  return Most - std::min(Blocks * allotted(Arch, SharedBytes), Most) + LeastCache;
}

unsigned residentBlocks(unsigned Arch, const BlockDemand &Block) {
  const Multiprocessor Limits = limitsOf(Arch);

  const uint64_t Warps = llvm::divideCeil(std::max(Block.Threads, 1U), WarpSize);
  const uint64_t Shared = allotted(Arch, Block.SharedBytes);
  return std::min<uint64_t>({Limits.Blocks, Limits.Threads / WarpSize / Warps, warpsWith(Block.Registers) / Warps,
                             Limits.SharedKilobytes * uint64_t(1024) / std::max<uint64_t>(Shared, 1)});
}

} // namespace memlift
