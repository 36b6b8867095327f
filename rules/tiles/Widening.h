// Copies of small elements that can be made 16 bytes at a time. What cannot be proved becomes a run-time test, with the
// original as its other side.
#pragma once

#include "rules/analysis/Alignment.h"
#include "rules/analysis/CopySite.h"
#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Premises.h"
#include "rules/cost/Occupancy.h"

namespace memlift {

/// The product of the block's first sides must equal a constant.
struct ShapeTest {
  unsigned Sides = 1;
  Condition Threads;
};

struct WideCopy {
  enum Kind {
    Run,        ///< Adjacent statements that copy adjacent elements.
    OwnLoop,    ///< A loop in which one thread copies contiguous elements.
    SpreadLoop, ///< A loop over contiguous elements that the block's threads take in turns.
    HaloLoop,   ///< A spread loop over all of a tile whose rows are not whole pieces. Halos.h moves them apart.
    Block,      ///< Statements in which neighbouring threads copy neighbouring elements.
  };
  Kind Form = Run;
  SmallVector<const Node *, 2> Statements; ///< Adjacent ones; for the loop forms, the loop.
  CountedLoop Header;
  unsigned Axes = 0; ///< Work moves between threads that differ in this many of x, y and z.
  unsigned Lead = 0; ///< In a halo loop, the column at which the first piece of each row begins.
  /// The variables from which a block copy has its thread's indices. It declares them again.
  SmallVector<const VarDecl *, 4> Repeated;
  SmallVector<CopySite, 4> Sites;
  SmallVector<const Node *, 1> Fills; ///< Plain stores, such as an else that writes zero.
  Divisibility Needs;
  SmallVector<ShapeTest, 2> Shape;
  /// What the proof needs of named constants, which another build may change. The test has these too.
  SmallVector<Condition, 2> Constants;
  bool HasNamedType = false;        ///< Another build may have elements of another size.
  const Node *TestBefore = nullptr; ///< A statement of the function's body, where its arguments are still unchanged.

  bool covers(const Node &Store) const;
  /// Whether its test can cover the alignment of a tile's stages. A function cannot name its caller's constants.
  bool testsStagesOf(const VarDecl &Tile) const { return Tile.getParentFunctionOrMethod() == frame().Function; }
  const Frame &frame() const { return *Statements.front()->In; }
  const VarDecl &tile() const { return *cast<VarDecl>(Sites.front().Store->Targets.front()->Decl); }
  Span span() const { return {Statements.front()->Index, Statements.back()->End}; }
  bool contains(const Node &Inner) const { return span().contains(Inner.Index); }
};

/// Sites are the copies that become asynchronous. With InStages, each of their tiles is one of an array of such tiles.
std::vector<WideCopy> findWideCopies(Arithmetic &Values, ArrayRef<CopySite> Sites, bool InStages);

/// Sites are the copies in Loop. Of its header only the start and the step are looked at, and of its tile nothing.
OrReason<WideCopy> widenHalo(Arithmetic &Values, const Node &Loop, ArrayRef<CopySite> Sites);

/// The part of a copy's proof that its test does not cover: its work may pass between threads, or its run is one.
bool holdsUntested(Arithmetic &Values, const WideCopy &Copy);

/// Whether the site's type is too narrow for cp.async, and none of Wide widens it.
bool staysTooNarrow(const CopySite &Site, ArrayRef<WideCopy> Wide);

} // namespace memlift
