#include "tool/verify/gpu/runner/Timing.h"
#include "tool/verify/gpu/Driver.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>

using namespace llvm;

namespace memlift::gpu {
namespace {

/// A round runs each version once. Rounds are taken until they add up to Microseconds a version, within these counts.
struct Budget {
  size_t FewestRounds, MostRounds;
  double Microseconds;
};
constexpr Budget WarmUp{2, 20, 50e3}, Measurement{9, 101, 500e3};
/// More versions than this share the time of this many.
constexpr size_t MostBudgets = 6;
/// A gain of less than this many times the noise is narrow.
constexpr double NarrowWin = 3;

/// A change must be this large to be called one, and the interval this tight round 1 to be called none.
constexpr double SmallestChange = 0.02, SameWithin = 0.03;

/// Two events with nothing between them can carry one timestamp.
constexpr double ShortestMicroseconds = 0.001;

using Series = std::vector<double>;

/// A series of times for each of Versions, of which the first is the original.
Expected<std::vector<Series>> sample(Stopwatch TimeOnce, ArrayRef<size_t> Versions, const Budget &Limit) {
  std::vector<Series> Times(Versions.size());
  double Left = Limit.Microseconds * std::min(Versions.size(), MostBudgets);
  for (size_t Round = 0; Round < Limit.FewestRounds || (Round < Limit.MostRounds && Left > 0); ++Round) {
    // The order rotates, so that a drifting clock favours no version.
    for (size_t Turn = 0; Turn < Versions.size(); ++Turn) {
      size_t Index = (Round + Turn) % Versions.size();
      double Time = 0;
      MEMLIFT_TRY(TimeOnce(Versions[Index]).moveInto(Time));
      Times[Index].push_back(std::max(Time, ShortestMicroseconds));
      Left -= Time;
    }
  }
  return Times;
}

double median(std::vector<double> Values) {
  sort(Values);
  return (Values[(Values.size() - 1) / 2] + Values[Values.size() / 2]) / 2;
}

/// A 95% interval for the median ratio within a round, from order statistics: run times are far from normal.
std::pair<double, double> speedupInterval(const Series &Originals, const Series &Rewrites) {
  std::vector<double> Ratios;
  for (auto [Original, Rewritten] : zip_equal(Originals, Rewrites))
    Ratios.push_back(Original / Rewritten);
  sort(Ratios);
  double Count = Ratios.size();
  size_t Outside = std::max(0.0, std::floor((Count - 1.96 * std::sqrt(Count)) / 2) - 1);
  return {Ratios[Outside], Ratios[Ratios.size() - 1 - Outside]};
}

StringRef judge(double Speedup, double Low, double High) {
  if (Low > 1 && Speedup >= 1 + SmallestChange)
    return "faster";
  if (High < 1 && Speedup <= 1 - SmallestChange)
    return "slower";
  return Low >= 1 - SameWithin && High <= 1 + SameWithin ? "same" : "too noisy";
}

void summarise(const Series &Original, const Series &Rewritten, LaunchResult &Result) {
  Result.OriginalMicroseconds = median(Original);
  Result.RewrittenMicroseconds = median(Rewritten);
  double Speedup = *Result.OriginalMicroseconds / *Result.RewrittenMicroseconds;
  auto [Low, High] = speedupInterval(Original, Rewritten);
  Result.Noise = (High - Low) / 2 / Speedup;
  Result.Speed = judge(Speedup, Low, High);
}

/// Of many rewrites that are no faster, one in forty passes the test by luck. So a narrow win has to be repeated.
Error confirmNarrowWins(Stopwatch TimeOnce, MutableArrayRef<LaunchResult> Rewrites) {
  std::vector<size_t> Versions{0};
  for (auto [Index, Result] : enumerate(Rewrites))
    if (Result.Speed == "faster" &&
        *Result.OriginalMicroseconds < *Result.RewrittenMicroseconds * (1 + NarrowWin * *Result.Noise))
      Versions.push_back(Index + 1);
  if (Versions.size() == 1)
    return Error::success();
  std::vector<Series> Times;
  MEMLIFT_TRY(sample(TimeOnce, Versions, Measurement).moveInto(Times));
  for (auto [Version, Again] : drop_begin(zip_equal(Versions, Times))) {
    LaunchResult Second;
    summarise(Times.front(), Again, Second);
    if (Second.Speed != "faster")
      Rewrites[Version - 1].Speed = "too noisy";
  }
  return Error::success();
}

} // namespace

Error timeVersions(Stopwatch TimeOnce, MutableArrayRef<LaunchResult> Rewrites) {
  auto Versions = to_vector(seq(Rewrites.size() + 1));
  std::vector<Series> Times;
  MEMLIFT_TRY(sample(TimeOnce, Versions, WarmUp).takeError());
  MEMLIFT_TRY(sample(TimeOnce, Versions, Measurement).moveInto(Times));
  for (auto [Result, Rewritten] : zip_equal(Rewrites, drop_begin(Times)))
    summarise(Times.front(), Rewritten, Result);
  return Rewrites.size() > 1 ? confirmNarrowWins(TimeOnce, Rewrites) : Error::success();
}

} // namespace memlift::gpu
