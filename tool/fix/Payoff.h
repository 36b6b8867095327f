// In: a kernel's rewrite as ptxas has built it, and perhaps as a GPU has timed it. Out: whether it still pays.
// The cost model decides, with the compiler's figures in place of its own estimates. A measured time overrules it.
#pragma once

#include "rules/cost/Forecast.h"
#include "tool/fix/Assessment.h"

namespace memlift {

/// All that the findings of one phase do to the instantiation.
std::optional<Forecast> forecastOf(llvm::ArrayRef<const Finding *> Own, llvm::StringRef Symbol, Phase When);

/// For all the findings of one instantiation. Nothing if none has a forecast for it.
std::optional<Payoff> payoffOf(llvm::ArrayRef<const Finding *> Own, llvm::StringRef Symbol, const Target &Arch,
                               const Resources &Before, const Resources &After);

/// Over all instantiations and architectures. Which is Payoff::Built or Payoff::FromSource.
std::optional<Prediction> combined(llvm::ArrayRef<const Assessment *> Rows, Prediction Payoff::*Which = &Payoff::Built);

/// The rows that share a finding, and so stand or fall together.
std::vector<std::vector<Assessment *>> groupBySites(llvm::ArrayRef<Assessment *> Rows);

/// Whether a speed-up is below 1 as reports print it.
inline bool isSlowdown(double Speedup) { return Speedup < 0.995; }

/// Returns whether such a group has too little to show for its losses. Each row that is to blame gets WithheldFor.
bool blameUnpaid(llvm::ArrayRef<Assessment *> Rows);

} // namespace memlift
