// In: a statement. Out: the lvalues in its own text through which it reads or assigns memory, and does no more.
// A variable that holds the same bytes can take the place of such an lvalue.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/analysis/Paths.h"

namespace memlift {

struct ElementUse {
  const Expr *Place = nullptr;
  const Node *At = nullptr; ///< Its first access, or the call of the toolkit's function that takes it by reference.
  Span Address;
  Steps Accesses;
  bool Reads = false, Writes = false;
};

/// Those in global memory, in program order. Each has a plain type, text of its own, and an address
/// that needs no load and has no effect.
SmallVector<ElementUse> elementsIn(Arithmetic &Values, const Node &Statement);

/// Whether one of the nodes runs whenever the subtree does. They may share that among the arms of its branches.
bool runsOneOf(const KernelModel &Model, const Node &Tree, ArrayRef<const Node *> Some);

/// Whether each of its bytes is a part of its value, and declaring, copying and assigning it do nothing else.
bool isPlainData(QualType Type, const ASTContext &Context);

} // namespace memlift
