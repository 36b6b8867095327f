// In: a kernel. Out: its runs: adjacent elements that one thread reads or assigns, all of them, in a few statements of
// one block or in one loop of constant trips. Whether their accesses may be made together is Reordering.h's question.
#pragma once

#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Elements.h"

namespace memlift {

struct Run {
  struct Member : ElementUse {
    /// Set if the run is one of structs, and Place is this member of one.
    const MemberExpr *Field = nullptr;
    unsigned Position = 0; ///< In elements, from the first of its trip.

    /// What gives its element's address: an lvalue, or the pointer before `->`.
    const Expr &whole() const { return Field ? *Field->getBase() : *Place; }
  };

  SmallVector<Member, 4> Members;     ///< In program order. Some may be under a condition.
  QualType Type;                      ///< Of an element, without qualifiers.
  bool Loads = false, Stores = false; ///< Each is so for every element, or for none.
  unsigned Period = 0;                ///< The elements of one trip; with no loop, all.
  /// The statements that hold it. No thread that starts First fails to finish Last, unless that is a `return`.
  const Node *First = nullptr, *Last = nullptr;
  /// If First is a loop `for (k = 0; k < Bound; ++k)`, each of whose trips has the next Period elements.
  std::optional<CountedLoop> Loop;
  const Expr *Bound = nullptr;
  unsigned Trips = 1;
  unsigned ElementBytes = 0;
  /// Branches in the loop, each with a value of its condition. It is a run only if they have those in every trip.
  /// They have no effect and read no memory.
  SmallVector<std::pair<const Node *, bool>, 1> Guards;
  /// Each element is `base[index]`, with one base and an unsigned index that may wrap round within the run.
  bool MayWrap = false;

  unsigned length() const { return Period * Trips; }
  unsigned bytes() const { return length() * ElementBytes; }
  Span window() const { return {First->Index, Last->End}; }
  /// A member at position 0. If the run stores, it is not const.
  const Member &lowest() const;
  Steps accesses(Node::Kind What) const;
  /// The address of the first element.
  Polynomial address(Arithmetic &Values) const;
  /// Proves again that the elements are adjacent, for Grounds::Holds.
  bool holds(Arithmetic &Values) const;
  /// Leaves out the elements from a position on. Only for a run with no loop.
  void truncate(unsigned Length);
};

/// Statements in a row with no barrier, atomic, trap or jump in them or between them; or one loop. The outer come
/// first.
ArrayRef<SmallVector<const Node *, 4>> straightStretchesOf(const KernelModel &Model);

/// The longest runs in such statements. A struct that is copied whole may be a run of one element.
SmallVector<Run, 0> runsIn(Arithmetic &Values, ArrayRef<const Node *> Statements);

} // namespace memlift
