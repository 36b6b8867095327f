#include "rules/streams/Expansion.h"

#include "rules/model/Names.h"
#include "rules/model/WrittenType.h"

#include "clang/Lex/Lexer.h"

namespace memlift {
namespace {

bool namesItself(QualType Type) { return !Type->getAs<SubstTemplateTypeParmType>() && !Type->getContainedAutoType(); }

class Speller : public PrinterHelper {
public:
  Speller(const SourceText &Source, const ASTContext &Context) : Source(Source), Context(Context) {}

  bool handledStmt(Stmt *Part, raw_ostream &Stream) override {
    const SourceManager &Sources = Context.getSourceManager();
    const CharSourceRange Text = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(Part->getSourceRange()),
                                                          Sources, Context.getLangOpts());
    const StringRef Words = Text.isValid() && Source.isUserCode(Text.getBegin())
                                ? Lexer::getSourceText(Text, Sources, Context.getLangOpts())
                                : macroThatIs(Part->getSourceRange(), Context);
    Stream << Words;
    if (!Words.empty())
      return true;
    const auto *Cast = dyn_cast<ExplicitCastExpr>(Part);
    const auto *Name = dyn_cast<DeclRefExpr>(Part);
    if (Cast)
      Failed |= !namesItself(Cast->getTypeAsWritten());
    else if (Name)
      Failed |= Name->hasQualifier() || Name->hasExplicitTemplateArgs();
    else
      Failed |= !isa<BinaryOperator, UnaryOperator, ConditionalOperator, ParenExpr, ImplicitCastExpr, MemberExpr,
                     MSPropertyRefExpr, PseudoObjectExpr, OpaqueValueExpr, IntegerLiteral, ArraySubscriptExpr>(Part);
    return false;
  }

  bool Failed = false;

private:
  const SourceText &Source;
  const ASTContext &Context;
};

} // namespace

std::optional<std::string> spellExpanded(const SourceText &Source, const Expr &Value, const Frame &In) {
  const ASTContext &Context = In.Function->getASTContext();
  const auto *Enclosed = dyn_cast<ParenExpr>(Value.IgnoreImpCasts());
  const auto *Inner = Enclosed ? dyn_cast<BinaryOperator>(Enclosed->getSubExpr()) : nullptr;
  if (Enclosed && !Source.range(Value) && macroThatIs(Value.getSourceRange(), Context).empty() &&
      !(Inner && Inner->isCommaOp()))
    return spellExpanded(Source, *Enclosed->getSubExpr(), In);
  Speller Parts(Source, Context);
  std::string Text;
  llvm::raw_string_ostream Stream(Text);
  Value.printPretty(Stream, &Parts, Context.getPrintingPolicy());
  return Parts.Failed ? std::nullopt : std::optional(Text);
}

std::optional<std::string> spellExpandedType(const VarDecl &Variable, const Frame &In) {
  const QualType Type = Variable.getType();
  if (std::optional<std::string> Own = spellType(Type, writtenTypeOf(Variable, In, In), In))
    return Own;
  if (Variable.getTypeSpecStartLoc().isMacroID() && namesItself(Type))
    return printType(Type, *In.Function);
  return std::nullopt;
}

} // namespace memlift
