#include "tool/verify/Tally.h"

#include "tool/verify/Lines.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace memlift::checking {
namespace {

constexpr size_t MaxLines = 5;

uint64_t change(const Wavefronts &Before, const Wavefronts &After) {
  return AbsoluteDifference(Before.excess(), After.excess());
}

uint64_t change(const GlobalTraffic &Before, const GlobalTraffic &After) {
  return AbsoluteDifference(Before.Sectors, After.Sectors) + AbsoluteDifference(Before.RoundTrips, After.RoundTrips);
}

/// A rewrite of streams moves accesses between the lines of its statement, so they all count at the first.
std::optional<Location> gathered(std::optional<Location> Where, const Comparison &Versions) {
  for (const RewrittenSite &Site : Versions.Sites) {
    const auto Origins = Versions.OriginalLines.find(Site.File);
    if (!Where || !Site.Needs.Streams || Site.File != Where->File || Origins == Versions.OriginalLines.end() ||
        Site.LastLine > Origins->second.size())
      continue;
    if (Where->Line <= Origins->second[Site.LastLine - 1])
      Where->Line = std::min(Where->Line, Origins->second[Site.FirstLine - 1]);
  }
  return Where;
}

template <class Count>
Tally<Count> tally(const std::map<cpu::SourceChain, Count> &Original,
                   const std::map<cpu::SourceChain, Count> &Rewritten, const Comparison &Versions) {
  using Line = Tally<Count>::Line;
  Tally<Count> Result;
  std::map<Location, Line> ByLine;
  for (const auto &[Chain, Counted] : Original) {
    Result.Before += Counted;
    if (const std::optional<Location> Where = gathered(ownLine(Chain, *Versions.Kernels), Versions))
      ByLine[*Where].Before += Counted;
  }
  for (const auto &[Chain, Counted] : Rewritten) {
    Result.After += Counted;
    if (const std::optional<Location> Where = gathered(originalLine(Chain, Versions), Versions))
      ByLine[*Where].After += Counted;
  }
  for (auto &[Where, Each] : ByLine) {
    Each.Where = Where;
    if (change(Each.Before, Each.After))
      Result.Lines.push_back(Each);
  }
  sort(Result.Lines, [](const Line &One, const Line &Other) {
    return std::pair(change(Other.Before, Other.After), One.Where) <
           std::pair(change(One.Before, One.After), Other.Where);
  });
  Result.Lines.resize(std::min(Result.Lines.size(), MaxLines));
  return Result;
}

} // namespace

ConflictCount compareConflicts(const cpu::Run &Original, const cpu::Run &Rewritten, const Comparison &Versions) {
  return tally(Original.SharedTraffic, Rewritten.SharedTraffic, Versions);
}

TrafficCount compareTraffic(const cpu::Run &Original, const cpu::Run &Rewritten, const Comparison &Versions) {
  return {tally(Original.Traffic, Rewritten.Traffic, Versions), Original.Issued, Rewritten.Issued};
}

} // namespace memlift::checking
