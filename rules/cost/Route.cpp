#include "rules/cost/Route.h"

#include <algorithm>
#include <cmath>

namespace memlift {
namespace {

/// What stays in L1 from one block to the next, beside the shared memory of a kernel with tiles.
constexpr double L1Bytes = 64 * 1024;
/// What DRAM gives at the least, and the most that a hint asks for.
constexpr double BurstBytes = 64, LargestHint = 256;

/// The chance that a round trip goes to DRAM, which gives Run bytes at a time.
double missesOf(const GlobalTraffic &Asked, double Run, const Placement &Grid, const FittedConstants &Fit) {
  // Blocks that run side by side wait for the same miss, unless they come to the line by an index.
  const double Together = Asked.Depth ? 0 : Fit.SharedMisses * std::min(Grid.Resident / Grid.BlocksEach, 1.0);
  const double OfLine = std::min(std::max(1 / Asked.Sharers, Together) / Asked.BlockReuse, 1.0);
  const double Misses = 1 - std::pow(1 - OfLine, Fit.MissTries);
  if (!Asked.Continues || Asked.RunBytes == 0)
    return Misses;
  return Misses * std::sqrt(std::min(Asked.RunBytes / BurstBytes, 1.0)) * std::pow(Asked.RunBytes / Run, Fit.HintReach);
}

} // namespace

double sharePastL1(const GlobalTraffic &Asked, const Placement &Grid, const Machine &On) {
  const bool StaysFromBefore = Asked.Footprint <= L1Bytes && Asked.Sharers > On.Multiprocessors;
  return 1 / Asked.BlockReuse / (StaysFromBefore ? std::min(Asked.Sharers / On.Multiprocessors, Grid.BlocksEach) : 1);
}

Route routeOf(const MemoryUse &Use, const Carrier &By, const Placement &Grid, const Machine &On) {
  const FittedConstants &Fit = *On.Fit;
  const GlobalTraffic &Asked = Use.Global;
  const bool IsBulk = By.is(MovedCopy::Bulk), UsesL1 = !Use.Writes && !IsBulk && !(By.Moved && By.Moved->SkipsL1);
  const double PastL1 = UsesL1 ? sharePastL1(Asked, Grid, On) : 1;
  // A plain load finds the rest of its sectors in L1 on the next trip. Copies in flight push them out before that.
  const double Sectors = IsBulk || (UsesL1 && Asked.Continues && !By.is(MovedCopy::Async)) ? 0 : Asked.Sectors;
  const double Bytes = Use.Instructions * PastL1 * std::max(Asked.Bytes, Sectors * SectorBytes) * (1 + By.Splits);
  const double Row = IsBulk && By.Moved->Bytes ? By.Moved->Bytes : 0;
  const double Lines =
      Use.Instructions * PastL1 * (Row > 0 ? Asked.Bytes / std::min<double>(Row, LineBytes) : Asked.Lines);

  const double Hint = std::max(By.Moved ? By.Moved->L2Prefetch : 0, By.Prefetched ? By.Prefetched->Bytes : 0);
  const bool TakesHint = Asked.Continues && Asked.RunBytes > 0 && Hint > Asked.RunBytes;
  const double Run = TakesHint ? Hint : Asked.RunBytes;
  // Blocks that share their data are taken to read neighbouring runs, too.
  const double Scatter =
      Run > 0 && Asked.Sharers < 2 ? 1 + Fit.RunBytes / std::max<double>({Run, Row, SectorBytes}) : 1;
  const double Crowded = Use.Writes ? 1 : 1 + Fit.HotBytes / std::max<double>(Asked.Footprint, LineBytes);
  const double Wasted = TakesHint ? 1 + Fit.HintWaste * std::pow(Hint / LargestHint, 2) : 1;

  Route Found;
  Found.Latency = Fit.SharedLatency + Fit.L2Latency * PastL1 + Fit.DramLatency * missesOf(Asked, Run, Grid, Fit);
  Found.L2 = (Bytes + Lines * Fit.LineBytes) * Crowded * Wasted * Grid.Active / (Fit.L2Bytes * On.Multiprocessors);
  Found.Dram =
      Asked.Footprint / Grid.Blocks * Scatter * Grid.Active / (On.DramGigabytes * 1000 / On.Megahertz * Fit.DramShare);
  Found.Transfer = Bytes / Fit.PortBytes + (Use.Writes || By.Prefetched ? 0 : Fit.Burst * Found.Dram);
  Found.Lodging = UsesL1 ? Lines * LineBytes * Found.Latency * Fit.Lodging : 0;
  return Found;
}

} // namespace memlift
