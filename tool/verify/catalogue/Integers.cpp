// Spells integer expressions, and reads a kernel's assumptions through its local variables.
#include "tool/verify/catalogue/Reader.h"

#include "clang/AST/Attr.h"

using namespace clang;

namespace memlift::checking {
namespace {

/// Bounds both recursion and the growth of the text.
constexpr unsigned MaxDepth = 12;

bool changes(const Stmt *Statement, const VarDecl &Variable) {
  if (!Statement)
    return false;
  const Expr *Target = assignedBy(*Statement);
  if (!Target)
    Target = updatedBy(*Statement);
  // Writing through a pointer leaves the pointer as it is.
  if (Target && Variable.getType()->isPointerType() && !isa<DeclRefExpr>(Target->IgnoreParens()))
    Target = nullptr;
  if (const DeclRefExpr *Root = Target ? rootOf(*Target) : nullptr; Root && Root->getDecl() == &Variable)
    return true;
  return llvm::any_of(Statement->children(), [&](const Stmt *Child) { return changes(Child, Variable); });
}

/// The variable that the expression names, if it keeps its first value.
const VarDecl *unchangedVariable(const Expr &Value) {
  const auto *Reference = dyn_cast<DeclRefExpr>(&Value);
  const auto *Variable = Reference ? dyn_cast<VarDecl>(Reference->getDecl()) : nullptr;
  if (!Variable || Variable->getType().isConstQualified())
    return Variable;
  const auto *Owner = dyn_cast_or_null<FunctionDecl>(Variable->getParentFunctionOrMethod());
  return Owner && !changes(Owner->getBody(), *Variable) ? Variable : nullptr;
}

Spelling spell(const ASTContext &Context, const Expr *Value, OperandSpeller Operand, unsigned Depth) {
  if (!Value || Depth == MaxDepth)
    return std::nullopt;
  if (const auto Constant = constantOf(Context, *Value))
    return "(" + std::to_string(*Constant) + ")";
  const auto Spell = [&](const Expr *Part) { return spell(Context, Part, Operand, Depth + 1); };
  const Expr &Inner = bare(*Value);
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Inner); Binary && !Binary->getType()->isPointerType()) {
    const Spelling Left = Spell(Binary->getLHS()), Right = Left ? Spell(Binary->getRHS()) : std::nullopt;
    if (Right && !Binary->isAssignmentOp())
      return "(" + *Left + Binary->getOpcodeStr().str() + *Right + ")";
    return std::nullopt;
  }
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Inner); Unary && Unary->isArithmeticOp()) {
    const Spelling Text = Spell(Unary->getSubExpr());
    return Text ? std::optional(UnaryOperator::getOpcodeStr(Unary->getOpcode()).str() + *Text) : std::nullopt;
  }
  return Operand(Inner, Spell);
}

Spelling spellExtent(const Expr &Shape, StringRef Axis) {
  if (const auto *Reference = dyn_cast<DeclRefExpr>(&bare(Shape)); Reference && !isUsers(*Reference->getDecl()))
    if (const std::string Name = Reference->getDecl()->getNameAsString(); Name == "blockDim" || Name == "gridDim")
      return Name + "_" + Axis.str();
  return std::nullopt;
}

} // namespace

const Expr &bare(const Expr &Value) {
  const Expr *Inner = Value.IgnoreParenCasts();
  if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(Inner))
    return bare(*Default->getExpr());
  if (const auto *Pseudo = dyn_cast<PseudoObjectExpr>(Inner))
    return bare(*Pseudo->getSyntacticForm());
  if (const auto *Opaque = dyn_cast<OpaqueValueExpr>(Inner); Opaque && Opaque->getSourceExpr())
    return bare(*Opaque->getSourceExpr());
  return *Inner;
}

const Expr *updatedBy(const Stmt &Statement) {
  if (const auto *Compound = dyn_cast<CompoundAssignOperator>(&Statement))
    return Compound->getLHS();
  const auto *Unary = dyn_cast<UnaryOperator>(&Statement);
  return Unary && (Unary->isIncrementDecrementOp() || Unary->getOpcode() == UO_AddrOf) ? Unary->getSubExpr() : nullptr;
}

const Expr *assignedBy(const Stmt &Statement) {
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Statement); Binary && Binary->getOpcode() == BO_Assign)
    return Binary->getLHS();
  if (const auto *Call = dyn_cast<CXXOperatorCallExpr>(&Statement); Call && Call->getOperator() == OO_Equal)
    return Call->getArg(0);
  return nullptr;
}

const DeclRefExpr *rootOf(const Expr &Target) {
  const Expr *Inner = Target.IgnoreParenCasts();
  if (const auto *Subscript = dyn_cast<ArraySubscriptExpr>(Inner))
    return rootOf(*Subscript->getBase());
  if (const auto *Member = dyn_cast<MemberExpr>(Inner))
    return rootOf(*Member->getBase());
  if (const auto *Unary = dyn_cast<UnaryOperator>(Inner))
    return rootOf(*Unary->getSubExpr());
  if (const auto *Binary = dyn_cast<BinaryOperator>(Inner); Binary && Binary->isAdditiveOp())
    return rootOf(Binary->getLHS()->getType()->isPointerType() ? *Binary->getLHS() : *Binary->getRHS());
  return dyn_cast<DeclRefExpr>(Inner);
}

Spelling spellInteger(const ASTContext &Context, const Expr *Value, OperandSpeller Operand) {
  return spell(Context, Value, Operand, 0);
}

Spelling spellAssumption(const ASTContext &Context, const Expr &Value) {
  return spellInteger(Context, &Value, [](const Expr &Operand, auto Spell) -> Spelling {
    if (const auto *Member = dyn_cast<MemberExpr>(&Operand))
      return spellExtent(*Member->getBase(), Member->getMemberDecl()->getNameAsString());
    if (const auto *Property = dyn_cast<MSPropertyRefExpr>(&Operand))
      return spellExtent(*Property->getBaseExpr(), Property->getPropertyDecl()->getName());
    const VarDecl *Variable = unchangedVariable(Operand);
    const auto *Parameter = dyn_cast_or_null<ParmVarDecl>(Variable);
    if (!Parameter)
      return Spell(Variable ? Variable->getInit() : nullptr);
    if (cast<Decl>(Parameter->getDeclContext())->hasAttr<CUDAGlobalAttr>())
      return "argument_" + std::to_string(Parameter->getFunctionScopeIndex());
    return std::nullopt;
  });
}

} // namespace memlift::checking
