#include "rules/analysis/Launches.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;

namespace memlift {
namespace {

constexpr uint64_t MaxThreads = 1024;

/// The name of a kernel, under any casts and `&`.
const DeclRefExpr *kernelNamedBy(const Expr &Source) {
  const Expr *Bare = Source.IgnoreParenCasts();
  if (const auto *Address = dyn_cast<UnaryOperator>(Bare); Address && Address->getOpcode() == UO_AddrOf)
    return kernelNamedBy(*Address->getSubExpr());
  const auto *Name = dyn_cast<DeclRefExpr>(Bare);
  return Name && Name->getDecl()->hasAttr<CUDAGlobalAttr>() ? Name : nullptr;
}

/// A node is visited before its operands, so it can account for the names among them.
class UseFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit UseFinder(ASTContext &Context) : Context(Context) {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
  }

  bool TraverseDecl(const Decl *Declared) override {
    const auto *Function = dyn_cast_or_null<FunctionDecl>(Declared);
    return !Declared || Context.getSourceManager().isInSystemHeader(Declared->getLocation()) ||
           (Function && Function->isDependentContext()) || ConstDynamicRecursiveASTVisitor::TraverseDecl(Declared);
  }

  bool VisitImplicitCastExpr(const ImplicitCastExpr *Cast) override {
    if (Cast->getCastKind() == CK_LValueToRValue)
      onlyRead(*Cast->getSubExpr());
    return true;
  }

  bool VisitCXXConstructExpr(const CXXConstructExpr *Made) override {
    if (Made->getConstructor()->isCopyConstructor() && Made->getConstructor()->isTrivial())
      onlyRead(*Made->getArg(0));
    return true;
  }

  bool VisitCallExpr(const CallExpr *Call) override {
    if (const auto *Chevrons = dyn_cast<CUDAKernelCallExpr>(Call)) {
      if (const CallExpr *Given = Chevrons->getConfig(); Given && Given->getNumArgs() >= 3)
        launch(*Call->getCallee(), *Given->getArg(1), *Given->getArg(2), /*Cooperative=*/false);
      return true;
    }
    const FunctionDecl *Callee = Call->getDirectCallee();
    if (!Callee || !Callee->getIdentifier() || !Context.getSourceManager().isInSystemHeader(Callee->getLocation()))
      return true;
    const StringRef Name = Callee->getName();
    if ((Name == "cudaLaunchKernel" || Name == "cudaLaunchCooperativeKernel") && Call->getNumArgs() >= 5)
      launch(*Call->getArg(0), *Call->getArg(2), *Call->getArg(4), Name != "cudaLaunchKernel");
    else if (Name.starts_with("cudaFunc") || Name.starts_with("cudaOccupancy")) // These launch nothing.
      for (const Expr *Argument : Call->arguments())
        Accounted.insert(kernelNamedBy(*Argument));
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *Name) override {
    const ValueDecl *Named = Name->getDecl();
    if (Accounted.contains(Name))
      return true;
    if (isa<VarDecl>(Named))
      MayChange.insert(Named);
    else if (Named->hasAttr<CUDAGlobalAttr>())
      Escaped.insert(cast<FunctionDecl>(Named->getCanonicalDecl()));
    else if (Named->getIdentifier())
      Cooperates |= Named->getName().contains_insensitive("cooperative") && isToolkitsName(*Named);
    return true;
  }

  llvm::DenseMap<const FunctionDecl *, HostUses> uses() const {
    llvm::DenseMap<const FunctionDecl *, HostUses> All;
    for (const Launch &Each : Launches) {
      HostUses &Own = All[Each.Kernel];
      Own.Launches.push_back({threadsOf(*Each.Block), integerOf(*Each.Shared)});
      Own.Cooperative |= Each.Cooperative;
    }
    for (const FunctionDecl *Kernel : Escaped) {
      All[Kernel].Launches.emplace_back();
      All[Kernel].Cooperative |= Cooperates;
    }
    return All;
  }

private:
  struct Launch {
    const FunctionDecl *Kernel;
    const Expr *Block, *Shared;
    bool Cooperative;
  };

  static bool isToolkitsName(const NamedDecl &Named) {
    return Named.getName().starts_with_insensitive("cu") && Named.getName().contains_insensitive("launch");
  }

