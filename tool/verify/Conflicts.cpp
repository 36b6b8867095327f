#include "tool/verify/Conflicts.h"

#include "tool/verify/Device.h"

#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift::checking {
namespace {

constexpr size_t MaxLines = 5;

/// The innermost line that the user wrote.
std::optional<Location> ownLine(const cpu::SourceChain &Chain, const KernelCatalogue &Catalogue) {
  for (const cpu::SourceLine &Frame : Chain)
    if (std::string File = realPath(Frame.File);
        Frame.Line && Catalogue.UserFiles.contains(File) && sys::path::filename(File) != "memlift.cuh")
      return Location{std::move(File), Frame.Line};
  return std::nullopt;
}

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
    std::optional<Location> Where = ownLine(Chain, *Versions.Kernels);
    if (!Where)
      continue;
    if (const auto Origins = Versions.OriginalLines.find(Where->File);
        Origins != Versions.OriginalLines.end() && Where->Line <= Origins->second.size())
      Where->Line = Origins->second[Where->Line - 1];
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
