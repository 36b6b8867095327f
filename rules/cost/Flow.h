// In: a load or store of global memory that has nothing to do with a tile, and the way that it takes.
// Out: what it asks of a multiprocessor, of L2 and of DRAM. Rounds.h puts those of a loop together.
#pragma once

#include "rules/cost/Route.h"

namespace memlift {

/// What the accesses of one body have in common.
struct Channel {
  const Machine &On;
  const Placement &Grid;
  const Body &Loop;
  double Crowd = 1;    ///< The blocks that share L1.
  double Cache = 0;    ///< The bytes of L1.
  double Evicted = 0;  ///< The share of the lines that L1 loses between two trips.
  double Together = 1; ///< The trips whose loads start at once.
  bool IsDealt = false;
};

/// For a block. Memory.Latency is that of one round trip.
struct Flow {
  double Requests = 0; ///< The instructions for global memory.
  double Issued = 0;   ///< With those for their addresses, and for shared memory.
  double Passes = 0;   ///< Cycles of L1.
  double Lines = 0;    ///< Those that miss L1.
  Route Memory;
};

/// Whether a warp's lanes use only a part of each sector.
bool isStrided(const MemoryUse &Use);

/// Whether each lane goes along a row of its own.
bool isRowWalk(const MemoryUse &Use);

/// Moved is null for a plain access. Repeats multiplies the use's counts: 1, but for one that stays at its address.
Flow flowOf(const MemoryUse &Use, const Stream *Moved, double Repeats, const Channel &In);

} // namespace memlift
