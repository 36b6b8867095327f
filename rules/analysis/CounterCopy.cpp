#include "rules/analysis/CounterCopy.h"

#include "rules/analysis/Definitions.h"

namespace memlift {
namespace {

/// The other integer that the part's last node assigns to the copy, if nothing else there writes the copy.
const Object *assignedAtEndOf(const KernelModel &Model, const Node &Part, const Object &Copy) {
  const ArrayRef<const Node *> Writes = writesIn(Model, Part.span(), Copy);
  if (Writes.size() != 1 || Writes[0]->End != Part.End || Writes[0]->Parent != &Part || !Writes[0]->Whole ||
      !Writes[0]->Value)
    return nullptr;
  const auto *Name = dyn_cast<DeclRefExpr>(Writes[0]->Value->IgnoreParenImpCasts());
  const Node *Read = Name && Name->getType()->isIntegerType() ? Model.readOf(*Name, *Part.In) : nullptr;
  const Object *From = Read ? Read->Targets[0] : nullptr;
  return From && From != &Copy && From->Owner && From->Decl == Name->getDecl() && !From->Escaped && !Read->Volatile
             ? From
             : nullptr;
}

} // namespace

const Object *counterCopiedBy(const KernelModel &Model, const Node &Loop, const Object &Copy) {
  const Object *Counter = Copy.Escaped ? nullptr : assignedAtEndOf(Model, Loop.step(), Copy);
  if (!Counter || assignedAtEndOf(Model, Loop.init(), Copy) != Counter ||
      writesIn(Model, repeated(Loop), Copy).size() != 1)
    return nullptr;
  return Counter;
}

} // namespace memlift
