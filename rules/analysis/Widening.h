// Copies of small elements that can be made 16 bytes at a time. What cannot be proved becomes a run-time test, with the
// original as its other side.
#pragma once

#include "rules/Occupancy.h"
#include "rules/analysis/Alignment.h"
#include "rules/analysis/CopySite.h"
#include "rules/analysis/CountedLoop.h"

namespace memlift {

/// The product of the block's first sides must equal a constant.
struct ShapeTest {
  unsigned Sides = 1;
  int64_t Threads = 0;
  const Expr *Written = nullptr; ///< The constant in the user's words.
};

struct WideCopy {
  enum Kind {
    Run,        ///< Adjacent statements that copy adjacent elements.
    OwnLoop,    ///< A loop in which one thread copies contiguous elements.
    SpreadLoop, ///< A loop over contiguous elements that the block's threads take in turns.
    Block,      ///< Statements in which neighbouring threads copy neighbouring elements.
  };
  Kind Form = Run;
  SmallVector<const Node *, 2> Statements; ///< Adjacent ones; for the loop forms, the loop.
  CountedLoop Header;
  unsigned Axes = 0; ///< Work moves between threads that differ in this many of x, y and z.
  /// The variables from which a block copy has its thread's indices. It declares them again.
  SmallVector<const VarDecl *, 4> Repeated;
  SmallVector<CopySite, 4> Sites;
  SmallVector<const Node *, 1> Fills; ///< Plain stores, such as an else that writes zero.
  Divisibility Needs;
  SmallVector<ShapeTest, 2> Shape;
  /// Its named constants. The test repeats what the proof took from them, since they may be changed later.
  SmallVector<const Expr *, 2> Constants;
  const Node *TestBefore = nullptr; ///< A statement of the function's body, where its arguments are still unchanged.

  bool covers(const Node &Store) const;
  const Frame &frame() const { return *Statements.front()->In; }
  Span span() const { return {Statements.front()->Index, Statements.back()->End}; }
  bool contains(const Node &Inner) const { return span().Begin <= Inner.Index && Inner.Index < span().End; }
};

/// Sites are the copies that become asynchronous.
std::vector<WideCopy> findWideCopies(Arithmetic &Values, ArrayRef<CopySite> Sites);

/// Whether the site's type is too narrow for cp.async, and none of Wide widens it.
bool staysTooNarrow(const CopySite &Site, ArrayRef<WideCopy> Wide);

} // namespace memlift
