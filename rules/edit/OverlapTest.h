// Writes what keeps a loop's writes and its early reads apart: a test before the loop, or `__restrict__`.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/analysis/Ranges.h"
#include "rules/edit/EditList.h"

namespace memlift {

/// The lines, for just before the loop, that declare Result: whether the ranges are apart. It is the same in all
/// threads of a block.
std::string spellOverlapTest(Program &Unit, const Node &Loop, const Ranges &Bounds, StringRef Result,
                             StringRef Indentation);

/// The same test in parts, for a rewrite that puts the condition into a call.
struct OverlapTest {
  std::string Lines;     ///< Whole lines that declare what the rest names. They go just before the statement.
  std::string Condition; ///< `true` if there is nothing to test. It has no effect, and can be an operand of `&&`.
  /// For each watched access, a variable of Lines. Its `misses(&place)` says whether that one address is safe.
  llvm::DenseMap<const Node *, std::string> Watches;
};
OverlapTest spellOverlapTest(Program &Unit, const Node &Statement, const Ranges &Bounds, StringRef Indentation);

/// A pointer term that has a single value, as plain C++.
std::string spellPointer(const Ranges &Bounds, unsigned Pointer);

/// Adds `__restrict__` to each of the kernel's parameters of which that says no more than that these never meet.
/// A loop in a called function may serve other kernels too, so it gets none.
void declareRestrict(const SourceText &Source, const KernelModel &Model, const Node &Loop, ArrayRef<Clash> Assumed,
                     EditList &Edits);

} // namespace memlift
