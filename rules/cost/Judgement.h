// From predicted times to whether a rewrite pays, given how far off the model can be.
#pragma once

#include "rules/cost/Forecast.h"
#include "rules/cost/Time.h"

namespace memlift {

/// What the compiler's figures before and after a rewrite tell of each side.
std::pair<Compiled, Compiled> compiledFrom(const std::optional<Built> &Before, const std::optional<Built> &After);

/// The time of each launch without Made, which all the variants of a site share.
using Baseline = llvm::SmallVector<Timing, 4>;
Baseline baselineOf(const Forecast &Kernel, const Machine &On, const Compiled &Old = {});
Prediction predict(const Forecast &Kernel, const Machine &On, const Baseline &Before, const Compiled &New = {});

/// A prediction for each phase that has rewrites, Layout first. Before and After are the figures round them all,
/// and what is not given is estimated from the source.
llvm::SmallVector<Prediction, 2> predictPhases(llvm::ArrayRef<Forecast> Phases, const Machine &On,
                                               std::optional<Built> Before, const std::optional<Built> &After);

/// Whether a launch with this predicted speed-up is unlikely to lose.
bool isSafe(double Worst);
bool isWorthADiff(double Speedup);

} // namespace memlift
