// In: what a block does, what rewrites change, and a GPU. Out: how long the launch takes. docs/cost-model.md explains.
#pragma once

#include "rules/cost/Change.h"
#include "rules/cost/Machine.h"
#include "rules/cost/Occupancy.h"
#include "rules/cost/Prediction.h"

#include <optional>

namespace memlift {

struct Workload;

/// What the compiler did that the source does not show.
struct Compiled {
  std::optional<unsigned> Registers;
  std::optional<uint64_t> SharedBytes;
  std::optional<unsigned> LoadsInFlight; ///< As in Built.
  double SpilledBytes = 0;
  double SharedReads = 1; ///< How many times as many reads of shared memory there are as expected.
  std::optional<unsigned> LoopLoads, WidestGlobal; ///< As in Built.
};

struct Timing {
  double Microseconds = 0;
  Bound Limit = Bound::Latency;
};

Timing timeOf(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known = {});

} // namespace memlift
