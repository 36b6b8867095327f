// In: the fixable findings of a project. Out: new files that every unit has compiled and checked, exactly as they are.
// A kernel's rewrite that is not `same`, does not build, loses a launch or costs too much is withdrawn, and the units
// that had it start again without it.
#pragma once

#include "tool/fix/Assessment.h"

namespace memlift {

struct VettingOptions {
  CheckOptions Checking;
  bool KeepUnchecked = false;
  bool KeepCostly = false;
  bool WillWrite = true; ///< If so, findings in a file that cannot be replaced are withdrawn.
};

struct Vetted {
  FileTexts Files;
  std::vector<Assessment> Kernels; ///< With those that were withheld.
};

Vetted vet(const Selection &Files, Survey &Found, const HeaderPlan &Header, const VettingOptions &Options,
           Problems &Trouble);

/// The fixable findings that change what the unit compiles.
std::vector<const Finding *> findingsSeenBy(const Unit &Parsed, const Survey &Found);

} // namespace memlift
