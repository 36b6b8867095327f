// What memlift-describe hands to the fit: for a row of timings.tsv, all that the cost model is asked about.
// Only the build that wrote a file of these can read it.
#pragma once

#include "rules/cost/Forecast.h"

namespace memlift {

struct Recorded {
  unsigned Row = 0; ///< From 0, without the heading.
  /// Among the launches that the kernel was timed at, in the table's order, and so among a forecast's workloads.
  unsigned Launch = 0;
  unsigned LoadsInFlight = 0; ///< In the machine code of the plain kernel.
  /// One for each phase that has rewrites, Layout first. None has anything Earlier.
  std::vector<Forecast> Phases;
};

size_t countWorkloads(const Forecast &Phase);

std::string encodeRecorded(llvm::ArrayRef<Recorded> All);
std::vector<Recorded> decodeRecorded(llvm::StringRef Bytes);

} // namespace memlift
