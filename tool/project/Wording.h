// In: a finding. Out: what every report, clang-tidy and the editor say of it.
#pragma once

#include "rules/Finding.h"

namespace memlift {

/// Null if there is no legal rewrite to predict.
const Prediction *predictionOf(const Finding &Site);

/// Its reason, then its kernel with what is predicted.
std::string messageOf(const Finding &Site);

} // namespace memlift
