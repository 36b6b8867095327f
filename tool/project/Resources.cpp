#include "tool/project/Resources.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace memlift {
namespace {

struct Multiprocessor {
  unsigned Arch, SharedKilobytes, ReservedBytes, SharedUnit, Threads, Blocks;
};

// As the toolkit's cuda_occupancy.h has them.
constexpr Multiprocessor Limits[] = {
    {70, 96, 0, 256, 2048, 32},      {75, 64, 0, 256, 1024, 16},      {80, 164, 1024, 128, 2048, 32},
    {86, 100, 1024, 128, 1536, 16},  {87, 164, 1024, 128, 1536, 16},  {89, 100, 1024, 128, 1536, 24},
    {90, 228, 1024, 128, 2048, 32},  {100, 228, 1024, 128, 2048, 32}, {103, 228, 1024, 128, 2048, 32},
    {120, 100, 1024, 128, 1536, 24}, {121, 100, 1024, 128, 1536, 24},
};

// Each quarter of a multiprocessor has its own register file, which is given out to whole warps.
constexpr unsigned WarpSize = 32, Quarters = 4, RegistersPerQuarter = 16384, RegisterUnit = 256;

void readNumberBefore(StringRef Line, StringRef Unit, unsigned &Number) {
  if (size_t End = Line.find(Unit); End != StringRef::npos)
    to_integer(Line.take_front(End).rsplit(' ').second, Number);
}

} // namespace

std::map<std::string, Resources> readResources(StringRef Report) {
  std::map<std::string, Resources> Functions;
  Resources *Current = nullptr;
  for (StringRef Line : split(Report, '\n')) {
    if (StringRef Name = Line.split("Function properties for ").second; !Name.empty()) {
      Current = &Functions[demangle(Name.trim())];
    } else if (Current) {
      readNumberBefore(Line, " bytes stack frame", Current->LocalBytes);
      readNumberBefore(Line, " registers,", Current->Registers);
      readNumberBefore(Line, " bytes smem", Current->SharedBytes);
    }
  }
  return Functions;
}

std::optional<unsigned> residentBlocks(unsigned Arch, const Resources &Used, unsigned Threads, unsigned DynamicShared) {
  const auto *Chip = find_if(Limits, [&](const Multiprocessor &Known) { return Known.Arch == Arch; });
  if (Chip == std::end(Limits) || !Threads)
    return std::nullopt;
  unsigned Warps = divideCeil(Threads, WarpSize);
  unsigned PerWarp = alignTo(std::max(Used.Registers, 1u) * WarpSize, RegisterUnit);
  unsigned Shared = alignTo(std::max(Used.SharedBytes + DynamicShared + Chip->ReservedBytes, 1u), Chip->SharedUnit);
  return std::min({Chip->Blocks, Chip->Threads / WarpSize / Warps, RegistersPerQuarter / PerWarp * Quarters / Warps,
                   Chip->SharedKilobytes * 1024 / Shared});
}

} // namespace memlift
