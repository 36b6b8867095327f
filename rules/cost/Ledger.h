// In: what a block does, and what rewrites change. Out: what each of its loops then asks of each unit, and waits for.
// Time.h makes a time of that.
#pragma once

#include "rules/cost/Route.h"
#include "rules/cost/Time.h"

#include "llvm/ADT/SmallVector.h"

#include <array>

namespace memlift {

/// What a body, or the whole block, asks of a multiprocessor's units.
struct Demands {
  InstructionMix Work;
  double Passes = 0; ///< Cycles of L1 and shared memory, which are one unit.
  double Bulk = 0;   ///< Cycles of the bulk copy engine.
};

/// Loads that need none of each other's values.
struct Batch {
  double Loads = 0;    ///< The slowest warp's plain ones.
  double Crowding = 0; ///< The round trips that those take for want of registers.
  double Latency = 0, Lines = 0;
  double Fresh = 0; ///< The share of a tile's round trips, after its first, that do not find their sector in L1.
  bool HasAsync = false;
};

/// Of one of a workload's bodies.
struct Account : Demands {
  double Share = 1; ///< What is left of the original's trips.
  double Runs = 1;  ///< How often the slowest warp goes round the loop as it is compiled.
  size_t Tile = 0;  ///< The innermost body round it that has a barrier, which may be this one, or else the kernel's.
  std::array<Batch, 3> Batches; ///< By how many loads in a row their addresses wait for.
  double Transfer = 0, Stalls = 0;
  double Copying = 0;                   ///< Those of its instructions that are for global memory.
  double SerialCopying = 0, Copies = 0; ///< The slowest warp's, and the copies that they are for.
  bool ReadsShared = false, HasBarrier = false;
  bool IsMoved = false;                     ///< It has a copy that a rewrite changes.
  bool IsStraight = false;                  ///< The rewrite leaves no loop.
  bool IsGuarded = false, MayAlias = false; ///< Of any of its plain loads.

  /// If it is a tile loop whose copies run ahead.
  const LoopAhead *Ahead = nullptr;
  Batch AheadBatch;
  double AheadTransfer = 0;

  /// If it has nothing to do with a tile, Streams.h sets Runs and these in place of Batches.
  bool IsStreaming = false;
  double Waits = 0;
  double EarlyWaits = 0; ///< Those of loads that run ahead by stages, were there only one.
  double Stages = 1;
  double Pace = 1; ///< Of a warp's time for an instruction. Trips that stand in a row fill each other's gaps.
};

struct Ledger {
  Placement Grid;
  double Cache = 0;                       ///< The bytes of L1 beside the resident blocks.
  llvm::SmallVector<Account, 8> Accounts; ///< One for each body.
  Demands Total;
  Route Memory;                                     ///< The sums of L2, Dram and Lodging.
  llvm::SmallVector<const MemoryUse *, 4> Streamed; ///< Those that Streams.h has booked in a tile's body.
};

Ledger ledgerOf(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known);

} // namespace memlift
