#include "tool/fix/Losses.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr unsigned PlentyOfThreads = 1024;
/// Unrolling a loop more or less shifts the mean width a little, with no read narrowed.
constexpr double NarrowerBelow = 0.8;

/// Prefetching hides the latency that a few more blocks would have hidden, but not what twice as many would.
bool losesTooManyBlocks(unsigned Before, unsigned After, unsigned BlockThreads) {
  bool KeepsMost = 4 * After >= 3 * Before;
  bool KeepsPlenty = 2 * After > Before && After * BlockThreads >= PlentyOfThreads;
  return !KeepsMost && !KeepsPlenty;
}

} // namespace

StringRef Loss::causeName() const {
  static constexpr StringRef Names[] = {"local-memory", "shared-reads",  "resident-blocks", "wavefronts",
                                        "time",         "largest-block", "grid-residency",  "shared-limit"};
  return Names[int(Cause)];
}

std::vector<Loss> lossesBetween(const Footprint &Before, const Footprint &After, const Target &Arch,
                                unsigned BlockThreads) {
  std::vector<Loss> Losses;
  const Resources &Old = Before.Used, &New = After.Used;
  if (New.LocalBytes > Old.LocalBytes)
    Losses.push_back({Loss::Kind::LocalMemory, Arch,
                      formatv("raises its local memory from {0} to {1} bytes", Old.LocalBytes, New.LocalBytes)});
  else if (New.SpillBytes > Old.SpillBytes)
    Losses.push_back({Loss::Kind::LocalMemory, Arch,
                      formatv("raises its spill stores from {0} to {1} bytes", Old.SpillBytes, New.SpillBytes)});

  if (Old.SharedReadWidth && New.SharedReadWidth && *New.SharedReadWidth < NarrowerBelow * *Old.SharedReadWidth)
    Losses.push_back({Loss::Kind::SharedReads, Arch,
                      formatv("narrows its shared reads from {0:F1} to {1:F1} bytes on average", *Old.SharedReadWidth,
                              *New.SharedReadWidth)});

  if (Before.ResidentBlocks && After.ResidentBlocks &&
      losesTooManyBlocks(*Before.ResidentBlocks, *After.ResidentBlocks, BlockThreads))
    Losses.push_back(
        {Loss::Kind::ResidentBlocks, Arch,
         formatv("lowers its resident blocks from {0} to {1}", *Before.ResidentBlocks, *After.ResidentBlocks)});
  return Losses;
}

Loss slowdown(double Speedup, const Target &Arch) {
  return {Loss::Kind::Time, Arch, formatv("ran at {0:F2} times the original's speed on this GPU", Speedup)};
}

std::optional<Loss> futileLayout(const Wavefronts &Before, const Wavefronts &After, const Target &Arch) {
  if (After.excess() < Before.excess())
    return std::nullopt;
  return Loss{Loss::Kind::Wavefronts, Arch,
              formatv("lays a tile out anew and removes no bank conflicts: {0} excess wavefronts before, and {1} after",
                      Before.excess(), After.excess())};
}

} // namespace memlift
