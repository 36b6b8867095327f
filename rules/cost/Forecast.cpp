#include "rules/cost/Forecast.h"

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
  llvm::append_range(DroppedBarriers, Other.DroppedBarriers);
  AddedShared += Other.AddedShared;
  AddedRegisters += Other.AddedRegisters;
  Unproven |= Other.Unproven;
  return *this;
}

Prediction predict(const Forecast &Kernel, unsigned, const std::optional<Built> &, const std::optional<Built> &After) {
  const Change &Made = Kernel.Made;
  const bool Bulk = !Made.Copies.empty() && Made.Copies[0].By % 2;
  double Gain = Made.Unproven ? 1 : Bulk ? 1.06 : Made.Loops.empty() ? 1.1 : 1.3;
  Gain *= After && After->LocalBytes ? 0.5 : 1;
  return {.Speedup = Gain, .Worst = Gain, .Pays = Gain > 1.05, .Merit = std::log(Gain) - Made.AddedShared * 1e-7};
}

Prediction combine(llvm::ArrayRef<Prediction> Parts) { return Parts.front(); }
Prediction compose(llvm::ArrayRef<Prediction> Steps) { return Steps.back(); }

} // namespace memlift
