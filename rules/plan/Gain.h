// In: a rule's answers for one site. Out: what the cost model says of them, as figures and in words.
#pragma once

#include "rules/cost/Judgement.h"
#include "rules/plan/Options.h"
#include "rules/plan/Proposal.h"

namespace memlift {

/// The kernels that the answers are about, each once.
SmallVector<Kernel *, 2> kernelsOf(ArrayRef<Proposal> Answers);

/// Predicts for some kernels as the rewrites so far have left them.
class Forecaster {
public:
  Forecaster(ArrayRef<Kernel *> Kernels, const PlanOptions &Options);

  /// The answers may be those of several sites.
  Prediction predict(ArrayRef<Proposal> Answers);
  /// Later predictions are on top of these answers too.
  void assume(ArrayRef<Proposal> Answers);
  const Change &assumedIn(const Kernel &In) const {
    return Forecasts[llvm::find(Kernels, &In) - Kernels.begin()].Earlier;
  }
  /// Those behind the last prediction, by kernel. They have no symbols.
  ArrayRef<Forecast> forecasts() const { return Forecasts; }

private:
  SmallVector<Kernel *, 2> Kernels;
  std::vector<Forecast> Forecasts;
  SmallVector<Machine, 1> Machines;
  SmallVector<Baseline, 1> Baselines; ///< For each kernel on each machine, once it has been asked for.
  bool IsBlind;
};

/// The order of rewrites: one that pays before any that does not, and then by merit.
bool isBetter(const Prediction &One, const Prediction &Other);

/// Why a rewrite with this prediction does not pay.
Reason describeNoGain(ArrayRef<Proposal> Answers, const Prediction &Predicted);

} // namespace memlift
