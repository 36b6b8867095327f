#include "rules/edit/Expressions.h"

#include "rules/model/Names.h"
#include "rules/model/WrittenType.h"

namespace memlift {
namespace {

/// Whether the variable's type, or that of a name in Value, may be another in another build.
bool mayVaryInType(const Expr &Value, const VarDecl &Variable) {
  const Frame In = {cast<FunctionDecl>(Variable.getDeclContext())};
  const ASTContext &Context = Variable.getASTContext();
  const auto Varies = [&](const VarDecl &Each) { return isChangeable(writtenTypeOf(Each, In, In), Context); };
  return Varies(Variable) || !macroThatIs(Value.getSourceRange(), Context).empty() ||
         llvm::any_of(mentionsIn(&Value),
                      [&](const Mention &Use) { return isa<VarDecl>(Use.Decl) && Varies(*cast<VarDecl>(Use.Decl)); });
}

} // namespace

std::string textOf(const SourceText &Source, const Stmt &Written) { return Source.text(*Source.range(Written)).str(); }

std::string spellTypeOf(const VarDecl &Variable) {
  const Frame In = {cast<FunctionDecl>(Variable.getDeclContext())};
  return spellType(Variable.getType(), writtenTypeOf(Variable, In, In), In)
      .value_or(printType(Variable.getType(), *In.Function));
}

std::string spellTypeOf(const Expr &Value, const Frame &In) {
  return spellType(Value.getType(), writtenTypeOf(Value, In, In), In)
      .value_or(printType(Value.getType(), *In.Function));
}

std::string spellOperand(const SourceText &Source, const Expr &Operand) {
  const std::string Text = textOf(Source, Operand);
  const bool Loose = isa<BinaryOperator, AbstractConditionalOperator, CXXOperatorCallExpr>(Operand.IgnoreImpCasts());
  return Loose ? "(" + Text + ")" : Text;
}

std::string spellCondition(const SourceText &Source, const Expr &Condition, bool Holds) {
  const auto *Enclosed = dyn_cast<ParenExpr>(Condition.IgnoreImpCasts());
  if (Enclosed && Enclosed->getLParen().isFileID() && Source.range(*Enclosed->getSubExpr()))
    return spellCondition(Source, *Enclosed->getSubExpr(), Holds);
  if (Holds)
    return textOf(Source, Condition);
  // A comparison of floating-point values is false both ways round for a NaN.
  const auto *Comparison = dyn_cast<BinaryOperator>(Condition.IgnoreImpCasts());
  if (!Comparison || !(Comparison->isRelationalOp() || Comparison->isEqualityOp()) ||
      Comparison->getLHS()->getType()->isFloatingType() || !Comparison->getOperatorLoc().isFileID())
    return "!" + spellOperand(Source, Condition);
  const TextRange Whole = *Source.range(Condition), Operator = Source.extent(Comparison->getOperatorLoc());
  return (Source.text(Whole.front().upTo(Operator)) +
          BinaryOperator::getOpcodeStr(BinaryOperator::negateComparisonOp(Comparison->getOpcode())) +
          Source.text(Operator.upTo(Whole.back())))
      .str();
}

std::string spellAs(const SourceText &Source, const Expr &Value, const VarDecl &Variable) {
  const Expr *Written = &Value;
  if (const auto *Braces = dyn_cast<InitListExpr>(Written)) {
    if (!Braces->getNumInits() || !Source.range(*Braces->getInit(0)))
      return spellTypeOf(Variable) + textOf(Source, Value);
    Written = Braces->getInit(0);
  }
  std::string Text = textOf(Source, *Written);
  const bool SameType =
      Variable.getASTContext().hasSameUnqualifiedType(Written->IgnoreImpCasts()->getType(), Variable.getType());
  if (Variable.getType()->getContainedAutoType() || (SameType && !mayVaryInType(Value, Variable)))
    return Text;
  const std::string Type = spellTypeOf(Variable);
  const bool IsOneWord = llvm::all_of(Type, [](char Letter) { return isAsciiIdentifierContinue(Letter); });
  return (IsOneWord ? Type : "static_cast<" + Type + ">") + "(" + Text + ")";
}

std::string spellZero(const VarDecl &Variable, bool UsedElsewhere) {
  if (UsedElsewhere && Variable.getType() == Variable.getASTContext().IntTy)
    return "0";
  return "decltype(" + Variable.getNameAsString() + ")()";
}

SmallVector<std::string, 2> spellSteps(const SourceText &Source, const Expr &Step) {
  const auto *Comma = dyn_cast<BinaryOperator>(&Step);
  if (!Comma || !Comma->isCommaOp() || !Source.range(*Comma->getLHS()) || !Source.range(*Comma->getRHS()))
    return {textOf(Source, Step)};
  SmallVector<std::string, 2> Parts = spellSteps(Source, *Comma->getLHS());
  Parts.push_back(textOf(Source, *Comma->getRHS()));
  return Parts;
}

} // namespace memlift
