// In: a tile loop in one instantiation. Out: how each of its tiles is loaded ahead, and what happens to its barriers.
// A tile either gets several stages that cp.async fills, or keeps one and is fed from registers loaded a tile ahead.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/analysis/Slice.h"
#include "rules/analysis/Widening.h"
#include "rules/bulk-load/BulkCopies.h"

namespace memlift {

struct StagedTile {
  const Tile *Filled = nullptr;
  const VarDecl *Variable = nullptr;
  const Node *Declaration = nullptr;
  SmallVector<CopySite, 2> Copies;
  /// Declarations before the loop that are made from the tile, such as a flat pointer. They move into the loop.
  SmallVector<const Node *> Aliases;
  uint64_t Bytes = 0;
  unsigned MissingAlign = 0; ///< What its accesses need, if its declaration promises less.
};

/// A copy loop round a fetch: each of its iterations needs a register.
struct FetchDimension {
  std::string Index, Length; ///< With no Index, the loop gets a second counter.
  unsigned Size = 0;         ///< The value of Length.
  const Node *Loop = nullptr;
};

struct RegisterTile {
  const Tile *Filled = nullptr;
  SmallVector<Fetch> Fetches;
  llvm::DenseMap<const Node *, SmallVector<FetchDimension, 1>> Dimensions; ///< By load, outermost first.
  unsigned Registers = 0;
};

struct BarrierPlan {
  const Node *Removed = nullptr;
  bool BeforeLoop = false, AfterLoop = false;
  /// Set if the barrier that stays protects more than staged tiles, so that iterations cannot share it.
  std::optional<Reason> Unshared;
};

struct Schedule {
  TileLoop Loop;
  unsigned Stages = 2, TilesPerStage = 1;
  bool UnrollsTiles = false, UnrollsCompute = false;
  std::string Hints;
  SmallVector<StagedTile, 2> Staged;
  SmallVector<RegisterTile, 2> InRegisters;
  std::vector<WideCopy> Wide;
  SmallVector<BulkCopy, 2> Bulk; ///< All of the copies, or none.
  Slice Parts;
  BarrierPlan Barriers;

  SmallVector<CopySite> copies() const;
};

OrReason<StagedTile> stageTile(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Tile &Filled);
OrReason<RegisterTile> fetchTile(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Tile &Filled);
/// The copies into staged tiles as bulk copies, which complete on an mbarrier for each stage.
OrReason<SmallVector<BulkCopy, 2>> matchBulkLoader(Kernel &In, const SourceText &Source, const Schedule &Planned);
BarrierPlan planBarriers(const KernelModel &Model, const Schedule &Planned);
/// The loops of the compute part that `#pragma unroll` would unroll completely.
SmallVector<const Node *> findRolledLoops(const KernelModel &Model, const SourceText &Source, const Schedule &Planned);
OrReason<EditList> rewriteLoop(Program &Unit, const SourceText &Source, const KernelModel &Model,
                               const Schedule &Planned);

} // namespace memlift
