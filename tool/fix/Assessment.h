// In: both versions of a unit. Out: a row of the report for each kernel, with its verdict and what it costs.
#pragma once

#include "tool/fix/Draft.h"
#include "tool/fix/Losses.h"
#include "tool/project/Workbench.h"
#include "tool/verify/Alone.h"

namespace memlift {

struct CheckOptions {
  std::optional<DeviceChoice> Device = DeviceChoice::Auto; ///< Nothing under `--no-verify`.
  std::string Kernel;
  bool AssumeDisjoint = false;
  Inferring Infer = Inferring::Always;

  /// Completes the comparison. It refers to the unit.
  void applyTo(Versions &Built, const Unit &Parsed) const;
};

/// What the cost model predicts for a rewritten instantiation, on one architecture.
struct Payoff {
  Target Arch;
  Prediction Built;      ///< With ptxas's figures for both versions.
  Prediction FromSource; ///< With those for the original alone.
};

struct Assessment {
  KernelVerdict Check;
  std::string Unit;
  Target Arch;
  Location Where;                     ///< Of the first rewritten site, else the unit.
  std::vector<const Finding *> Sites; ///< Empty under `--against`.
  std::vector<std::string> Rules;
  std::optional<Footprint> Before, After; ///< On the main architecture.
  std::vector<Payoff> Payoffs;            ///< On every architecture that was built.
  std::vector<Loss> Losses;               ///< On those of them where no predicted gain makes up for them.
  bool Withheld = false;                  ///< `fix` did not keep this rewrite.
  std::optional<Loss> WithheldFor;        ///< If that was for its cost, and not for its verdict.
};

/// Applied are the findings that the second version holds. Each of those that the unit has is in some row.
llvm::Expected<std::vector<Assessment>> assess(const Unit &Parsed, Versions Built,
                                               llvm::ArrayRef<const Finding *> Applied, const CheckOptions &Options);

struct LoneAssessment {
  LoneVerdict Check;
  std::string Unit;
  Target Arch;
};

/// Runs each kernel of the first version on its own.
llvm::Expected<std::vector<LoneAssessment>> assessAlone(const Unit &Parsed, Versions Built,
                                                        const CheckOptions &Options);

} // namespace memlift
