// In: the findings as lint has them, and a way to build a unit. Out: for each kernel, the variant that the cost model
// likes best once ptxas has built it. Nothing is run here, and no kernel is given up.
// Mostly that is lint's own, and costs no build but the one that the check needs anyway.
#pragma once

#include "tool/fix/Launchable.h"
#include "tool/fix/Replanning.h"

namespace memlift {

struct Choices {
  /// Why lint's variant gave way.
  struct Change {
    std::string Note, Excuse;
  };
  std::map<Instance, Change> Changed;
  Bounds Held;
};

/// If not, its kernels keep lint's variant.
inline bool choosesVariants(const Unit &Parsed) { return !Parsed.Eager && !Parsed.Simplest; }

/// Builds a unit with the findings that stand. It is called for several units at once.
using UnitBuilder = llvm::function_ref<llvm::Expected<Rewrite>(size_t Unit, const Bounds &Held)>;

/// Puts the chosen findings in place of lint's. A unit that does not build is left for vetting to report.
Choices chooseVariants(Survey &Found, const RewriteContext &Project, const ParseOptions &Parsing, UnitBuilder Build);

} // namespace memlift
