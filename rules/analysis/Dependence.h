// What a value depends on.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// The reads of memory whose results flow into the value that Store writes. Reads that only form addresses are left
/// out.
SmallVector<const Node *> loadsFeeding(const KernelModel &Model, const Node &Store);

/// The conditions and jumps inside Region that decide whether, or how often, Inner runs.
struct Control {
  SmallVector<const Node *> Guards; ///< Branches, loops and switches round Inner, innermost first.
  SmallVector<const Node *> Jumps;
};
Control controlOf(const KernelModel &Model, const Node &Inner, const Node &Region);

/// The nodes that a guard evaluates to make its decision.
Span decisionOf(const Node &Guard);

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
