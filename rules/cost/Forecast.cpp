#include "rules/cost/Forecast.h"

#include "rules/cost/Judgement.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace memlift {

llvm::StringRef boundName(Bound Value) {
  static constexpr llvm::StringRef Names[] = {"latency", "dram", "l2", "shared", "issue", "arithmetic"};
  return Names[int(Value)];
}

llvm::StringRef describeBound(Bound Value) {
  static constexpr llvm::StringRef Names[] = {"latency",       "DRAM bandwidth",    "L2 bandwidth",
                                              "shared memory", "instruction issue", "arithmetic"};
  return Names[int(Value)];
}

Change &Change::operator+=(const Change &Other) {
  llvm::append_range(Copies, Other.Copies);
  llvm::append_range(Loops, Other.Loops);
  llvm::append_range(Layouts, Other.Layouts);
  llvm::append_range(Streams, Other.Streams);
  llvm::append_range(Batches, Other.Batches);
  llvm::append_range(DroppedBarriers, Other.DroppedBarriers);
  Buffer = Other.Buffer.Bytes ? Other.Buffer : Buffer;
  AddedShared += Other.AddedShared;
  AddedRegisters += Other.AddedRegisters;
  Tests += Other.Tests;
  Unproven |= Other.Unproven;
  MovesTiles |= Other.MovesTiles;
  DynamicStages *= Other.DynamicStages;
  return *this;
}

Prediction combine(llvm::ArrayRef<Prediction> Parts) {
  Prediction All =
      *std::ranges::max_element(Parts, {}, [](const Prediction &Each) { return std::pair(Each.Pays, Each.Speedup); });
  double Logarithms = 0, Merits = 0;
  for (const Prediction &Each : Parts) {
    Logarithms += std::log(Each.Speedup);
    Merits += Each.Merit;
    All.Worst = std::min(All.Worst, Each.Worst);
    All.KnowsLaunch &= Each.KnowsLaunch;
    All.IsSkipped |= Each.IsSkipped;
  }
  All.Speedup = std::exp(Logarithms / double(Parts.size()));
  All.Merit = Merits / double(Parts.size());
  All.Pays &= isSafe(All.Worst);
  return All;
}

Prediction compose(llvm::ArrayRef<Prediction> Steps) {
  Prediction All = Steps.front();
  for (const Prediction &Each : Steps.drop_front()) {
    All.Speedup *= Each.Speedup;
    All.Worst *= Each.Worst;
    All.Merit += Each.Merit;
    All.Pays |= Each.Pays;
  }
  All.Pays &= isSafe(All.Worst) && isWorthADiff(All.Speedup);
  return All;
}

} // namespace memlift
