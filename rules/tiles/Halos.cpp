#include "rules/tiles/Halos.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Pattern.h"
#include "rules/analysis/Slice.h"
#include "rules/builds/Grounds.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

const ArraySubscriptExpr *asSubscript(const Expr *Place) {
  const auto *Element = dyn_cast_or_null<ArraySubscriptExpr>(Place ? Place->IgnoreParenImpCasts() : nullptr);
  return Element && Element->getBase() == Element->getLHS() ? Element : nullptr;
}

/// A bulk store of the tile's rows, as they are or converted, would count on where they lie.
bool mayLeaveInRows(const KernelModel &Model, const Node &Store, const Object &Memory) {
  if (Store.What != Node::Write || !Store.Place || !Store.Value || !Store.isMemoryAccess() ||
      Store.onlyTouches(Space::Shared))
    return false;
  return llvm::any_of(loadsFeeding(Model, Store), [&](const Node *Load) {
    return Load->touches(Memory) && Load->enclosingLoop() == Store.enclosingLoop() &&
           (!Model.context().hasSameUnqualifiedType(Load->Place->getType(), Store.Place->getType()) ||
            Load->Place->IgnoreParenImpCasts() == Store.Value->IgnoreUnlessSpelledInSource());
  });
}

bool isOnlySubscripted(const KernelModel &Model, const Object &Memory, const Frame &Own) {
  if (Memory.Escaped || !holdersOf(Model, Memory).empty() || !hasUniqueName(*Memory.Decl, Own) ||
      hiddenNamesIn(Own).contains(Memory.Decl->getName()))
    return false;
  llvm::DenseSet<SourceLocation> InElements;
  for (const Node &Access : llvm::make_pointee_range(accessesOf(Model, Memory))) {
    const std::optional<TileElement> Element = matchTileElement(Access);
    if (!Element || Access.In != &Own || synchronises(Access))
      return false;
    InElements.insert(Element->Tile->getLocation());
  }
  return llvm::all_of(mentionsOf(Model, *Memory.Decl, Own),
                      [&](const Mention &Use) { return InElements.contains(Use.Where); });
}

/// The blockDim.x that the copy loop is written for, or that of a launch if it is more.
std::optional<int64_t> expectedWidth(Kernel &In, const WideCopy &Copy) {
  const Arithmetic::Symbol &Counter = In.Values.symbol(In.Values.headOf(*Copy.Header.Storage, *Copy.Statements[0]));
  const Pattern Start = patternOf(In.Values, *Counter.Start);
  const std::optional<int64_t> Written = (Copy.Axes > 1 ? Start.threadScales()[1] : *Counter.Step).constant();
  return std::max(Written, In.BlockWidth);
}

/// C++ keeps a subscript in its row, but much code leans on where the next row lies. So the column has to be seen to
/// fit in a block of the expected width, and in a constant row in any block.
bool staysInRow(Arithmetic &Values, const Node &Read, std::optional<int64_t> Width) {
  const TileElement Element = *matchTileElement(Read);
  Facts Known = Values.guardsOf(Read);
  if (Width && !Values.evaluate(*Element.Y, *Read.In, Read).constant())
    Known.push_back(Polynomial(*Width - 1) - Values.specialRegister("tid_x"));
  const Polynomial Column = Values.evaluate(*Element.X, *Read.In, Read).unwrapped();
  return Values.isNonNegative(Column, Known) &&
         Values.isNonNegative(Values.lengthOf(*Element.Line, *Read.In) - 1 - Column, Known);
}

/// The parts of `float tile[R][C]` on either side of the name.
struct Declarator {
  TextRange Element, Bounds;
};

std::optional<Declarator> declaratorOf(const SourceText &Source, const VarDecl &Tile) {
  const auto Lines = Tile.getTypeSourceInfo()->getTypeLoc().getAs<ArrayTypeLoc>();
  const auto Columns = Lines ? Lines.getElementLoc().getAs<ArrayTypeLoc>() : ArrayTypeLoc();
  // The `const` of `const float *` lies outside the type's range, and would pass to the tile.
  if (!Columns || Columns.getElementLoc().getUnqualifiedLoc().getNextTypeLoc() || !Tile.getLocation().isFileID())
    return std::nullopt;
  const std::optional<TextRange> Element = Source.range(Columns.getElementLoc().getSourceRange()),
                                 Bounds = Source.range({Lines.getLBracketLoc(), Columns.getRBracketLoc()});
  const TextRange Name = Source.extent(Tile.getLocation());
  if (!Element || !Bounds || Element->End >= Name.Begin || Name.End != Bounds->Begin ||
      !Source.text(Element->upTo(Name)).trim().empty() ||
      Source.extent(Tile.getAttr<CUDASharedAttr>()->getLocation()).End >= Element->Begin)
    return std::nullopt;
  // Another specifier may stand between the words of a type, as in `unsigned static int`.
  const std::vector<Word> Words = Source.wordsOf(*Element);
  if (Columns.getElementLoc().getUnqualifiedLoc().getAs<BuiltinTypeLoc>() && Words.size() > 1 &&
      !llvm::all_of(Words, [](const Word &Each) {
        return llvm::is_contained({"signed", "unsigned", "char", "short", "int", "long", "double"}, Each.Text);
      }))
    return std::nullopt;
  return Declarator{*Element, *Bounds};
}

