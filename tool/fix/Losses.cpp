#include "tool/fix/Losses.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

struct Words {
  StringRef Name, Excuse;
};
constexpr Words ByKind[] = {{"local-memory", "rewrite would spill"},
                            {"shared-reads", "rewrite narrows reads"},
                            {"resident-blocks", "rewrite loses occupancy"},
                            {"wavefronts", "saves no bank conflicts"},
                            {"time", "no gain when timed"},
                            {"prediction", "no gain once built"},
                            {"largest-block", "a launch could fail"},
                            {"grid-residency", "a launch could fail"},
                            {"shared-limit", "a launch could fail"}};

/// Unrolling a loop more or less shifts the mean width of reads a little, with none of them narrowed.
constexpr double WidthDrift = 0.5;

} // namespace

StringRef Loss::causeName() const { return ByKind[int(Cause)].Name; }
StringRef Loss::excuse() const { return ByKind[int(Cause)].Excuse; }

std::vector<Loss> lossesBetween(const Footprint &Before, const Footprint &After, const Target &Arch) {
  std::vector<Loss> Losses;
  const Resources &Old = Before.Used, &New = After.Used;
  if (New.LocalBytes > Old.LocalBytes)
    Losses.push_back({Loss::Kind::LocalMemory, Arch,
                      formatv("raises its local memory from {0} to {1} bytes", Old.LocalBytes, New.LocalBytes)});
  else if (New.SpillBytes > Old.SpillBytes)
    Losses.push_back({Loss::Kind::LocalMemory, Arch,
                      formatv("raises its spill stores from {0} to {1} bytes", Old.SpillBytes, New.SpillBytes)});

  if (Old.SharedReadWidth && New.SharedReadWidth && *New.SharedReadWidth < *Old.SharedReadWidth - WidthDrift)
    Losses.push_back({Loss::Kind::SharedReads, Arch,
                      formatv("narrows its shared reads from {0:F1} to {1:F1} bytes on average", *Old.SharedReadWidth,
                              *New.SharedReadWidth)});

  if (Before.ResidentBlocks && After.ResidentBlocks && *After.ResidentBlocks < *Before.ResidentBlocks)
    Losses.push_back(
        {Loss::Kind::ResidentBlocks, Arch,
         formatv("lowers its resident blocks from {0} to {1}", *Before.ResidentBlocks, *After.ResidentBlocks)});
  return Losses;
}

Loss timedAt(double Speedup, const Target &Arch) {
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
