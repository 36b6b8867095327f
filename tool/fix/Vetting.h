// In: the fixable findings of a project. Out: new files whose code every unit has compiled and checked, as it is.
// A kernel's rewrite that is not `same`, does not build, loses a launch or costs too much is withdrawn, and the units
// that had it start again without it.
#pragma once

#include "tool/fix/Assessment.h"

namespace memlift {

struct VettingOptions {
  const ParseOptions &Parsing; ///< Those of the survey. In an Eager unit, no rewrite gives way for its cost.
  CheckOptions Checking;
  bool KeepUnchecked = false;
  bool WillWrite = true; ///< If so, findings in a file that cannot be replaced are withdrawn.
};

struct Vetted {
  FileTexts Files;
  std::vector<Assessment> Kernels; ///< With those that were withheld.
  size_t Marked = 0;               ///< The sites that Files has a new NOLINT comment for.
};

Vetted vet(const Selection &Files, Survey &Found, const HeaderPlan &Header, const VettingOptions &Options,
           Problems &Trouble);

} // namespace memlift
