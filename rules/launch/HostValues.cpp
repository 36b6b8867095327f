#include "rules/launch/HostValues.h"

#include "rules/model/Launches.h"
#include "rules/model/Names.h"

namespace memlift {
namespace {

bool anyPart(const Stmt &Code, llvm::function_ref<bool(const Stmt &)> Test) {
  return llvm::any_of(Code.children(), [&](const Stmt *Part) { return Part && Test(*Part); });
}

bool contains(const Stmt &Code, llvm::function_ref<bool(const Stmt &)> Test) {
  return Test(Code) || anyPart(Code, [&](const Stmt &Part) { return contains(Part, Test); });
}

/// A variable, or a member of one.
bool isNamed(const Expr &Place) {
  const auto *Member = dyn_cast<MemberExpr>(Place.IgnoreParens());
  return Member ? !Member->isArrow() && isNamed(*Member->getBase()) : isa<DeclRefExpr>(Place.IgnoreParens());
}

/// What it assigns to or steps. Null for anything else.
const Expr *targetOf(const Stmt &Code) {
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Code))
    return Binary->isAssignmentOp() ? Binary->getLHS() : nullptr;
  const auto *Unary = dyn_cast<UnaryOperator>(&Code);
  return Unary && Unary->isIncrementDecrementOp() ? Unary->getSubExpr() : nullptr;
}

/// Whether it does more with the variable than read it and assign to it by name, so that a call could change it.
bool handsOn(const Stmt &Code, const NamedDecl &Variable) {
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Code))
    return Name->getDecl() == &Variable;
  const auto *Cast = dyn_cast<ImplicitCastExpr>(&Code);
  const bool Reads = Cast && isNamed(*Cast->getSubExpr()) &&
                     (Cast->getCastKind() == CK_LValueToRValue ||
                      (Cast->getCastKind() == CK_NoOp && Cast->getType().isConstQualified()));
  const Expr *Target = targetOf(Code);
  return !Reads && !isa<UnaryExprOrTypeTraitExpr>(Code) && anyPart(Code, [&](const Stmt &Part) {
    return !(&Part == Target && isNamed(*Target)) && handsOn(Part, Variable);
  });
}

/// Whether it reads memory that a call in Owner could change.
bool callMayChange(const Stmt &Code, const FunctionDecl &Owner) {
  if (const auto *Value = dyn_cast<Expr>(&Code); Value && Value->isPRValue() && Value->getType()->isArithmeticType() &&
                                                 Value->isEvaluatable(Owner.getASTContext()))
    return false;
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Code)) {
    const auto *Variable = dyn_cast<VarDecl>(Name->getDecl());
    return !Variable ||
           (!Variable->getType().isConstQualified() &&
            (!Variable->hasLocalStorage() || Variable->getType()->isReferenceType() ||
             Name->refersToEnclosingVariableOrCapture() || !Owner.hasBody() || handsOn(*Owner.getBody(), *Variable)));
  }
  return (isa<Expr>(Code) && cast<Expr>(Code).getType()->isPointerType()) ||
         anyPart(Code, [&](const Stmt &Part) { return callMayChange(Part, Owner); });
}

} // namespace

bool bytesRepeat(const CallExpr &Launch, const FunctionDecl &Owner) {
  const std::optional<LaunchCall> Parts = asLaunch(Launch);
  if (!Parts || Parts->SharedBytes.Value->HasSideEffects(Owner.getASTContext()))
    return false;
  SmallVector<const Expr *> Others(Launch.arguments());
  if (const auto *Chevrons = dyn_cast<CUDAKernelCallExpr>(&Launch))
    llvm::append_range(Others, Chevrons->getConfig()->arguments());
  const bool IsExposed = callMayChange(*Parts->SharedBytes.Value, Owner);
  return llvm::none_of(Others, [&](const Expr *Other) {
    return contains(*Other, [&](const Stmt &Part) {
      const auto *Made = dyn_cast<CXXConstructExpr>(&Part);
      const bool Calls = isa<CallExpr>(Part) || (Made && !Made->getConstructor()->isTrivial() &&
                                                 Made->getConstructor()->getParent()->getName() != "dim3");
      return targetOf(Part) || (IsExposed && Calls);
    });
  });
}

bool changesPointee(const CallExpr &Launch, const Expr *Pointer) {
  return llvm::any_of(Launch.arguments(), [&](const Expr *Other) {
    return Other != Pointer &&
           contains(*Other, [](const Stmt &Part) { return isa<CallExpr>(Part) || targetOf(Part); }) &&
           llvm::any_of(mentionsIn(Pointer), [&](const Mention &Own) {
             return isa<VarDecl>(Own.Decl) &&
                    llvm::any_of(mentionsIn(Other), [&](const Mention &Each) { return Each.Decl == Own.Decl; });
           });
  });
}

} // namespace memlift
