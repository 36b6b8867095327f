// In: trials. Out: those that run clean and are new, as inferred launches, for as long as the budget lasts.
#pragma once

#include "tool/verify/infer/Search.h"

namespace memlift::checking {

/// Once the kept launches take this many steps, each later kind of variation gets one launch.
constexpr uint64_t KeptBudget = 6'000'000;

/// What all the searches for one kernel have found.
struct Harvest {
  Inference Found;
  llvm::StringSet<> Texts;
  std::vector<uint8_t> Reached; ///< By any kept launch, as cpu::Run::Reached.
  uint64_t Steps = 0;
  std::map<Input, int64_t> Units; ///< How much of a number makes one more trip of a loop with a barrier.

  bool gainsFrom(const Probe &Result) const;
};

class Keeper {
public:
  Keeper(Search &Finder, Harvest &Kept) : Finder(Finder), Kept(Kept) {}

  /// Starts a kind of variation, which gets one launch whatever the budget.
  void nextKind() { KeptInKind = 0; }
  Probe keep(const Trial &Values);
  /// Keeps it only if it reaches an access or takes a branch that no kept launch does.
  bool keepIfNew(const Trial &Values);
  /// Tries 1, 2, 4 and 8, for the smallest irregularity that the original's own vector accesses and checks allow.
  std::optional<Sample> keepFinest(llvm::function_ref<Trial(int64_t)> Make, int64_t Granule = 1);
  void record(const Probe &Result);

  /// As Harvest::Units, or 0.
  int64_t unit(size_t Slot) const;
  bool onlyWholeTiles(size_t Slot) const;

  Search &Finder;
  Harvest &Kept;
  InferredLaunch::Role Role = InferredLaunch::Role::Core;

private:
  bool admissible(const Trial &Values) const;

  unsigned KeptInKind = 0;
};

} // namespace memlift::checking
