// Which writes a read of a local can see.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// Names one value of a local: two reads with equal versions, in one iteration of every loop, read the same value.
struct Version {
  enum Kind {
    Written, ///< By the write At, which overwrote all of it.
    Merged,  ///< Whatever the subtree At left in it.
    Carried, ///< What it held when the current iteration of the loop At began.
  };
  Kind How;
  const Node *At;
};

Version versionAt(const KernelModel &Model, const Node &Use, const Object &Local);
/// The version with which the first iteration begins.
Version versionOnEntry(const KernelModel &Model, const Node &Loop, const Object &Local);

/// What some reads can see. Incomplete for a local that has escaped.
class ReachingWrites {
public:
  /// Adds one more read. It does not go again where an earlier one has been. Of the writes before the index
  /// Earliest, which lies in no loop, one stands for all.
  void add(const KernelModel &Model, const Node &Use, const Object &Local, unsigned Earliest = 0);

  llvm::SmallSetVector<const Node *, 4> Writes;
  SmallVector<const Node *, 2> CarriedBy; ///< The loops from whose earlier iterations a value can arrive.

private:
  bool collect(const KernelModel &Model, const Node &Tree, const Object &Local);

  llvm::SmallDenseSet<std::pair<const Node *, const Object *>, 8> Passed;
};

ReachingWrites reachingWrites(const KernelModel &Model, const Node &Use, const Object &Local);

/// Those of some nodes in program order that lie in a span.
ArrayRef<const Node *> within(ArrayRef<const Node *> Ordered, Span Part);

/// The writes within a span that may touch the local.
ArrayRef<const Node *> writesIn(const KernelModel &Model, Span Part, const Object &Local);

/// The first write of an object that has one. For a local, that is its declaration.
inline const Node &birthOf(const KernelModel &Model, const Object &Memory) { return *Model.writesOf(Memory).front(); }

/// The part of a loop that repeats.
inline Span repeated(const Node &Loop) { return {Loop.init().End, Loop.End}; }

/// The innermost branch, loop or switch that decides whether the node runs, or null.
const Node *guardOf(const KernelModel &Model, const Node &Inner);

/// The jumps in a span whose targets hold Inner, in program order.
SmallVector<const Node *> jumpsOver(const KernelModel &Model, const Node &Inner, Span Part);

/// Whether Inner runs exactly once whenever Outer runs to its end.
bool runsOnceIn(const KernelModel &Model, const Node &Inner, const Node &Outer);

bool hasContinue(const KernelModel &Model, const Node &Loop);

/// Whether a case label can skip the earlier children of this sequence.
bool isInSwitchBody(const Node &Sequence);

} // namespace memlift
