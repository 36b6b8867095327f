// From predicted times to whether a rewrite pays, given how far off the model can be.
#pragma once

#include "rules/cost/Forecast.h"
#include "rules/cost/Time.h"

namespace memlift {

/// What the compiler's figures before and after a rewrite tell of each side.
std::pair<Compiled, Compiled> compiledFrom(const std::optional<Built> &Before, const std::optional<Built> &After);

Prediction predict(const Forecast &Kernel, const Machine &On, const std::optional<Built> &Before,
                   const std::optional<Built> &After);

/// Whether a launch with this predicted speed-up is unlikely to lose.
bool isSafe(double Worst);
bool isWorthADiff(double Speedup);

} // namespace memlift
