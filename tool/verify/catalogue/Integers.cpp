// Reads integer expressions through local variables: the constants of a launch site, and a kernel's assumptions.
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
  if (const auto *Compound = dyn_cast<CompoundAssignOperator>(Statement))
    Target = Compound->getLHS();
  if (const auto *Unary = dyn_cast<UnaryOperator>(Statement);
      Unary && (Unary->isIncrementDecrementOp() || Unary->getOpcode() == UO_AddrOf))
    Target = Unary->getSubExpr();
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

const Expr *initialiserOf(const Expr &Value) {
  const VarDecl *Variable = unchangedVariable(Value);
  return Variable && !isa<ParmVarDecl>(Variable) ? Variable->getInit() : nullptr;
}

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

/// The expression that gives one extent of a dim3.
const Expr *extentOf(const Expr &Shape, unsigned Axis, unsigned Depth = 0) {
  const Expr &Inner = bare(Shape);
  const auto *Construction = dyn_cast<CXXConstructExpr>(&Inner);
  if (Construction && Construction->getNumArgs() == 3)
    return Construction->getArg(Axis);
  const Expr *Source = Construction && Construction->getNumArgs() == 1 ? Construction->getArg(0) : initialiserOf(Inner);
  return Source && Depth < MaxDepth ? extentOf(*Source, Axis, Depth + 1) : nullptr;
}

std::optional<std::string> spell(const ASTContext &Context, const Expr *Value, unsigned Depth);

std::optional<std::string> spellExtent(const ASTContext &Context, const Expr &Shape, StringRef Axis, unsigned Depth) {
  if (!llvm::is_contained({"x", "y", "z"}, Axis))
    return std::nullopt;
  if (const auto *Reference = dyn_cast<DeclRefExpr>(&bare(Shape)); Reference && !isUsers(*Reference->getDecl()))
    if (const std::string Name = Reference->getDecl()->getNameAsString(); Name == "blockDim" || Name == "gridDim")
      return Name + "_" + Axis.str();
  return spell(Context, extentOf(Shape, Axis[0] - 'x'), Depth);
}

std::optional<std::string> spell(const ASTContext &Context, const Expr *Value, unsigned Depth) {
  if (!Value || ++Depth > MaxDepth)
    return std::nullopt;
  if (const auto Constant = constantOf(Context, *Value))
    return "(" + std::to_string(*Constant) + ")";
  const Expr &Inner = bare(*Value);
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Inner); Binary && !Binary->getType()->isPointerType()) {
    const auto Left = spell(Context, Binary->getLHS(), Depth), Right = spell(Context, Binary->getRHS(), Depth);
    if (Left && Right && !Binary->isAssignmentOp())
      return "(" + *Left + Binary->getOpcodeStr().str() + *Right + ")";
    return std::nullopt;
  }
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Inner); Unary && Unary->isArithmeticOp()) {
    const auto Operand = spell(Context, Unary->getSubExpr(), Depth);
    return Operand ? std::optional(UnaryOperator::getOpcodeStr(Unary->getOpcode()).str() + *Operand) : std::nullopt;
  }
  if (const auto *Member = dyn_cast<MemberExpr>(&Inner))
    return spellExtent(Context, *Member->getBase(), Member->getMemberDecl()->getNameAsString(), Depth);
  if (const auto *Property = dyn_cast<MSPropertyRefExpr>(&Inner))
    return spellExtent(Context, *Property->getBaseExpr(), Property->getPropertyDecl()->getName(), Depth);
  if (const auto *Parameter = dyn_cast_or_null<ParmVarDecl>(unchangedVariable(Inner))) {
    if (cast<Decl>(Parameter->getDeclContext())->hasAttr<CUDAGlobalAttr>())
      return "argument_" + std::to_string(Parameter->getFunctionScopeIndex());
    return std::nullopt;
  }
  return spell(Context, initialiserOf(Inner), Depth);
}

std::optional<int64_t> valueOf(const ASTContext &Context, const Expr *Value) {
  const auto Text = spell(Context, Value, 0);
  return Text ? evaluateInteger(*Text, {}) : std::nullopt;
}

} // namespace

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

std::optional<std::string> spellInteger(const ASTContext &Context, const Expr &Value) {
  return spell(Context, &Value, 0);
}

LaunchSite readLaunchSite(const ASTContext &Context, const CUDAKernelCallExpr &Call) {
  LaunchSite Site;
  for (const Expr *Argument : Call.arguments())
    Site.Arguments.push_back(valueOf(Context, Argument));
  const CallExpr *Configuration = Call.getConfig();
  if (!Configuration || Configuration->getNumArgs() < 3)
    return Site;
  Site.SharedBytes = valueOf(Context, Configuration->getArg(2));
  const auto Extent = [&](unsigned Axis) {
    return unsigned(
        std::clamp<int64_t>(valueOf(Context, extentOf(*Configuration->getArg(1), Axis)).value_or(0), 0, 2048));
  };
  if (const Dim3 Block{Extent(0), Extent(1), Extent(2)}; Block.volume() >= 1 && Block.volume() <= 1024)
    Site.Block = Block;
  return Site;
}

} // namespace memlift::checking
