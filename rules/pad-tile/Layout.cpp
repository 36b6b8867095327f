// Proves that each access stays in its row, and falls back on division for the flat indices that do not.
#include "rules/pad-tile/Layout.h"

namespace memlift::padding {
namespace {

/// A guard may keep some threads out for every input, which only a launch can show. A flat index is free to cross rows,
/// so it needs a launch in the file that keeps the bound. A subscript that leaves its row is undefined in C++.
bool canRestOn(const Kernel &In, Sampler &Samples, const Tile &Of, const Sampler::ThreadBound &Bound) {
  if (!In.BlockWidth)
    return !Bound.AtEdge || !Of.Flat;
  const int64_t Width = *In.BlockWidth, Height = Bound.AtEdge ? std::max<int64_t>(In.Demand.Threads / Width, 1) : 1;
  return Samples.valueOf(Bound.Fact, {.Thread = {Width - 1, Height - 1, 0}, .Block = {Width, Height, 1}}).value_or(0) >=
         0;
}

bool staysInRow(Kernel &In, Sampler &Samples, const Tile &Of, const TileAccess &Access) {
  Arithmetic &Values = In.Values;
  const Polynomial Column = Access.Offset - Access.Row * Of.RowBytes;
  Facts Known = Values.guardsOf(*Access.At);
  Facts Mentioned = Known;
  Mentioned.push_back(Column);
  llvm::append_range(Known, Samples.boundsIn(Mentioned));
  const auto Proves = [&](const Polynomial &Claim) {
    if (Values.isNonNegative(Claim, Known))
      return true;
    Facts More = Known;
    for (const Sampler::ThreadBound &Bound : Samples.threadBounds())
      if (Bound.Scope.contains(Access.At->Index) && canRestOn(In, Samples, Of, Bound))
        More.push_back(Bound.Fact);
    return Values.isNonNegative(Claim, More);
  };
  return Proves(Column) && Proves(Polynomial(Of.RowBytes - Access.Bytes) - Column);
}

} // namespace

const Expr *lastBoundOf(const VarDecl &Variable) {
  const Expr *Bound = nullptr;
  const TypeSourceInfo *Written = Variable.getTypeSourceInfo();
  for (TypeLoc Part = Written ? Written->getTypeLoc() : TypeLoc(); Part; Part = Part.getNextTypeLoc())
    if (const auto Array = Part.getAs<ConstantArrayTypeLoc>())
      Bound = Array.getElementLoc().getType()->isArrayType() ? nullptr : Array.getSizeExpr();
  return Bound;
}

OrReason<Layout> findLayout(Kernel &In, Sampler &Samples, const Tile &Of) {
  TraceLimits Limits;
  llvm::DenseSet<const Expr *> Tried, Futile; // Division is given up again where it proves nothing.
  for (;;) {
    const size_t Before = Limits.Pinned.size() + Tried.size() + Futile.size();
    const auto Grew = [&] { return Limits.Pinned.size() + Tried.size() + Futile.size() > Before; };
    llvm::DenseMap<const Node *, const Expr *> FlatIndices;
    OrReason<Layout> Found = traceAccesses(In.Values, Of, Limits, FlatIndices);
    if (Grew())
      continue;
    if (!Found)
      return Found;

    std::vector<TileAccess> Unproved;
    llvm::DenseSet<const Expr *> Failed;
    for (const TileAccess &Access : Found->Accesses) {
      if (staysInRow(In, Samples, Of, Access))
        continue;
      Unproved.push_back(Access);
      if (const Expr *Index = FlatIndices.lookup(Access.At))
        Failed.insert(Index);
    }
    for (const Expr *Index : Failed) {
      if (Tried.insert(Index).second)
        Limits.Recounted.insert(Index);
      else if (Futile.insert(Index).second)
        Limits.Recounted.erase(Index);
    }
    if (Grew())
      continue;
    if (Unproved.empty())
      return Found;

    const auto Rowless = llvm::find_if(Unproved, [](const TileAccess &Access) { return Access.Row.constant(); });
    if (const Node *Stray = Rowless != Unproved.end() ? Rowless->At : BankModel(In, Samples, Of, Unproved).stray())
      return Reason{"an access can run over the end of a row, where the padding would go; index it by row and column",
                    Stray->location(), "the access is here"};
    Found->Assumption = Reason{"a column that has no known bound may run over the end of its row",
                               Unproved.front().At->location(), "the access is here"};
    return Found;
  }
}

} // namespace memlift::padding
