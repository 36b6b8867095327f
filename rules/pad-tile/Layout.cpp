// Proves that each access stays in its row, and falls back on division for the flat indices that do not.
#include "rules/pad-tile/Layout.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace memlift::padding {
namespace {

/// A guess at the block is only for a subscript, to see that the code does not lean on what C++ leaves undefined.
bool isPlausible(Kernel &In, const Sampler::ThreadBound &Bound) {
  if (!In.BlockWidth)
    return true;
  const int64_t Width = *In.BlockWidth, Height = std::max<int64_t>(In.Demand.Threads / Width, 1);
  return Sampler(In.Values)
             .valueOf(Bound.Fact, {.Thread = {Width - 1, Height - 1, 0}, .Block = {Width, Height, 1}})
             .value_or(0) >= 0;
}

/// Whether C++ itself keeps the access in its row: it is a subscript of one, and no wider part of it can stick out.
bool isSubscript(Arithmetic &Values, const Tile &Of, const TileAccess &Access) {
  return Access.IsSubscript && !Values.today(Access.Row) &&
         (Access.Bytes <= Of.ElementBytes ||
          (Access.Bytes == Access.Align && llvm::all_of(Of.rowBytes(Values).terms(), [&](const auto &Term) {
             return Term.second % Access.Bytes == 0;
           })));
}

/// Whether another build may lack the step, and still have the access: it is under an `#if` or in an `assert`.
bool mayBeLeftOut(const SourceText &Source, const Node &Step, const Node &Access) {
  const Frame *Done = nullptr;
  for (const Node *Outer = &Step; Outer; Outer = Outer->Parent) {
    if (!Outer->Source || std::exchange(Done, Outer->In) == Outer->In ||
        !Source.isUserCode(Outer->Source->getBeginLoc()))
      continue;
    const TextRange Own = Source.extent(Outer->Source->getSourceRange());
    if (Outer->Source->getBeginLoc().isMacroID() && Source.text(Own).contains_insensitive("assert"))
      return true;
    const Node *Beside = Access.statementIn(*Outer->In);
    for (const Conditional &Group : Source.conditionalsIn(Source.extent(Outer->In->Function->getSourceRange())))
      for (const TextRange Arm : Group)
        if (Arm.contains(Own) && !(Beside && Arm.contains(Source.extent(Beside->Source->getSourceRange()))))
          return true;
  }
  return false;
}

/// The bounds on the thread indices, by whether every access in every build can use them.
struct BlockBounds {
  /// Of those that differ by a number, only the tightest.
  std::map<Polynomial, Polynomial> Sure;
  SmallVector<const Sampler::ThreadBound *> Others;
};

const BlockBounds &blockBoundsOf(Arithmetic &Values, const SourceText &Source) {
  auto &Known = Values.remembered<std::optional<BlockBounds>>();
  if (Known)
    return *Known;
  const auto IsSure = [&](const Sampler::Witness &Each) {
    return Each.holdsThroughout(Values.model()) && !mayBeLeftOut(Source, *Each.From, Values.model().root());
  };
  BlockBounds Found;
  for (const Sampler::ThreadBound &Bound : Sampler(Values).threadBounds()) {
    if (!Bound.Fact.isExact() || llvm::none_of(Bound.Witnesses, IsSure)) {
      Found.Others.push_back(&Bound);
      continue;
    }
    Polynomial &Tightest = Found.Sure.try_emplace(Bound.Fact - offsetIn(Bound.Fact), Bound.Fact).first->second;
    if (offsetIn(Bound.Fact) < offsetIn(Tightest))
      Tightest = Bound.Fact;
  }
  return Known.emplace(std::move(Found));
}

bool staysInRow(Arithmetic &Values, const SourceText &Source, const Tile &Of, const TileAccess &Access,
                llvm::function_ref<bool(const Sampler::ThreadBound &)> MayGuess) {
  // An offset into a tile is small, so it is the one polynomial in these bounds that has its low bits.
  const Polynomial RowBytes = Of.rowBytes(Values), Column = (Access.Offset - Access.Row * RowBytes).unwrapped();
  Facts Known = Values.guardsOf(*Access.At);
  Facts Mentioned = Known;
  Mentioned.push_back(Column);
  llvm::append_range(Known, Sampler(Values).boundsIn(Mentioned));
  const auto Proves = [&](const Polynomial &Claim) {
    if (Values.isNonNegative(Claim, Known))
      return true;
    Facts More = Known;
    const auto &[Sure, Others] = blockBoundsOf(Values, Source);
    llvm::append_range(More, llvm::make_second_range(Sure));
    const auto Shows = [&](const Sampler::Witness &Each) {
      Values.model().spend(1);
      return Each.Scope.contains(Access.At->Index) && !Each.IsGuess && !mayBeLeftOut(Source, *Each.From, *Access.At);
    };
    for (const Sampler::ThreadBound &Bound : llvm::make_pointee_range(Others))
      if (MayGuess(Bound) || llvm::any_of(Bound.Witnesses, Shows))
        More.push_back(Bound.Fact);
    return Values.isNonNegative(Claim, More);
  };
  return Proves(Column) && Proves(RowBytes - Access.Bytes - Column);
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

OrReason<Layout> findLayout(Kernel &In, const SourceText &Source, const Tile &Of) {
  TraceLimits Limits;
  llvm::DenseSet<const Expr *> Tried, Futile; // Division is given up again where it proves nothing.
  for (;;) {
    const size_t Before = Limits.Pinned.size() + Tried.size() + Futile.size();
    const auto Grew = [&] { return Limits.Pinned.size() + Tried.size() + Futile.size() > Before; };
    OrReason<Layout> Found = traceAccesses(In.Values, Of, Limits);
    if (Grew())
      continue;
    if (!Found)
      return Found;
    Found->Limits = Limits;

    std::vector<TileAccess> Unproved;
    llvm::DenseSet<const Expr *> Failed;
    for (const TileAccess &Access : Found->Accesses) {
      const auto MayGuess = [&](const Sampler::ThreadBound &Bound) {
        return isSubscript(In.Values, Of, Access) && isPlausible(In, Bound);
      };
      if (staysInRow(In.Values, Source, Of, Access, MayGuess))
        continue;
      Unproved.push_back(Access);
      if (Access.FlatIndex && !isSubscript(In.Values, Of, Access))
        Failed.insert(Access.FlatIndex);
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
    if (const Node *Stray = Rowless != Unproved.end() ? Rowless->At : BankModel(In, Of, Unproved).stray())
      return Reason{"an access can run over the end of a row, where the padding would go; index it by row and column",
                    Stray->location(), "the access is here"};
    Found->Unproved = llvm::map_to_vector(Unproved, [](const TileAccess &Access) { return Access.At; });
    Found->Assumption = Reason{"a column that has no known bound may run over the end of its row",
                               Unproved.front().At->location(), "the access is here"};
    return Found;
  }
}

bool holdsFor(Arithmetic &Values, const SourceText &Source, const Layout &Rows) {
  const Tile &Of = Rows.Of;
  // The padding counts elements, and has to stay a multiple of every wider access.
  const auto &Array = *cast<VarDecl>(Of.Memory->Decl);
  const bool MixesSizes = llvm::any_of(Rows.Uses, [&](const RowUse &Use) { return Use.Unit != Of.ElementBytes; }) ||
                          llvm::any_of(Rows.Accesses, [&](const TileAccess &Access) {
                            return !Access.At->Place || Access.Bytes > Of.ElementBytes || Access.IsCast;
                          });
  if (MixesSizes && !Values.keepsSize(Array.getType(), writtenTypeOf(Array, *Of.Host, Values.scope())))
    return false;

  TraceLimits Limits = Rows.Limits;
  const OrReason<Layout> Again = traceAccesses(Values, Of, Limits);
  return Again && Again->Uses == Rows.Uses && llvm::all_of(Again->Accesses, [&](const TileAccess &Access) {
           return isSubscript(Values, Of, Access) || llvm::is_contained(Rows.Unproved, Access.At) ||
                  staysInRow(Values, Source, Of, Access, [](const Sampler::ThreadBound &) { return false; });
         });
}

} // namespace memlift::padding
