// In: a schedule, and the shared memory that it adds. Out: whether the launch has to give that, and the text if so.
#pragma once

#include "rules/pipeline/Schedule.h"
#include "rules/plan/Planning.h"

namespace memlift {

/// As stageTile, which takes for granted that the launches of a dynamic tile can be rewritten.
OrReason<StagedTile> stageAnyTile(const Planning &Plan, Kernel &In, const TileLoop &Loop, const Tile &Filled);

bool fitsStatic(const Kernel &In, uint64_t Added);
/// Sets Schedule::Host. AllFit says that every instantiation has room in static memory. A reason completes "2 stages".
std::optional<Reason> findRoom(const Planning &Plan, const Kernel &In, uint64_t Added, bool AllFit, Schedule &Planned);

/// How the rewritten loop finds its stages.
class StageText {
public:
  StageText(Program &Unit, const SourceText &Source, const KernelModel &Model, const Schedule &Planned);

  /// Whether static tiles become members of a struct.
  bool movesTiles() const { return Planned.Host && !Planned.hasDynamicTile(); }
  std::string stageOf(StringRef Array, const llvm::Twine &Which) const;
  /// The condition under which there is more than one stage. Empty if there always is.
  std::string roomTest() const { return Planned.hasDynamicTile() ? Stages + ".have_room()" : ""; }
  /// Edits the kernel's declarations and launches, and gives the statement that has to precede the loader, if any.
  std::string relaunch(StringRef Members, EditList &Edits) const;

private:
  Program &Unit;
  const SourceText &Source;
  const KernelModel &Model;
  const Schedule &Planned;
  std::string Stages, Parameter;
};

} // namespace memlift
