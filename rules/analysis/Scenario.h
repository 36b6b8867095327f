// The launches that predictions are made for: those that a kernel is known to get, with guesses for the rest.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/cost/Workload.h"

namespace memlift {

struct Scenario {
  using Shape = std::array<int64_t, 3>;
  Shape Grid = {1, 1, 1}, Block = {1, 1, 1};
  uint64_t DynamicShared = 0;
  ArrayRef<ExpectedLaunch::Argument> Arguments;
  bool IsGuess = false; ///< Its grid is.
  /// The trips of a loop with a barrier, and of one without, where only a run could tell.
  int64_t TileTrips = 32, OtherTrips = 16;
  /// In a kernel with no barrier: those of a thread's loop, of one inside another, and of a grid-stride loop.
  int64_t WalkTrips = 256, NestTrips = 32, GridTrips = 64;
  /// Those of a loop whose ends are loaded, if the lengths of the buffers tell.
  std::optional<int64_t> DataTrips;

  int64_t threads() const { return Block[0] * Block[1] * Block[2]; }
  int64_t warps() const { return llvm::divideCeil(threads(), WarpLanes); }
  double blocks() const { return double(Grid[0]) * double(Grid[1]) * double(Grid[2]); }
};

/// The launches whose grid and block are known.
SmallVector<Scenario, 2> knownScenarios(const Kernel &In);
/// A small grid with long loops, and a large one with short loops.
SmallVector<Scenario, 2> guessedScenarios(Kernel &In);

/// The trips of a loop whose condition has a size that the launch does not give, or data.
int64_t guessedTrips(Kernel &In, const Scenario &Launch, const Node &Loop, const Polynomial *Condition);

} // namespace memlift
