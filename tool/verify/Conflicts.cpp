#include "tool/verify/Conflicts.h"

#include "tool/verify/Lines.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace memlift::checking {
namespace {

constexpr size_t MaxLines = 5;

uint64_t change(const ConflictCount::Line &Each) {
  return AbsoluteDifference(Each.Before.excess(), Each.After.excess());
}

} // namespace

ConflictCount compareConflicts(const cpu::Run &Original, const cpu::Run &Rewritten, const Comparison &Versions) {
  ConflictCount Result;
  std::map<Location, ConflictCount::Line> ByLine;
  for (const auto &[Chain, Count] : Original.SharedTraffic) {
    Result.Before += Count;
    if (const std::optional<Location> Where = ownLine(Chain, *Versions.Kernels))
      ByLine[*Where].Before += Count;
  }
  for (const auto &[Chain, Count] : Rewritten.SharedTraffic) {
    Result.After += Count;
    if (const std::optional<Location> Where = originalLine(Chain, Versions))
      ByLine[*Where].After += Count;
  }
  for (auto &[Where, Each] : ByLine) {
    Each.Where = Where;
    if (change(Each))
      Result.Lines.push_back(Each);
  }
  sort(Result.Lines, [](const ConflictCount::Line &One, const ConflictCount::Line &Other) {
    return std::pair(change(Other), One.Where) < std::pair(change(One), Other.Where);
  });
  Result.Lines.resize(std::min(Result.Lines.size(), MaxLines));
  return Result;
}

} // namespace memlift::checking
