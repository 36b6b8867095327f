#include "rules/cost/Judgement.h"

#include "rules/cost/Streams.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace memlift {
namespace {

/// The first is the model's median error, and the second the noise of a timing.
constexpr double LeastGain = 1.062, LeastAtAnyLaunch = 0.99;
/// Predictions for bulk copies are twice as far off as others, so they are taken to be this much too good.
constexpr double DoubtOfBulk = 1.04;
/// The median error of the predictions for streams. Only those that take registers or shared memory have ever lost.
constexpr double DoubtOfStreams = 1.1;
/// What a knob has to gain before it is worth the longer diff, and the shared memory that other kernels could use.
constexpr double PriceOfKnob = 0.005;
/// So much of the warps' buffer has the price of one.
constexpr double BufferBytesOfKnob = 16384;
/// The first loop sets the size of that buffer, and with room for one tile no later loop can overlap its copies.
constexpr double PriceOfOneTile = 0.04;
/// A kernel whose blocks are not all known is held to 64 registers, so a batch of so many is likely to spill.
constexpr unsigned SpillingBatch = 64;
constexpr double PriceOfSpillingBatch = 0.2;
/// cp.async.ca has lost a quarter where L1 was short, which the model does not always see.
constexpr double PriceOfCaching = 0.03;
/// A swizzle changes every access of its tile, where a padding changes one number.
constexpr double PriceOfSwizzle = 0.05;
/// No timing has more tiles in flight.
constexpr unsigned MostTilesTimed = 4;
constexpr double PriceOfUntimedDepth = 0.15;
/// A kernel that keeps its parameters and launches is the smaller change.
constexpr double PriceOfRelaunch = 0.03;

bool takesRoomForStreams(const Change &Made) {
  return !Made.Streams.empty() && (!Made.Batches.empty() || Made.addsShared());
}

double priceOf(const Change &Made) {
  double Price = PriceOfRelaunch * Made.relaunches() +
                 (Made.Buffer.Bytes ? PriceOfKnob * double(Made.AddedShared) / BufferBytesOfKnob : 0);
  for (const LoopAhead &Loop : Made.Loops) {
    const unsigned Knobs = (Loop.Stages - 2) + 2 * (Loop.TilesPerStage > 1) + (Loop.TilesPerStage > 2) +
                           Loop.UnrollsTiles + !Loop.Unrolled.empty();
    Price += PriceOfKnob * Knobs + PriceOfUntimedDepth * ((Loop.Stages - 1) * Loop.TilesPerStage > MostTilesTimed);
  }
  for (const BatchedLoop &Loop : Made.Batches)
    Price += PriceOfKnob * (std::log2(Loop.Trips / Loop.Dealt) + Loop.Stages - 1) +
             PriceOfOneTile * (Made.Buffer.Bytes && Made.AddedShared && Loop.Stages == 1);
  Price += PriceOfSpillingBatch * (Made.Batches.size() == 1 && Made.AddedRegisters >= SpillingBatch);
  for (const Relayout &Layout : Made.Layouts)
    Price += Layout.Swizzled.PieceBytes ? PriceOfSwizzle : 0;
  const auto Caches = [](const MovedCopy &Copy) {
    return Copy.By == MovedCopy::Async && Copy.Bytes == WideBytes && !Copy.SkipsL1;
  };
  return Price + PriceOfKnob * std::ranges::any_of(Made.Copies, &MovedCopy::L2Prefetch) +
         PriceOfCaching * std::ranges::any_of(Made.Copies, Caches);
}

/// Sites are weighed one by one, and the first loop to need the warps' buffer would pay for it alone. It is let off the
/// others' shares. `fix` then weighs them together.
double creditForBuffer(const Forecast &Kernel, const Workload &Launch, const Machine &On, const Timing &Without) {
  const double Share = bufferShareOf(Launch, Kernel.Earlier, Kernel.Made);
  if (Share == 1)
    return 1;
  Change Unused = Kernel.Earlier;
  Unused.AddedShared += Kernel.Made.AddedShared;
  return std::pow(std::max(timeOf(Launch, Unused, On).Microseconds / Without.Microseconds, 1.0), 1 - Share);
}

} // namespace

