// In: a cluster barrier of a kernel. Out: the stores into other blocks' shared memory that it publishes, and the
// statements from which a block can work out how many of their bytes come to it.
#pragma once

#include "rules/analysis/Paths.h"
#include "rules/analysis/Program.h"
#include "rules/edit/EditList.h"

namespace memlift {

struct RemoteStore {
  const Node *Store = nullptr, *Statement = nullptr;
  const Expr *Mapped = nullptr; ///< The part of the destination that points into the receiver.
  bool Whole = false;           ///< The store has the type that Mapped points to.
};

struct Exchange {
  const Node *Barrier = nullptr;
  /// The cluster barriers that come before each round of stores. The first is the first to run.
  SmallVector<const Node *, 2> Openers;
  Span Window; ///< The statements before Barrier, in its block, since any other cluster barrier.
  SmallVector<RemoteStore, 2> Stores;
  Steps Before, After; ///< What Barrier separates, apart from the stores.
};

bool isClusterBarrier(const KernelModel &Model, const Node &Statement);
bool isRemote(const Node &Access);

/// Store is a write to another block's shared memory.
OrReason<Exchange> matchExchange(const KernelModel &Model, const Node &Store);

/// The lambda that repeats, for one sending block, the decisions that lead to the stores.
OrReason<Snippet> spellSenders(Program &Unit, const SourceText &Source, const KernelModel &Model, const Exchange &Found,
                               StringRef Mailbox);

} // namespace memlift
