// Stores to shared memory, and which of them only copy bytes from global memory.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// One side of a copy: an lvalue, or a pointer that a load or store function took.
struct Operand {
  const Expr *Written = nullptr; ///< All of it: the lvalue, or the call.
  const Expr *Pointer = nullptr; ///< The call's argument.
  bool IsSliced = false;         ///< Written is of a class, of which only a base is meant.
};

/// One of the values that a variable is given on its way to a tile: a load, a fill, a `?:` of the two, or nothing.
struct HeldValue {
  const Node *Write = nullptr;
  Operand Source;
  const Expr *Arm = nullptr, *Choice = nullptr, *Fill = nullptr;
};

/// A statement that stores to one lane of such a variable: `v.y = x`, `((float *)&v)[i] = x` or `lanes[i] = x`.
struct LaneStore {
  const Node *Write = nullptr;
  const Expr *Index = nullptr;   ///< Null for a member.
  unsigned Member = 0;           ///< The lane that a member is.
  const Object *Alias = nullptr; ///< The pointer through which it stores, if that has a name.
};

/// `dst = src` or `dst = c ? src : fill`, as a whole statement.
struct CopySite {
  const Node *Store = nullptr;
  const Node *Statement = nullptr;
  SmallVector<const Node *, 1> Loads;
  QualType Type;
  Operand Destination, Source;
  const Expr *Value = nullptr; ///< The right-hand side.
  const Expr *Arm = nullptr;   ///< The part of it that is the source, with any cast that changes nothing.
  const Expr *Choice = nullptr, *Fill = nullptr;
  bool ZeroFill = false;
  /// The source names a variable that does nothing but hold a load. It can become a reference to what it loaded, or a
  /// pointer if it has Held.
  const VarDecl *Temporary = nullptr;
  SmallVector<HeldValue, 0> Held;    ///< Its declaration first. Source and Arm are then those of the last load.
  SmallVector<LaneStore, 0> Cleared; ///< They store zeros, after all of those.
  bool Lane = false;                 ///< Only a part of that variable is copied.
  unsigned Chunk = 0; ///< The bytes that one cp.async moves; 0 if the type is too narrow unless it is widened.

  /// Where the copy begins.
  const Node &origin() const { return Held.empty() ? *Loads.front() : *Held.front().Write; }
};

/// The stores to shared memory that a user would think of as filling it, in program order.
ArrayRef<const Node *> findFills(const KernelModel &Model);

OrReason<CopySite> matchCopy(const KernelModel &Model, const Node &Store);
Reason describeNarrowCopy(const CopySite &Site);

/// The expression that stands for just this load in its statement: the lvalue, or the call of a load function.
struct LoadExpression {
  const Expr *Written;
  const Frame *In;
  Span Nodes;
};
std::optional<LoadExpression> expressionOf(const KernelModel &Model, const Node &Load);

/// Whether the access can only be to global memory.
bool isGlobal(const KernelModel &Model, const Node &Access);

} // namespace memlift
