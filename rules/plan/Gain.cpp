#include "rules/plan/Gain.h"

#include "rules/analysis/Profile.h"
#include "rules/cost/Workload.h"
#include "rules/model/Intrinsics.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// The kernel's first call into memlift.cuh. The model does not see what that moves, so it would take the rest of the
/// kernel for all of it, and a second run of `fix` would find gains that the first did not.
struct EarlierRewrite {
  explicit EarlierRewrite(const KernelModel &Model) {
    for (const Node &Step : Model.nodes()) {
      const auto *Call = Step.What == Node::Async && !At ? dyn_cast_or_null<CallExpr>(Step.Source) : nullptr;
      if (Call && Call->getDirectCallee() && isInDeviceHeader(*Call->getDirectCallee()))
        At = &Step;
    }
  }

  const Node *At = nullptr;
};

const Node *earlierRewriteIn(ArrayRef<Kernel *> Kernels) {
  for (const Kernel *Each : Kernels)
    if (const Node *At = Each->Model.remembered<EarlierRewrite>().At)
      return At;
  return nullptr;
}

/// Each prediction goes through the whole kernel, so those for all of its sites would take the square of its size.
struct PredictionWork {
  static constexpr size_t Most = 500'000;
  size_t Spent = 0; ///< In loops and accesses.
};

bool isSpent(ArrayRef<Kernel *> Kernels) {
  return llvm::any_of(Kernels, [](const Kernel *Each) {
    return Each->Model.remembered<PredictionWork>().Spent > PredictionWork::Most;
  });
}

Change changeOf(const Kernel &In, ArrayRef<Proposal> Answers) {
  Change Made;
  llvm::SmallDenseSet<std::pair<const FunctionDecl *, SourceLocation>> Counted;
  for (const Proposal &Each : Answers) {
    if (Each.In != &In)
      continue;
    Made += Each.Makes;
    // The calls of one function have one tile between them, and take turns with its registers.
    if (!Counted.insert({Each.Host->Function, Each.Where}).second) {
      Made.AddedShared -= Each.Makes.AddedShared;
      Made.AddedRegisters -= Each.Makes.AddedRegisters;
    }
  }
  return Made;
}

} // namespace

SmallVector<Kernel *, 2> kernelsOf(ArrayRef<Proposal> Answers) {
  llvm::SetVector<Kernel *, SmallVector<Kernel *, 2>> Kernels;
  Kernels.insert_range(llvm::map_range(Answers, std::mem_fn(&Proposal::In)));
  return Kernels.takeVector();
}

Forecaster::Forecaster(ArrayRef<Kernel *> Kernels, const PlanOptions &Options)
    : Kernels(Kernels), Machines{machineFor(Options.Machine.value_or(Options.Arch))},
      IsBlind(earlierRewriteIn(Kernels)) {
  llvm::append_range(Machines, llvm::map_range(Options.OtherMachines, machineFor));
  for (Kernel *Each : Kernels)
    Forecasts.push_back({.Launches = workloadsOf(*Each), .Earlier = Each->Changed});
}

Prediction Forecaster::predict(ArrayRef<Proposal> Answers) {
  SmallVector<Prediction, 2> Parts;
  const bool IsSpent = isSpent(Kernels);
  for (auto [In, Own] : llvm::zip(Kernels, Forecasts)) {
    Own.Made = changeOf(*In, Answers);
    for (const Workload &Launch : *Own.Launches)
      In->Model.remembered<PredictionWork>().Spent += Launch.Bodies.size() + Launch.Uses.size();
    for (const Machine &On : Machines) {
      if (!IsSpent && Baselines.size() == Parts.size())
        Baselines.push_back(baselineOf(Own, On));
      Parts.push_back(IsSpent ? Prediction{.IsSkipped = true} : memlift::predict(Own, On, Baselines[Parts.size()]));
    }
  }
  Prediction Result = combine(Parts);
  Result.Pays &= !IsBlind;
  return Result;
}

void Forecaster::assume(ArrayRef<Proposal> Answers) {
  for (auto [In, Own] : llvm::zip(Kernels, Forecasts))
    Own.Earlier += changeOf(*In, Answers);
  Baselines.clear();
}

bool isBetter(const Prediction &One, const Prediction &Other) {
  constexpr double Rounding = 1e-9;
  return One.Pays != Other.Pays ? One.Pays : One.Merit > Other.Merit + Rounding;
}

Reason describeNoGain(ArrayRef<Proposal> Answers, const Prediction &Predicted) {
  if (Answers.front().Makes.Unproven)
    return {"this kind of rewrite has never won a measurement, so it is left to `memlift tune`"};
  if (const Node *Earlier = earlierRewriteIn(kernelsOf(Answers)))
    return {"there is no prediction for a kernel that has been rewritten already", Earlier->location(),
            "it calls into memlift.cuh here"};
  if (isSpent(kernelsOf(Answers)))
    return {"the kernel has too many sites to predict a gain for each"};
  // As they are printed.
  const auto Percent = [](double Speedup) { return std::lround(Speedup * 100); };
  if (Percent(Predicted.Speedup) <= 100)
    return {"no gain is predicted"};
  if (Percent(Predicted.Worst) < 100 || (isWorthADiff(Predicted.Speedup) && !isSafe(Predicted.Worst)))
    return {llvm::formatv("it is predicted to run at {0:f2}x at the worst launch{1}", Predicted.Worst,
                          Predicted.KnowsLaunch ? "" : ", and the real one is not known")};
  return {"the predicted gain is within the model's error"};
}

} // namespace memlift
