// In: an access of global memory, how it is moved, and the blocks on a GPU. Out: what it asks of L1, L2 and DRAM.
#pragma once

#include "rules/cost/Change.h"
#include "rules/cost/Fitted.h"
#include "rules/cost/Machine.h"
#include "rules/cost/Workload.h"

namespace memlift {

/// How a launch lies on a GPU.
struct Placement {
  double Blocks = 1;     ///< Of the grid.
  double Active = 1;     ///< The multiprocessors that have any.
  double BlocksEach = 1; ///< What one of them runs in all.
  double Resident = 1;   ///< What it holds at once.
};

/// How one access gets its bytes, once the rewrites are made.
struct Carrier {
  const MovedCopy *Moved = nullptr;      ///< Null if it is a plain one.
  const MovedCopy *Prefetched = nullptr; ///< It comes on top of either.
  double Splits = 0;                     ///< The share of its sectors that straddle two of shared memory.

  bool is(MovedCopy::Mover Kind) const { return Moved && Moved->By == Kind; }
};

/// For a block, in cycles. The first is of one round trip, and the others are of all the use's instructions.
struct Route {
  double Latency = 0;
  double Transfer = 0;     ///< Until the last byte has come, if the block is alone on its multiprocessor.
  double L2 = 0, Dram = 0; ///< What they take for this block and one on each other multiprocessor.
  double Lodging = 0;      ///< Times the bytes of L1 that are set aside for it meanwhile.
};

/// The share of a load's bytes that no other warp, trip or block has left in L1.
double sharePastL1(const GlobalTraffic &Asked, const Placement &Grid, const Machine &On);

Route routeOf(const MemoryUse &Use, const Carrier &By, const Placement &Grid, const Machine &On);

} // namespace memlift
