// Splits a tile loop into the statements that a loader needs to run ahead of it, and those that the loop still needs.
// A statement can be in both. The loader gets its own copy of each variable that it writes.
#pragma once

#include "rules/analysis/CopySite.h"
#include "rules/tiles/TileLoop.h"

namespace memlift {

/// A load that the loader makes into a register, and whose statement stays in the loop.
struct Fetch {
  const Node *Load = nullptr;
  LoadExpression Expression;
  const Node *Statement = nullptr;
  SmallVector<const Node *, 1> Calls; ///< Those between the loop and that statement, outermost first.
  /// The conditions within that statement, outermost first, each with the value that leads to the load.
  SmallVector<std::pair<const Node *, bool>, 1> Guards;
};

/// A variable from outside the loop's body of which the loader needs a copy.
struct Capture {
  const VarDecl *Variable = nullptr;
  const Expr *Initial = nullptr; ///< What the loop's init gives it.
  bool LiveOnEntry = true;
};

using Statements = llvm::SetVector<const Node *>;

struct Slice {
  Statements Loader, Kept; ///< A branch or loop stands for its header; what it holds is listed separately.
  SmallVector<Fetch> Fetches;
  SmallVector<Capture> Captures;
  SmallVector<const Node *> Reads; ///< All that the loader reads from memory.
  /// What each side's statements name, in their rewritten form.
  llvm::SetVector<const NamedDecl *> LoaderNames, KeptNames;
};

/// Stores move to the loader. Fetches whose result the loader itself needs are dropped. Neither side gets Ignored.
OrReason<Slice> sliceLoop(const KernelModel &Model, const TileLoop &Loop, ArrayRef<const Node *> Stores,
                          ArrayRef<Fetch> Fetches, ArrayRef<const Node *> Ignored);

/// The smallest statement of the loop's own text, or a split call's, that holds the node and can be moved as a whole.
const Node *unitOf(const TileLoop &Loop, const Node &Step);

/// Whether the statement holds other statements that can be moved one by one.
bool isComposite(const TileLoop &Loop, const Node &Statement);

} // namespace memlift
