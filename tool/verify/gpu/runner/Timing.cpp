#include "tool/verify/gpu/runner/Timing.h"
#include "tool/verify/gpu/Driver.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace llvm;

namespace memlift::gpu {
namespace {

/// Pairs are taken until they add up to Microseconds of kernel time, within these counts.
struct Budget {
  size_t FewestPairs, MostPairs;
  double Microseconds;
};
constexpr Budget WarmUp{2, 20, 100e3}, Measurement{9, 101, 1e6};

/// A change must be this large to be called one, and the interval this tight round 1 to be called none.
constexpr double SmallestChange = 0.02, SameWithin = 0.03;

/// Two events with nothing between them can carry one timestamp.
constexpr double ShortestMicroseconds = 0.001;

struct Samples {
  std::vector<double> Original, Rewritten;
};

Error sample(function_ref<Expected<double>(bool)> TimeOnce, const Budget &Limit, Samples &Out) {
  double Spent = 0;
  for (size_t Pair = 0; Pair < Limit.FewestPairs || (Pair < Limit.MostPairs && Spent < Limit.Microseconds); ++Pair) {
    // The order alternates, so that a drifting clock favours neither version.
    for (bool Rewritten : {Pair % 2 == 1, Pair % 2 == 0}) {
      double Time = 0;
      MEMLIFT_TRY(TimeOnce(Rewritten).moveInto(Time));
      (Rewritten ? Out.Rewritten : Out.Original).push_back(std::max(Time, ShortestMicroseconds));
      Spent += Time;
    }
  }
  return Error::success();
}

double median(std::vector<double> Values) {
  sort(Values);
  return (Values[(Values.size() - 1) / 2] + Values[Values.size() / 2]) / 2;
}

/// A 95% interval for the median ratio within a pair, from order statistics: run times are far from normal.
std::pair<double, double> speedupInterval(const Samples &Times) {
  std::vector<double> Ratios;
  for (auto [Original, Rewritten] : zip_equal(Times.Original, Times.Rewritten))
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

} // namespace

Error timeVersions(function_ref<Expected<double>(bool)> TimeOnce, LaunchResult &Result) {
  Samples Discarded, Times;
  MEMLIFT_TRY(sample(TimeOnce, WarmUp, Discarded));
  MEMLIFT_TRY(sample(TimeOnce, Measurement, Times));
  Result.OriginalMicroseconds = median(Times.Original);
  Result.RewrittenMicroseconds = median(Times.Rewritten);
  double Speedup = *Result.OriginalMicroseconds / *Result.RewrittenMicroseconds;
  auto [Low, High] = speedupInterval(Times);
  Result.Noise = (High - Low) / 2 / Speedup;
  Result.Speed = judge(Speedup, Low, High);
  return Error::success();
}

} // namespace memlift::gpu
