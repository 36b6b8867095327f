// In: a thread's loop, and some of its streams. Out: the statements that fetch them, and those that the body still
// needs. A statement can be in both. The fetching lambda gets its own copy of each variable that it writes.
#pragma once

#include "rules/analysis/Slice.h"
#include "rules/streams/ThreadLoop.h"

namespace memlift {

/// The conditions within a use's statement, outermost first, each with the value that leads to the use.
SmallVector<std::pair<const Node *, bool>, 1> guardsOf(const StreamUse &Use);

/// Whether the node is a `++` or `--` of a local that a larger statement of the loop's own always makes: `*p++`.
bool isBump(const Node &Loop, const Node &Write);
/// Those in the use's own text.
Steps bumpsIn(const KernelModel &Model, const Node &Loop, const StreamUse &Use);

/// Whether the variable may be read again when the loop is done.
bool isUsedLater(const KernelModel &Model, const Node &Loop, const Object &Local);

class LoopSlice : public Slice {
public:
  /// Text is the loop alone.
  LoopSlice(const KernelModel &Model, const Region &Text, const Trips &Header);

  /// Adds what it takes to evaluate the uses where they stand.
  void fetch(ArrayRef<const StreamUse *> Uses);
  /// Adds all that Fetching lacks, and what that needs once the holes are filled from elsewhere.
  void keepRest(const LoopSlice &Fetching);

  /// The variables from before the first trip that it writes.
  llvm::SetVector<const Object *> carried() const;
  /// Why these statements cannot run before the bodies of earlier trips.
  std::optional<Reason> checkEarly(const SourceText &Source) const;

  llvm::SmallSetVector<const Expr *, 1> MoreSteps; ///< Those of the header's that it needs.

  llvm::SetVector<const Node *> Bumps; ///< Those that it needs without the rest of their statements.

private:
  void needStep(const Node &Step, Span Self) override;
  void addStep(const Expr &Step);
  /// Adds the continues that pass over a member or over the node at Last, and the header's steps of what is read.
  void close(unsigned Last);

  const Node &Loop;
  const Trips &Header;
  bool IsEarly = false;
  SmallVector<const Node *, 1> Update; ///< The counter's statement in a `while`, which the driver takes over.
};

/// Whether the text itself has an operation that nvcc or ptxas may fuse with another.
bool holdsFloatingArithmetic(const Stmt *Code);

} // namespace memlift
