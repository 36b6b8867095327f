// What a value depends on.
#pragma once

#include "rules/analysis/Paths.h"

#include <functional>

namespace memlift {

/// The reads of memory whose results flow into the value that Store writes. Reads that only form addresses are left
/// out.
SmallVector<const Node *> loadsFeeding(const KernelModel &Model, const Node &Store);

/// Asks of many stores whether one of those reads passes a test, without following their common values again.
class FeedSearch {
public:
  FeedSearch(const KernelModel &Model, std::function<bool(const Node &Load)> Test)
      : Model(Model), Test(std::move(Test)) {}
  bool feeds(const Node &Store);

private:
  bool loadsDirectly(const Node &Write);

  const KernelModel &Model;
  std::function<bool(const Node &)> Test;
  ReachingWrites Seen; ///< Between searches, writes that no such read feeds.
  llvm::DenseSet<const Node *> Fed;
};

/// Whether a thread computes the same value in every iteration of Loop and of the loops round it.
bool isInvariant(const KernelModel &Model, Span Value, const Node &Loop);

/// The nodes that have a part in the values: the locals that they read, those locals' writes, and what decides them.
llvm::SetVector<const Node *> ancestorsOf(const KernelModel &Model, ArrayRef<Span> Values);

/// Whether a node that satisfies Test, or one that cannot be seen into, has a part in the value, other than by Given.
bool dependsOn(const KernelModel &Model, Span Value, llvm::function_ref<bool(const Node &)> Test,
               const Object *Given = nullptr);

/// Whether threads of a block that differ only in the first Axes of x, y and z compute the same value, if Given is the
/// same for them.
bool isUniform(const KernelModel &Model, Span Value, unsigned Axes = 3, const Object *Given = nullptr);

/// Whether such threads all run the statement, or none does.
bool isReachedTogether(const KernelModel &Model, const Node &Statement, unsigned Axes);

} // namespace memlift
