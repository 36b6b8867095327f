// A function for each command. Each but lint starts from the survey in Done, and adds the rest of the report.
#pragma once

#include "tool/cli/Report.h"

namespace memlift {

/// It makes its own survey, of the sources that its flags leave.
llvm::Error lint(const Options &Given, Selection Files, Report &Done);
/// `lint --dump-model`. It prints as it goes.
llvm::Error dumpModels(const Options &Given, const Selection &Files, Report &Done);
/// Before the survey: gives memlift.cuh the parts that the sources name already. Returns whether `fix` can go on.
bool addMissingParts(const Options &Given, const Selection &Files, Report &Done);
void fix(const Options &Given, const Selection &Files, Report &Done);
void verify(const Options &Given, const Selection &Files, Report &Done);
void bundle(const Options &Given, const Selection &Files, Report &Done);
void bundleVariants(const Options &Given, const Selection &Files, Report &Done);
void tune(const Options &Given, const Selection &Files, Report &Done);

struct BuiltUnit {
  const Unit *Parsed;
  Versions Built;
  std::vector<const Finding *> Applied; ///< Empty under `--against`.
};

/// Builds each unit beside memlift's rewrite of it, or beside the `--against` file. One that has nothing to rewrite
/// stands beside itself for `verify`, and is otherwise left out, as are those that fail, which get an error.
std::vector<BuiltUnit> buildPairs(const Options &Given, const Selection &Files, Report &Done);

} // namespace memlift