  void launch(const Expr &Kernel, const Expr &Block, const Expr &Shared, bool Cooperative) {
    if (const DeclRefExpr *Name = kernelNamedBy(Kernel); Name && Accounted.insert(Name).second)
      Launches.push_back({cast<FunctionDecl>(Name->getDecl()->getCanonicalDecl()), &Block, &Shared, Cooperative});
  }

  void onlyRead(const Expr &Place) {
    const Expr *Bare = Place.IgnoreParenImpCasts();
    if (const auto *Member = dyn_cast<MemberExpr>(Bare))
      onlyRead(*Member->getBase());
    else if (const auto *Name = dyn_cast<DeclRefExpr>(Bare); Name && isa<VarDecl>(Name->getDecl()))
      Accounted.insert(Name);
  }

  /// The initialiser of a variable that keeps its first value.
  const Expr *lastingValueOf(const Expr &Source) const {
    const auto *Name = dyn_cast<DeclRefExpr>(&Source);
    const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
    if (!Variable || isa<ParmVarDecl>(Variable) || Variable->getType()->isReferenceType())
      return nullptr;
    const bool Lasts =
        Variable->getType().isConstQualified() || (Variable->isLocalVarDecl() && !MayChange.contains(Variable));
    return Lasts ? Variable->getAnyInitializer() : nullptr;
  }

  /// A variable can be its own initialiser.
  static constexpr unsigned MaxDepth = 16;

  std::optional<uint64_t> integerOf(const Expr &Source, unsigned Depth = 0) const {
    if (Source.isValueDependent() || !Source.getType()->isIntegralOrEnumerationType() || Depth > MaxDepth)
      return std::nullopt;
    std::optional<uint64_t> Value;
    const Expr *Bare = Source.IgnoreParens();
    const auto *Binary = dyn_cast<BinaryOperator>(Bare);
    if (Expr::EvalResult Result; Source.EvaluateAsInt(Result, Context)) {
      Value = Result.Val.getInt().isNegative() ? std::nullopt : Result.Val.getInt().tryZExtValue();
    } else if (const auto *Cast = dyn_cast<CastExpr>(Bare)) {
      Value = integerOf(*Cast->getSubExpr(), Depth + 1);
    } else if (const Expr *Initial = lastingValueOf(*Bare)) {
      Value = integerOf(*Initial, Depth + 1);
    } else if (Binary && (Binary->getOpcode() == BO_Mul || Binary->getOpcode() == BO_Add)) {
      const auto Left = integerOf(*Binary->getLHS(), Depth + 1), Right = integerOf(*Binary->getRHS(), Depth + 1);
      if (Left && Right)
        Value = Binary->getOpcode() == BO_Mul ? llvm::SaturatingMultiply(*Left, *Right)
                                              : llvm::SaturatingAdd(*Left, *Right);
    }
    return Value && llvm::isUIntN(Context.getIntWidth(Source.getType()) - 1, *Value) ? Value : std::nullopt;
  }

  std::optional<unsigned> threadsOf(const Expr &Shape, unsigned Depth = 0) const {
    const Expr *Bare = Shape.IgnoreParenCasts();
    if (Depth > MaxDepth)
      return std::nullopt;
    if (const Expr *Initial = lastingValueOf(*Bare))
      return threadsOf(*Initial, Depth + 1);
    const auto *Made = dyn_cast<CXXConstructExpr>(Bare);
    if (!Made || Made->getConstructor()->getParent()->getName() != "dim3")
      return std::nullopt;
    if (Made->getNumArgs() == 1)
      return threadsOf(*Made->getArg(0), Depth + 1);
    uint64_t Threads = 1;
    for (const Expr *Side : Made->arguments())
      Threads = llvm::SaturatingMultiply(Threads, integerOf(*Side).value_or(0));
    return Threads && Threads <= MaxThreads ? std::optional<unsigned>(Threads) : std::nullopt;
  }

  ASTContext &Context;
  std::vector<Launch> Launches;
  llvm::DenseSet<const DeclRefExpr *> Accounted;
  llvm::DenseSet<const Decl *> MayChange;
  llvm::DenseSet<const FunctionDecl *> Escaped;
  bool Cooperates = false; ///< The unit names one of the toolkit's ways to launch cooperatively.
};

} // namespace

llvm::DenseMap<const FunctionDecl *, HostUses> readHostUses(ASTContext &Context) {
  UseFinder Finder(Context);
  Finder.TraverseAST(Context);
  return Finder.uses();
}

} // namespace memlift