bool isSafe(double Worst) { return Worst >= LeastAtAnyLaunch; }
bool isWorthADiff(double Speedup) { return Speedup >= LeastGain; }

std::pair<Compiled, Compiled> compiledFrom(const std::optional<Built> &Before, const std::optional<Built> &After) {
  const auto Of = [](const std::optional<Built> &Side) {
    return Side ? Compiled{.Registers = Side->Registers,
                           .SharedBytes = Side->SharedBytes,
                           .SpilledBytes = double(Side->LocalBytes),
                           .LoopLoads = Side->LoopLoads ? std::optional(Side->LoopLoads) : std::nullopt}
                : Compiled();
  };
  std::pair Sides = {Of(Before), Of(After)};
  // The loads that stay as they are will be compiled as they were.
  if (Before && Before->LoadsInFlight)
    Sides.first.LoadsInFlight = Sides.second.LoadsInFlight = Before->LoadsInFlight;
  if (Before && Before->WidestGlobal)
    Sides.second.WidestGlobal = Before->WidestGlobal;
  if (Before && After && Before->SharedReadWidth && After->SharedReadWidth > 0)
    Sides.second.SharedReads = std::max(*Before->SharedReadWidth / *After->SharedReadWidth, 1.0);
  return Sides;
}

Baseline baselineOf(const Forecast &Kernel, const Machine &On, const Compiled &Old) {
  Baseline Times;
  for (const Workload &Launch : *Kernel.Launches)
    Times.push_back(timeOf(Launch, Kernel.Earlier, On, Old));
  return Times;
}

Prediction predict(const Forecast &Kernel, const Machine &On, const Baseline &Before, const Compiled &New) {
  Change All = Kernel.Earlier;
  All += Kernel.Made;
  Prediction Found = {.Worst = HUGE_VAL, .KnowsLaunch = !Kernel.Launches->front().IsGuess};
  double Logarithms = 0, Best = 0;
  for (const auto &[Launch, From] : llvm::zip(*Kernel.Launches, Before)) {
    const double Speedup = From.Microseconds / timeOf(Launch, All, On, New).Microseconds *
                           (New.Registers ? 1 : creditForBuffer(Kernel, Launch, On, From));
    // Counts can overflow, as in a deep nest of long loops.
    if (!std::isnormal(Speedup))
      return {.KnowsLaunch = Found.KnowsLaunch};
    Logarithms += std::log(Speedup) / double(Kernel.Launches->size());
    Found.Worst = std::min(Found.Worst, Speedup);
    Found.Before = Speedup > Best ? From.Limit : Found.Before;
    Best = std::max(Best, Speedup);
  }
  Found.Speedup = std::exp(Logarithms);
  const auto IsBulk = [](const MovedCopy &Copy) { return Copy.By == MovedCopy::Bulk; };
  const double Doubt = std::ranges::any_of(Kernel.Made.Copies, IsBulk) ? DoubtOfBulk : 1;
  Found.Merit = Logarithms - std::log(Doubt) - priceOf(Kernel.Made);
  Found.Pays = !Kernel.Made.Unproven &&
               isWorthADiff(Found.Speedup / (takesRoomForStreams(Kernel.Made) ? DoubtOfStreams : Doubt)) &&
               isSafe(Found.Worst / Doubt);
  return Found;
}

llvm::SmallVector<Prediction, 2> predictPhases(llvm::ArrayRef<Forecast> Phases, const Machine &On,
                                               std::optional<Built> Before, const std::optional<Built> &After) {
  llvm::SmallVector<Prediction, 2> Steps;
  for (const Forecast &Each : Phases) {
    // The layout is not built by itself, so all else that ptxas has changed counts against the last step.
    const bool IsLast = &Each == &Phases.back();
    std::optional<Built> Next = IsLast ? After : Before;
    if (Next && !IsLast)
      Next->SharedBytes += Each.Made.AddedShared;
    const auto [Old, New] = compiledFrom(Before, Next);
    Steps.push_back(predict(Each, On, baselineOf(Each, On, Old), New));
    // A value that is spilled is waited for at once, and no such batch has been timed.
    Steps.back().Pays &= Each.Made.Batches.empty() || New.SpilledBytes <= Old.SpilledBytes;
    Before = Next;
  }
  return Steps;
}

} // namespace memlift
