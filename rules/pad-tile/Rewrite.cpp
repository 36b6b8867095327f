// The text of a padded tile: each use of the row length grows, and no line is added.
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Spelling.h"
#include "rules/model/Names.h"
#include "rules/pad-tile/Layout.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift::padding {
namespace {

/// The text, in parentheses unless it can stand to the left of `+`, or of `/` if Tightly.
std::string operand(const Spelling &Of, const SourceText &Source, bool Tightly) {
  const Expr *Bare = Of.Written->IgnoreImpCasts();
  const auto *Binary = dyn_cast<BinaryOperator>(Bare);
  // A macro may come to be a product, as it could where it stood.
  const bool IsMacro =
      Tightly && !Of.InMacro && Bare->getBeginLoc().isMacroID() && !Source.text(Of.Range).contains('(');
  const bool Loose = IsMacro || isa<AbstractConditionalOperator, CXXOperatorCallExpr>(Bare) ||
                     (Binary && (Tightly || !(Binary->isAdditiveOp() || Binary->isMultiplicativeOp())));
  return llvm::formatv(Loose ? "({0})" : "{0}", Source.text(Of.Range));
}

/// Whether the names in the tile's row length mean the same all through its function.
bool canRepeatLength(const Tile &Of) {
  const ArrayRef<const NamedDecl *> Declared = declarationsIn(*Of.Host);
  return llvm::none_of(mentionsIn(Of.Length), [&](const Mention &Use) {
    return llvm::any_of(Declared, [&](const NamedDecl *Other) {
      return Other != Use.Decl && Other->getDeclName() == Use.Decl->getDeclName();
    });
  });
}

OrReason<std::string> respell(const RowUse &Use, const Spelling &Old, const Tile &Of, const SourceText &Source,
                              int64_t Elements) {
  const int64_t Added = Elements * Of.ElementBytes / Use.Unit;
  std::string Text = llvm::formatv("{0} + {1}", operand(Old, Source, false), Added);
  if (Use.What == RowUse::FlatIndex) {
    const std::optional<Spelling> Declared = spellingOf(*Of.Length, Source, Of.Host->Function->getASTContext());
    if (!Declared || !canRepeatLength(Of) || Source.text(Old.Range).contains('\n') ||
        Source.text(Declared->Range).contains('\n'))
      return Reason{"a flat index would have to be split by the row length, which cannot be spelled there; index it "
                    "by row and column",
                    Old.Written->getBeginLoc(), "the index is here"};
    std::string Length = operand(*Declared, Source, true);
    if (Use.Unit != Of.ElementBytes)
      Length = llvm::formatv("({0} / {1})", Length, Use.Unit / Of.ElementBytes);
    Text = llvm::formatv("{0} / {1} * ({1} + {2}) + {0} % {1}", operand(Old, Source, true), Length, Added);
  }
  const bool Enclose = !Old.InParentheses && (Use.IsOperand || Old.InMacro);
  return Enclose ? "(" + Text + ")" : Text;
}

} // namespace

OrReason<EditList> padRows(Program &Unit, const SourceText &Source, ArrayRef<Layout> Layouts, int64_t Elements) {
  const ASTContext &Context = Unit.context();
  llvm::MapVector<const Frame *, FrameEdits> ByFrame;
  std::map<std::tuple<FileID, unsigned, unsigned>, Snippet> All;
  for (const Layout &Each : Layouts) {
    for (const RowUse &Use : Each.Uses) {
      const std::optional<Spelling> Old = spellingOf(*Use.Written, Source, Context);
      if (!Old)
        return writtenByMacro(Use.Written->getBeginLoc());
      const OrReason<std::string> Text = respell(Use, *Old, Each.Of, Source, Elements);
      if (!Text)
        return Text.reason();
      const auto [File, Begin, End] = Old->Range;
      ByFrame[Use.In].add(*Old, *Text);
      Snippet &Joint = All.try_emplace({File, Begin, End}, *Text).first->second;
      if (Joint.Text != *Text)
        return Reason{"the uses of one expression need different edits", Use.Written->getBeginLoc(), "it is here"};
      if (Use.Access && isOnLineOf(*Use.Access, *Use.In, Old->Range, Source))
        Joint.Sites = {{0, unsigned(Text->size()), {.Effects = ReadsShared | WritesShared, .Noun = "access"}}};
    }
  }

  if (std::optional<Reason> Why = checkOtherUses(Unit, ByFrame, "the row length is spelled",
                                                 "make it a parameter that serves only as the stride"))
    return *Why;

  EditList Edits(Source);
  for (const auto &[Place, Text] : All) {
    const auto Range = std::make_from_tuple<TextRange>(Place);
    if (Edits.touches(Range))
      return Reason{"one index into it lies inside another", Source.location(Range), "here"};
    Edits.replace(Range, Text);
  }
  return Edits;
}

} // namespace memlift::padding
