#include "rules/edit/Spelling.h"

#include "rules/edit/CallTreeEdits.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/Lex/Lexer.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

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
  bool VisitStringLiteral(const StringLiteral *Text) override {
    return std::all_of(Text->tokloc_begin(), Text->tokloc_end(), [&](SourceLocation Token) { return visit(Token); });
  }
  bool VisitDeclRefExpr(const DeclRefExpr *Name) override { return visit(Name->getLocation()); }
  bool visit(SourceLocation Token) {
    if (!isMadeByMacro(Token, Sources))
      return true;
    const CharSourceRange Use = Sources.getExpansionRange(Token);
    const auto [File, Begin] = Sources.getDecomposedLoc(Use.getBegin());
    for (const Spelling &Each : Edited)
      if (Each.InMacro && TextRange{File, Begin, Sources.getFileOffset(Use.getEnd())}.contains(Each.Range))
        Found = Token;
    return !Found;
  }

  const SourceManager &Sources;
  ArrayRef<Spelling> Edited;
  std::optional<SourceLocation> Found;
};

} // namespace

bool isMadeByMacro(SourceLocation Token, const SourceManager &Sources) {
  if (!Token.isMacroID() || !Sources.isWrittenInScratchSpace(Sources.getSpellingLoc(Token)))
    return false;
  // What `assert` prints is no result.
  while (Sources.isMacroArgExpansion(Token))
    Token = Sources.getImmediateSpellingLoc(Token);
  while (Token.isMacroID() && Sources.isWrittenInScratchSpace(Sources.getSpellingLoc(Token)))
    Token = Sources.getImmediateExpansionRange(Token).getBegin();
  return !Sources.isInSystemHeader(Sources.getSpellingLoc(Token));
}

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

std::optional<SourceLocation> findOtherExpansion(ArrayRef<Spelling> Edited, const FunctionDecl &Function) {
  OtherExpansions Others(Function.getASTContext().getSourceManager(), Edited);
  if (llvm::any_of(Edited, std::mem_fn(&Spelling::InMacro)))
    Others.TraverseDecl(&Function);
  return Others.Found;
}

std::optional<Reason> checkOtherUses(Program &Unit, const llvm::MapVector<const Frame *, FrameEdits> &ByFrame,
                                     StringRef What, StringRef WayOut) {
  const SourceText Source(Unit.context());
  for (const auto &[In, Mine] : ByFrame) {
    const FunctionDecl &Function = *In->Function;
    const auto IsAlike = [&](const auto &Other) {
      return Other.first->Function->getLocation() == Function.getLocation() && Other.second.Texts == Mine.Texts;
    };
    if (const bool Seen = Unit.isFullySeen(Function);
        !Seen || llvm::count_if(ByFrame, IsAlike) != Unit.instancesOf(Function))
      return Reason{llvm::formatv("{0} in '{1}', {2}; {3}", What, Function.getNameAsString(),
                                  Seen ? "whose other callers or instantiations need it as it is"
                                       : "which may have callers that memlift cannot see",
                                  WayOut),
                    Mine.Edited.back().Written->getBeginLoc(), "spelled here"};
    const TextRange Own = Source.extent({Function.getLocation(), Function.getBody()->getEndLoc()});
    for (const Spelling &Each : Mine.Edited)
      if (!Own.contains(Each.Range))
        return Reason{
            llvm::formatv("{0} in a default argument or initialiser, which other code may use; {1}", What, WayOut),
            Each.Written->getBeginLoc(), "spelled here"};
    if (const std::optional<SourceLocation> Other = findOtherExpansion(Mine.Edited, Function))
      return writtenByMacro(*Other);
    // A macro that writes the function may use the argument outside it too, in its name or its launch.
    for (const Spelling &Each : Mine.Edited)
      if (Each.InMacro && Function.getBody()->getBeginLoc().isMacroID())
        return writtenByMacro(Each.Written->getBeginLoc());
  }
  return std::nullopt;
}

bool isOnLineOf(const Node &Access, const Frame &In, TextRange Edited, const SourceText &Source) {
  const Node *Statement = Access.statementIn(In);
  if (!Statement || Statement->What != Node::Sequence)
    return false;
  const TextRange Whole = Source.extent(Statement->Source->getSourceRange());
  return Whole.contains(Edited) && !Source.text(Whole).contains('\n');
}

} // namespace memlift