struct Rows {
  uint64_t Count = 0;
  unsigned Bytes = 0, Padding = 0;
};

Rows rowsOf(const VarDecl &Tile) {
  const ASTContext &Context = Tile.getASTContext();
  const ConstantArrayType &Array = *Context.getAsConstantArrayType(Tile.getType());
  const unsigned Bytes = Context.getTypeSizeInChars(Array.getElementType()).getQuantity();
  return {Array.getZExtSize(), Bytes, unsigned(llvm::alignTo(Bytes, WideBytes)) - Bytes};
}

} // namespace

std::optional<TileElement> matchTileElement(const Node &Access) {
  const ArraySubscriptExpr *Element = asSubscript(Access.Place);
  const ArraySubscriptExpr *Line = Element ? asSubscript(Element->getBase()) : nullptr;
  const auto *Name = Line ? dyn_cast<DeclRefExpr>(Line->getBase()->IgnoreParenImpCasts()) : nullptr;
  if (!Name || !Line->getType()->isConstantArrayType() || Access.Targets.size() != 1 ||
      Name->getDecl() != Access.Targets.front()->Decl || !Name->getType()->isConstantArrayType())
    return std::nullopt;
  return TileElement{Name, Line, Line->getIdx(), Element->getIdx()};
}

std::optional<Reason> checkHaloTile(Kernel &In, const SourceText &Source, const WideCopy &Copy, uint64_t Added) {
  const KernelModel &Model = In.Model;
  const Object &Memory = *Copy.Sites.front().Store->Targets.front();
  const Node *Declaration = declarationOf(Model, Copy.tile(), Copy.frame());
  const auto Because = [&](StringRef Text) { return Reason{Memory.name() + " " + Text.str()}; };
  // An alignment of the variable's own would take the place of the new type's.
  if (Memory.Dynamic || !Declaration || !cast<DeclStmt>(Declaration->Source)->isSingleDecl() ||
      !declaratorOf(Source, Copy.tile()) || (Copy.tile().hasAttr<AlignedAttr>() && isUnaligned(Copy.tile())))
    return Because("is not declared by itself in the kernel, as '__shared__ T tile[R][C]'");
  if (!isOnlySubscripted(Model, Memory, Copy.frame()))
    return Because("is not always used as 'tile[y][x]', in the kernel itself");
  for (const Node &Access : llvm::make_pointee_range(accessesOf(Model, Memory))) {
    if ((Access.What == Node::Write) != Copy.contains(Access))
      return Because("is written outside its copy loop");
    if (Access.What == Node::Read && !staysInRow(In.Values, Access, expectedWidth(In, Copy)))
      return Because("is read at a column that may lie outside its row");
  }
  if (findNode(Model, Model.root().span(), [&](const Node &Step) { return mayLeaveInRows(Model, Step, Memory); }))
    return Because("may be stored row by row, which a bulk store would do");
  if (In.HasUnseenShared || In.Demand.SharedBytes + Added + bytesAddedByHalos(Copy) > SharedMemoryLimit)
    return Because("could not grow within the 48 KB limit on static shared memory");
  return std::nullopt;
}

void declareHalo(const SourceText &Source, const WideCopy &Copy, EditList &Edits) {
  const auto [Element, Bounds] = *declaratorOf(Source, Copy.tile());
  Edits.replace(
      Element,
      llvm::formatv("memlift::halo_tile<{0}{1}, {2}>", Source.text(Element), Source.text(Bounds), Copy.Lead).str());
  Edits.replace(Bounds, {});
}

void addHaloLayouts(Change &Makes, const KernelModel &Model, ArrayRef<WideCopy> Wide) {
  for (const WideCopy &Copy : Wide) {
    const Rows Shape = Copy.Form == WideCopy::HaloLoop ? rowsOf(Copy.tile()) : Rows();
    if (!Shape.Padding)
      continue;
    Relayout &Moved = Makes.Layouts.emplace_back(Relayout{.RowBytes = Shape.Bytes, .PaddingBytes = Shape.Padding});
    for (const Node *Access : accessesOf(Model, *Copy.Sites.front().Store->Targets.front()))
      Moved.Accesses.push_back(Access->Index);
  }
}

uint64_t bytesAddedByHalos(ArrayRef<WideCopy> Wide) {
  uint64_t Added = 0;
  for (const WideCopy &Copy : Wide) {
    if (Copy.Form != WideCopy::HaloLoop)
      continue;
    const Rows Shape = rowsOf(Copy.tile());
    // One piece holds the shift of the first row, and one is for the tile's own alignment.
    Added += Shape.Count * Shape.Padding + uint64_t(2) * WideBytes;
  }
  return Added;
}

} // namespace memlift
