// Splits a loop into the statements that a loader needs to run ahead of it, and those that the loop still needs.
// A statement can be in both. The loader gets its own copy of each variable that it writes.
#pragma once

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Slice.h"

namespace memlift {

/// A loop with a plain header and a block for its body.
struct LoopRegion : Region {
  SmallVector<const Node *> Exits;          ///< The breaks and returns that end the loop.
  SmallVector<const Node *> Skips;          ///< The continues by which the whole block passes over a trip's loads.
  llvm::SetVector<const Object *> Refilled; ///< The memory that each trip fills, and that no loader can read ahead.
};

/// A load that the loader makes into a register, and whose statement stays in the loop.
struct Fetch {
  const Node *Load = nullptr;
  LoadExpression Expression;
  const Node *Statement = nullptr;
  SmallVector<const Node *, 1> Calls; ///< Those between the loop and that statement, outermost first.
  /// The conditions within that statement, outermost first, each with the value that leads to the load.
  SmallVector<std::pair<const Node *, bool>, 1> Guards;
  bool LoaderUses = false; ///< The loader needs its statement too, and fills the register in passing.
  bool IsPartial = false;  ///< The loader makes only some of its runs, so the loop still needs its address.
};

/// A variable from outside the loop's body of which the loader needs a copy.
struct Capture {
  const VarDecl *Variable = nullptr;
  const Expr *Initial = nullptr; ///< What the loop's init gives it.
  bool LiveOnEntry = true;
};

struct Fission {
  Statements Loader, Kept; ///< The members of the two slices.
  SmallVector<Fetch> Fetches;
  SmallVector<Capture> Captures;
  SmallVector<const Node *> Reads; ///< All that the loader reads from memory.
  /// What each side's statements name, in their rewritten form.
  llvm::SetVector<const NamedDecl *> LoaderNames, KeptNames;
};

/// Stores move to the loader. Fetches whose result the loader itself needs are dropped, unless they say LoaderUses,
/// which stays set only on such a one. Neither side gets Ignored. The loader has the values of Given from elsewhere.
OrReason<Fission> sliceLoop(const KernelModel &Model, const LoopRegion &Loop, ArrayRef<const Node *> Stores,
                            ArrayRef<Fetch> Fetches, ArrayRef<const Node *> Ignored, ArrayRef<Fetch> Given = {});

} // namespace memlift
