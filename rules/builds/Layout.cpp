// Much code reads a plain shared array in wide pieces, and is aligned only by the sizes of the arrays before it.
#include "rules/analysis/Lookup.h"
#include "rules/builds/Grounds.h"
#include "rules/model/Instructions.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

bool isCastToChosen(const Stmt &Place, const Frame &In, const Frame &Scope) {
  const auto *Cast = dyn_cast<ExplicitCastExpr>(&Place);
  if (Cast && (Cast->isGLValue() || Cast->getType()->isPointerType()))
    return isChosen(writtenTypeOf(*Cast, In, Scope), In.Function->getASTContext());
  const auto *Name = dyn_cast<DeclRefExpr>(&Place);
  const auto *Pointer = Name && Name->getType()->isPointerType() ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
  if (Pointer && Pointer->isLocalVarDecl() && Pointer->hasInit())
    return llvm::none_of(mentionsIn(Pointer->getInit()), [&](const Mention &Use) { return Use.Decl == Pointer; }) &&
           isCastToChosen(*Pointer->getInit(), In, Scope);
  return llvm::any_of(Place.children(), [&](const Stmt *Part) { return Part && isCastToChosen(*Part, In, Scope); });
}

using Alignments = llvm::MapVector<const VarDecl *, int64_t>;

/// What the shared arrays need, and do not declare.
Alignments findMissingAlignments(const KernelModel &Model, const llvm::StringSet<> &InOtherText) {
  Alignments Needed;
  const auto Need = [&](const Object &Memory, int64_t Align) {
    if (Memory.Where == Space::Shared && Align > Model.context().getDeclAlign(Memory.Decl).getQuantity())
      Needed[cast<VarDecl>(Memory.Decl)] = std::max(Needed.lookup(cast<VarDecl>(Memory.Decl)), Align);
  };
  // What memlift cannot see is taken to be a wide access.
  for (const Object &Memory : Model.objects())
    if (Memory.Where == Space::Shared && Memory.Escaped && Memory.Decl->getType()->isArrayType() &&
        llvm::any_of(Model.nodes(),
                     [](const Node &Step) { return Step.What == Node::Opaque || Step.What == Node::Async; }))
      Need(Memory, WideBytes);
  for (const Object &Memory : Model.objects())
    if (Memory.Where == Space::Shared && Memory.Decl->getType()->isArrayType() &&
        InOtherText.contains(Memory.Decl->getName()))
      Need(Memory, WideBytes);
  for (const Node &Access : Model.nodes()) {
    // So is one through a cast to a type that another build may widen.
    if (Access.touches(Space::Shared) && Access.Place &&
        isCastToChosen(*Access.Place, *Access.In, Model.frames().front()))
      for (const Object *Memory : Access.Targets)
        Need(*Memory, WideBytes);
    const std::optional<Instruction> Form = Access.touches(Space::Shared) ? describeAccess(Access) : std::nullopt;
    for (const Object *Memory : Access.Targets)
      Need(Memory->Mirrors ? *Memory->Mirrors : *Memory, std::max<int64_t>(Access.Align, Form           ? Form->Align
                                                                                         : Access.Place ? 1
                                                                                                        : WideBytes));
  }
  return Needed;
}

} // namespace

bool isUnaligned(const VarDecl &Tile) {
  const ASTContext &Context = Tile.getASTContext();
  // Another build may give a named alignment another value.
  const auto IsFixed = [&](const AlignedAttr *Attribute) {
    const Expr *Bytes = Attribute->isAlignmentExpr() ? Attribute->getAlignmentExpr() : nullptr;
    return Bytes && isa<IntegerLiteral>(Bytes->IgnoreImpCasts()) &&
           macroThatIs(Bytes->getSourceRange(), Context).empty() &&
           Attribute->getAlignment(Tile.getASTContext()) >= WideBytes * 8;
  };
  return llvm::none_of(Tile.specific_attrs<AlignedAttr>(), IsFixed) &&
         Context.getTypeAlignInChars(Context.getBaseElementType(Tile.getType())).getQuantity() < WideBytes;
}

void alignTile(const SourceText &Source, const VarDecl &Tile, unsigned Bytes, EditList &Edits) {
  Edits.insertAfter(Source.extent(Tile.getAttr<CUDASharedAttr>()->getLocation()),
                    llvm::formatv(" __align__({0})", Bytes).str());
}

std::optional<Reason> keepAlignments(const SourceText &Source, const KernelModel &Model, bool AddsShared,
                                     const Grounds &Why, const llvm::StringSet<> &InOtherText, EditList &Edits) {
  const auto Aligns = [&](const Object *Memory) {
    return Edits.insertsAt(Source.extent(Memory->Decl->getAttr<CUDASharedAttr>()->getLocation()).back());
  };
  // An array that stays the only one stays at the start.
  const bool StaysAlone = sharedObjectsOf(Model).size() == 1 && (!AddsShared || !Why.Reshaped.empty());
  // A swizzled tile is whole lines, so the only other array begins a line, whether it comes first or second.
  const bool AreOnLines = sharedObjectsOf(Model).size() == 2 && Why.OnlyAddresses && llvm::any_of(Why.Reshaped, Aligns);
  if (StaysAlone || AreOnLines)
    return std::nullopt;
  std::optional<Alignments> &Needed = Model.remembered<std::optional<Alignments>>();
  if (!Needed)
    Needed = findMissingAlignments(Model, InOtherText);
  if (Needed->empty() || (!AddsShared && llvm::none_of(sharedObjectsOf(Model), Aligns)))
    return std::nullopt;
  for (const auto &[Array, Align] : *Needed) {
    const SourceLocation Keyword = Array->getAttr<CUDASharedAttr>()->getLocation();
    const TextRange Declaration = Source.extent(Array->getSourceRange());
    if (!Array->getLocation().isFileID() || !Source.isUserCode(Keyword) || Source.extent(Keyword).End > Declaration.End)
      return Reason{
          llvm::formatv("'{0}' is read or written {1} bytes at a time, and could lose that alignment; declare "
                        "it with __align__({1})",
                        Array->getName(), Align),
          Array->getLocation(), "it is declared here"};
    // A pipeline aligns the tiles that it moves.
    if (!Edits.touches(Source.extent(Keyword)) && !Edits.insertsAt(Source.extent(Keyword).back()))
      alignTile(Source, *Array, Align, Edits);
  }
  return std::nullopt;
}

} // namespace memlift
