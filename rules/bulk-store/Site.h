// A store of a tile's rows to global memory, and what has to be put round it once it is asynchronous.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/tiles/Rows.h"

#include "llvm/ADT/MapVector.h"

namespace memlift::stores {

struct Site {
  const Node *Store = nullptr, *Statement = nullptr;
  const Node *Call = nullptr; ///< Of the host; for the kernel, the root.
  const Node *Load = nullptr; ///< The read of the tile's element.
  bool Staged = false;        ///< The value is converted, and goes by way of a staging tile.
  unsigned Packed = 1;        ///< How many of the tile's elements make one that is stored. Load is the first.
  Row Moved;

  const Frame &host() const { return *Store->In; }
  const Object &tile() const { return *Load->Targets.front(); }
};

/// What goes before a statement, in this order.
struct Prelude {
  enum Completion { None, TileRead, RowsWritten };
  Completion Wait = None;
  bool Fence = false, Barrier = false;
};

struct Schedule {
  /// The statement that stores rows with no order among them.
  const Node *Unit = nullptr;
  /// By statement. The host's body stands for its closing brace.
  llvm::MapVector<const Node *, Prelude> Before;
  bool FencesGlobal = false; ///< A plain access may have used the rows before.
  std::optional<Reason> Assumption;
};

/// Places the fence before the copies and the waits after them, on every path.
OrReason<Schedule> schedule(const Kernel &In, const SourceText &Source, const Site &Found);

/// A run-time test under which no thread stores to one place twice in a run of Unit. It is empty if none is needed.
std::optional<std::string> testRowsApart(Arithmetic &Values, const SourceText &Source, const Site &Found,
                                         const Node &Unit);

/// Whether each element of the tile goes to one place only in a run of Unit, so that it needs one slot for staging.
bool hasOneDestination(Arithmetic &Values, const Site &Found, const Node &Unit);

inline bool isInBlock(const Node &Statement) { return isa_and_nonnull<CompoundStmt>(Statement.Parent->Source); }

} // namespace memlift::stores
