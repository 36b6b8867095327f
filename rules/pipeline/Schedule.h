// In: a tile loop in one instantiation. Out: how each of its tiles is loaded ahead, and what happens to its barriers.
// A tile either gets several stages that cp.async fills, or keeps one and is fed from registers loaded a tile ahead.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/analysis/Ranges.h"
#include "rules/analysis/Votes.h"
#include "rules/builds/Grounds.h"
#include "rules/tiles/BulkCopies.h"
#include "rules/tiles/Strides.h"
#include "rules/tiles/TileLoop.h"

namespace memlift {

struct HostText;

struct StagedTile {
  std::optional<Tile> Filled;
  const VarDecl *Variable = nullptr;
  const Node *Declaration = nullptr;
  SmallVector<CopySite, 2> Copies;
  /// Declarations before the loop that are made from the tile, such as a flat pointer. They move into the loop.
  SmallVector<const Node *> Aliases;
  uint64_t Bytes = 0;
  unsigned Align = 1;        ///< What its accesses need.
  unsigned MissingAlign = 0; ///< What its accesses need, if its declaration promises less.
  bool RestsOnReads = false; ///< A fill may skip slots, because this build's compute reads none of them.
};

/// A copy loop round a fetch: each of its iterations needs a register.
struct FetchDimension {
  std::string Index, Length; ///< With no Index, the loop gets a second counter.
  unsigned Size = 0;         ///< The value of Length.
  const Node *Loop = nullptr, *Load = nullptr;
  bool WholeSteps = false; ///< The loop's test is `i + step <= bound`.
  bool IsCut = false;      ///< The loader stops after Size rounds. It is a load's last dimension.
  bool MayGoOn = false;    ///< It is cut, and this build may have more rounds than that.
};

struct RegisterTile {
  const Tile *Filled = nullptr;
  SmallVector<Fetch> Fetches;
  llvm::DenseMap<const Node *, SmallVector<FetchDimension, 1>> Dimensions; ///< By load, outermost first.
  unsigned Registers = 0;

  SmallVector<const FetchDimension *> dimensions() const;
  bool isCut() const;
};

/// The loader in two parts, of which one reads indices a tile before the other copies by them.
struct EarlyIndices {
  RegisterTile Held; ///< It has the dimensions of the reader's fetches.
  Fission Reader, Copier;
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
  Fission Parts;
  BarrierPlan Barriers;
  /// What the knobs `indices`, `copies` and `halo` could change, and what their settings have.
  OrReason<EarlyIndices> Indices = Reason{"its loader makes bulk copies"};
  Unrollable CopyLoops;
  std::optional<Reason> NoHalos = Reason{"its loader makes bulk copies"};
  SmallVector<StridedLoop> Unrolled;
  bool ReadsIndicesEarly = false;
  std::string Said;               ///< What the summary says of those settings.
  const HostText *Host = nullptr; ///< Set if the launches give the room for the stages.
  SmallVector<Clash> Clashes;     ///< The writes that may meet the loader's reads.
  std::optional<Ranges> Tested;   ///< Set if a run-time test keeps those apart.
  std::optional<VotedExit> Vote;  ///< An exit that the loader leaves to the loop.

  SmallVector<CopySite> copies() const;
  /// Whether a vote after the compute decides if there is a next tile.
  bool waitsForVote() const { return Vote && Vote->Vote != Loop.Barrier; }
  /// The statement after which a tile is loaded, if that has not been done earlier. Null for the top of the body.
  const Node *beforeLoads() const;
  bool hasDynamicTile() const {
    return llvm::any_of(Staged, [](const StagedTile &Each) { return Each.Filled->Memory->Dynamic; });
  }
};

OrReason<StagedTile> stageTile(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Tile &Filled);
/// Whether it can be staged with these values too, and each stage is aligned as its accesses and these copies need.
bool holdsFor(Arithmetic &Values, Kernel &In, const SourceText &Source, const TileLoop &Loop, const StagedTile &Staged);
/// Whether the loop has no more iterations than there are registers.
bool fitsRegisters(Arithmetic &Values, const FetchDimension &Dimension);
/// Whether the header of a `for` loop has room for a second counter.
bool canCountRounds(const KernelModel &Model, const SourceText &Source, const Node &Loop);
/// The rounds of a copy loop that a loader can make, whatever the loop's bound is.
std::optional<FetchDimension> firstRoundsOf(Kernel &In, const SourceText &Source, const Node &Loop, const Node &Load);
/// A copy loop that the loader cuts short has to be cut for all of its loads.
std::optional<Reason> checkCuts(const Schedule &Planned);
/// The outermost call in the loop that holds the load and returns a value, or null.
const Node *getterOf(const TileLoop &Loop, const Node &Load);
OrReason<LoadExpression> matchGetter(const KernelModel &Model, const SourceText &Source, const Node &Call);
/// The type of a register for a load, which keeps the conversions that the load had.
std::optional<std::string> spellRegisterType(const Fetch &Load);
OrReason<RegisterTile> fetchTile(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Tile &Filled);
OrReason<RegisterTile> fetchLoads(Kernel &In, const SourceText &Source, const TileLoop &Loop,
                                  ArrayRef<const Node *> Loads, const Tile *Filled = nullptr);
OrReason<EarlyIndices> matchEarlyIndices(Kernel &In, const SourceText &Source, const Schedule &Planned);
/// Offers the knobs `halo`, `indices` and `copies`, and follows their settings.
void chooseForms(Knobs &Site, Schedule &Planned);
/// The copies into staged tiles as bulk copies, which complete on an mbarrier for each stage.
OrReason<SmallVector<BulkCopy, 2>> matchBulkLoader(Kernel &In, const SourceText &Source, const Schedule &Planned);
/// Takes an exit that a vote decides off the loop's list, since no loader can know of it.
OrReason<std::optional<VotedExit>> takeVotedExit(Kernel &In, const SourceText &Source, TileLoop &Loop);
/// Why the loader cannot read ahead of the loop's writes. If it may not, this plans a test, or else sets Assumption.
std::optional<Reason> keepApart(Kernel &In, Schedule &Planned, std::optional<Reason> &Assumption);
/// Adds what the rewrite allows, and needs, of text that another build reads in another way.
void describeOtherText(const SourceText &Source, const KernelModel &Model, const Schedule &Planned, Grounds &Proofs);
BarrierPlan planBarriers(const KernelModel &Model, const Schedule &Planned);
/// The loops of the compute part that `#pragma unroll` would unroll completely.
SmallVector<const Node *> findRolledLoops(const KernelModel &Model, const SourceText &Source, const Schedule &Planned);
OrReason<EditList> rewriteLoop(Program &Unit, const SourceText &Source, const KernelModel &Model,
                               const Schedule &Planned);

} // namespace memlift
