// The text of a padded tile: each use of the row length grows, and no line is added.
#include "rules/edit/CallTreeEdits.h"
#include "rules/model/Names.h"
#include "rules/pad-tile/Layout.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/Lex/Lexer.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::padding {
namespace {

/// An expression as the user wrote it, perhaps as a macro's argument.
struct Spelling {
  const Expr *Written;
  TextRange Range;
  bool InParentheses, InMacro;
};

std::optional<Spelling> spellingOf(const Expr &Value, const SourceText &Source, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  std::optional<Spelling> Innermost;
  bool InParentheses = false;
  for (const Expr *Part = &Value; !isa<CXXDefaultArgExpr>(Part); Part = cast<Expr>(*Part->child_begin())) {
    const CharSourceRange Text = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(Part->getSourceRange()),
                                                          Sources, Context.getLangOpts());
    if (Text.isValid() && Source.isUserCode(Text.getBegin())) {
      const auto [File, Begin] = Sources.getDecomposedLoc(Text.getBegin());
      const TextRange Range = {File, Begin, Sources.getFileOffset(Text.getEnd())};
      Innermost = {Part, Range, InParentheses, Source.extent(Part->getSourceRange()) != Range};
    }
    InParentheses |= isa<ParenExpr>(Part) && Part->getBeginLoc().isFileID();
    if (!isa<ParenExpr, ImplicitCastExpr, ConstantExpr>(Part))
      break;
  }
  return Innermost;
}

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

/// Finds what else a macro makes of an argument that is edited.
struct OtherExpansions : ConstDynamicRecursiveASTVisitor {
  OtherExpansions(const SourceManager &Sources, ArrayRef<Spelling> Edited) : Sources(Sources), Edited(Edited) {}

  bool dataTraverseStmtPre(const Stmt *Source) override {
    return llvm::none_of(Edited, [&](const Spelling &Each) { return Each.Written == Source; });
  }
  bool VisitExpr(const Expr *Value) override {
    const auto [File, Offset] = Sources.getDecomposedLoc(Sources.getFileLoc(Value->getBeginLoc()));
    for (const Spelling &Each : Edited)
      if (Each.InMacro && Value->children().empty() && Each.Range.contains({File, Offset, Offset + 1}))
        Found = Value->getBeginLoc();
    return !Found;
  }

  const SourceManager &Sources;
  ArrayRef<Spelling> Edited;
  std::optional<SourceLocation> Found;
};

/// The edits of one frame.
struct FrameEdits {
  std::vector<Spelling> Edited;
  std::map<std::pair<unsigned, unsigned>, std::string> Texts;
};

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

/// Whether the edit is on the one line of its access, where the check can see it run.
bool isAtAccess(const RowUse &Use, TextRange Edited, const SourceText &Source) {
  const Node *Statement = Use.Access ? Use.Access->statementIn(*Use.In) : nullptr;
  if (!Statement || Statement->What != Node::Sequence)
    return false;
  const TextRange Whole = Source.extent(Statement->Source->getSourceRange());
  return Whole.contains(Edited) && !Source.text(Whole).contains('\n');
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
      ByFrame[Use.In].Edited.push_back(*Old);
      ByFrame[Use.In].Texts[{Begin, End}] = *Text;
      Snippet &Joint = All.try_emplace({File, Begin, End}, *Text).first->second;
      if (Joint.Text != *Text)
        return Reason{"the uses of one expression need different edits", Use.Written->getBeginLoc(), "it is here"};
      if (isAtAccess(Use, Old->Range, Source))
        Joint.Sites = {{0, unsigned(Text->size()), {.Effects = ReadsShared | WritesShared, .Noun = "access"}}};
    }
  }

  for (const auto &[In, Mine] : ByFrame) {
    const FunctionDecl &Function = *In->Function;
    const auto IsAlike = [&](const auto &Other) {
      return Other.first->Function->getLocation() == Function.getLocation() && Other.second.Texts == Mine.Texts;
    };
    if (const bool Seen = Unit.isFullySeen(Function);
        !Seen || llvm::count_if(ByFrame, IsAlike) != Unit.instancesOf(Function))
      return Reason{
          llvm::formatv("the row length is spelled in '{0}', {1}; make it a parameter that serves only as the stride",
                        Function.getNameAsString(),
                        Seen ? "whose other callers or instantiations need it as it is"
                             : "which may have callers that memlift cannot see"),
          Mine.Edited.back().Written->getBeginLoc(), "spelled here"};
    OtherExpansions Others(Context.getSourceManager(), Mine.Edited);
    Others.TraverseDecl(&Function);
    if (Others.Found)
      return writtenByMacro(*Others.Found);
    // A macro that writes the function may use the argument outside it too, in its name or its launch.
    for (const Spelling &Each : Mine.Edited)
      if (Each.InMacro && Function.getBody()->getBeginLoc().isMacroID())
        return writtenByMacro(Each.Written->getBeginLoc());
  }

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
