#include "rules/model/Launches.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringMap.h"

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

/// The name of the toolkit's function that is called; empty for any other.
StringRef toolkitCallee(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  return Callee && Callee->getIdentifier() &&
                 Callee->getASTContext().getSourceManager().isInSystemHeader(Callee->getLocation())
             ? Callee->getName()
             : "";
}

bool preparesLaunch(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  return Callee && llvm::any_of(ArrayRef<StringRef>{"shared_bytes", "launch_arguments", "launch_config"},
                                [&](StringRef Name) { return isFromHeader(*Callee, Name); });
}

/// Under parentheses and casts. A template's argument is none.
const IntegerLiteral *literalIn(const Stmt &Value) {
  return isa<ParenExpr, CastExpr, FullExpr>(Value) ? literalIn(**Value.child_begin())
                                                   : dyn_cast<IntegerLiteral>(&Value);
}

/// A named zero may be more in another build.
bool isPlainZero(const Expr &Bytes) {
  const auto *Literal = literalIn(Bytes);
  return isa<CXXDefaultArgExpr, ImplicitValueInitExpr>(Bytes) ||
         (Literal && Literal->getValue().isZero() && !Literal->getLocation().isMacroID());
}

/// The same, where the zero may be in a macro that holds the whole launch, or in a macro's argument.
bool isZeroOfLaunch(const Expr &Bytes, SourceLocation InLaunch, const SourceManager &Sources) {
  const auto *Literal = literalIn(Bytes);
  if (!Literal || !Literal->getValue().isZero())
    return isPlainZero(Bytes);
  const SourceLocation Written = Sources.getTopMacroCallerLoc(Literal->getLocation());
  return Written.isFileID() || Sources.getFileID(Written) == Sources.getFileID(Sources.getTopMacroCallerLoc(InLaunch));
}

/// The kernels that the main file launches by a name that is not among Seen, each with whether it may pass them bytes.
llvm::StringMap<bool> leftOutLaunches(const ASTContext &Context, const llvm::DenseSet<SourceLocation> &Seen) {
  const SourceManager &Sources = Context.getSourceManager();
  const llvm::MemoryBufferRef Text = Sources.getBufferOrFake(Sources.getMainFileID());
  Lexer Raw(Sources.getMainFileID(), Text, Sources, Context.getLangOpts());
  std::vector<Token> Words;
  const bool Launches = Text.getBuffer().contains("<<<");
  for (Token Next; Launches && (Raw.LexFromRawLexer(Next), Next.isNot(tok::eof));)
    Words.push_back(Next);
  llvm::StringMap<bool> Found;
  for (size_t Open = 1; Open < Words.size(); ++Open) {
    if (Words[Open].isNot(tok::lesslessless))
      continue;
    size_t Name = Open - 1;
    for (int Depth = 0; Name && (Depth += Words[Name].is(tok::greater) + 2 * Words[Name].is(tok::greatergreater));
         --Name)
      Depth -= Words[Name].is(tok::less);
    if (Words[Name].isNot(tok::raw_identifier) || Seen.contains(Words[Name].getLocation()))
      continue;
    bool &PassesBytes = Found[Words[Name].getRawIdentifier()];
    int Depth = 0, Argument = 0;
    for (const Token &Each : llvm::drop_begin(Words, Open + 1)) {
      Depth += Each.isOneOf(tok::l_paren, tok::l_brace) - Each.isOneOf(tok::r_paren, tok::r_brace);
      if (Each.is(tok::greatergreatergreater))
        break;
      if (Each.is(tok::comma) && !Depth)
        ++Argument;
      else if (Argument == 2)
        PassesBytes |= Each.isNot(tok::numeric_constant) || StringRef(Each.getLiteralData(), Each.getLength()) != "0";
    }
  }
  return Found;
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

  bool VisitFunctionDecl(const FunctionDecl *Function) override {
    if (Function->hasAttr<CUDAGlobalAttr>() && Function->getIdentifier())
      Kernels.push_back(Function->getCanonicalDecl());
    return true;
  }

  bool VisitBinaryOperator(const BinaryOperator *Assignment) override {
    const auto *Member = dyn_cast<MemberExpr>(Assignment->getLHS()->IgnoreParens());
    if (Member && Assignment->isAssignmentOp())
      configure(*Member->getMemberDecl(), *Assignment->getRHS());
    return true;
  }

  bool VisitInitListExpr(const InitListExpr *List) override {
    if (const RecordDecl *Record = List->isSemanticForm() ? List->getType()->getAsRecordDecl() : nullptr)
      for (const auto [Field, Value] : llvm::zip(Record->fields(), List->inits()))
        if (Value)
          configure(*Field, *Value);
    return true;
  }

  bool VisitCallExpr(const CallExpr *Call) override {
    const StringRef Name = toolkitCallee(*Call);
    if (const std::optional<LaunchCall> Made = asLaunch(*Call))
      launch(*Made, Call->getRParenLoc());
    else if (Name.starts_with("cudaFunc") || Name.starts_with("cudaOccupancy") || preparesLaunch(*Call))
      for (const Expr *Argument : Call->arguments())
        Accounted.insert(kernelNamedBy(*Argument));
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *Name) override {
    const ValueDecl *Named = Name->getDecl();
    if (Named->hasAttr<CUDAGlobalAttr>())
      Seen.insert(Context.getSourceManager().getSpellingLoc(Name->getLocation()));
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
    // A kernel's address goes to one of the launches through pointers, or else to one that is not in sight.
    std::optional<bool> PointersPass;
    for (const Launch &Each : Launches) {
      const bool Passes =
          Each.Shared ? !isZeroOfLaunch(*Each.Shared, Each.End, Context.getSourceManager()) : ConfiguresBytes;
      if (!Each.Kernel) {
        PointersPass = PointersPass.value_or(false) || Passes;
        continue;
      }
      HostUses &Own = All[Each.Kernel];
      Own.Launches.push_back(
          Each.Block ? HostLaunch{threadsOf(*Each.Block, 3), threadsOf(*Each.Block, 1), integerOf(*Each.Shared)}
                     : HostLaunch());
      Own.Cooperative |= Each.Cooperative || (!Each.Block && Cooperates);
      Own.MayPassShared |= Passes;
    }
    for (const FunctionDecl *Kernel : Escaped) {
      All[Kernel].Launches.emplace_back();
      All[Kernel].Cooperative |= Cooperates;
      All[Kernel].MayPassShared |= PointersPass.value_or(true);
    }
    const llvm::StringMap<bool> LeftOut = leftOutLaunches(Context, Seen);
    for (const FunctionDecl *Kernel : Kernels)
      if (const auto Found = LeftOut.find(Kernel->getName()); Found != LeftOut.end()) {
        All[Kernel].Launches.emplace_back();
        All[Kernel].MayPassShared |= Found->second;
      }
    return All;
  }

private:
  struct Launch {
    const FunctionDecl *Kernel; ///< Null for a launch through a pointer.
    const Expr *Block, *Shared; ///< Null if they are in a cudaLaunchConfig_t.
    bool Cooperative;
    SourceLocation End;
  };

  static bool isToolkitsName(const NamedDecl &Named) {
    return Named.getName().starts_with_insensitive("cu") && Named.getName().contains_insensitive("launch");
  }

  void launch(const LaunchCall &Made, SourceLocation End) {
    const bool IsConfigured = !Made.Block.Members.empty();
    if (IsConfigured)
      readConfiguration(*Made.Block.Value);
    const DeclRefExpr *Name = kernelNamedBy(*Made.Kernel);
    if (!Name || Accounted.insert(Name).second)
      Launches.push_back({Name ? cast<FunctionDecl>(Name->getDecl()->getCanonicalDecl()) : nullptr,
                          IsConfigured ? nullptr : Made.Block.Value, IsConfigured ? nullptr : Made.SharedBytes.Value,
                          Made.Cooperative, End});
  }

  void readConfiguration(const Expr &Configuration) {
    // One that is made somewhere else may hold anything.
    const auto *Address = dyn_cast<UnaryOperator>(Configuration.IgnoreParenCasts());
    const auto *Own = Address ? dyn_cast<DeclRefExpr>(Address->getSubExpr()->IgnoreParens()) : nullptr;
    const auto *Variable = Own ? dyn_cast<VarDecl>(Own->getDecl()) : nullptr;
    ConfiguresBytes |= !Variable || !Variable->isLocalVarDecl() || Variable->getType()->isReferenceType() ||
                       isa_and_nonnull<CallExpr>(Variable->getInit());
  }

  void configure(const NamedDecl &Field, const Expr &Value) {
    ConfiguresBytes |= Field.getIdentifier() && Field.getName() == "dynamicSmemBytes" && !isPlainZero(Value);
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

  /// Along its first Sides.
  std::optional<unsigned> threadsOf(const Expr &Shape, unsigned Sides, unsigned Depth = 0) const {
    const Expr *Bare = Shape.IgnoreParenCasts();
    if (Depth > MaxDepth)
      return std::nullopt;
    if (const Expr *Initial = lastingValueOf(*Bare))
      return threadsOf(*Initial, Sides, Depth + 1);
    const auto *Made = dyn_cast<CXXConstructExpr>(Bare);
    if (!Made || Made->getConstructor()->getParent()->getName() != "dim3")
      return std::nullopt;
    if (Made->getNumArgs() == 1)
      return threadsOf(*Made->getArg(0), Sides, Depth + 1);
    uint64_t Threads = 1;
    for (const Expr *Side : ArrayRef(Made->getArgs(), Made->getNumArgs()).take_front(Sides))
      Threads = llvm::SaturatingMultiply(Threads, integerOf(*Side).value_or(0));
    return Threads && Threads <= MaxThreads ? std::optional<unsigned>(Threads) : std::nullopt;
  }

  ASTContext &Context;
  std::vector<Launch> Launches;
  llvm::DenseSet<const DeclRefExpr *> Accounted;
  llvm::DenseSet<const Decl *> MayChange;
  llvm::DenseSet<const FunctionDecl *> Escaped;
  std::vector<const FunctionDecl *> Kernels;
  llvm::DenseSet<SourceLocation> Seen; ///< Where a kernel is named.
  bool ConfiguresBytes = false;        ///< Some cudaLaunchConfig_t may have dynamic shared memory.
  bool Cooperates = false;             ///< The unit names one of the toolkit's ways to launch cooperatively.
};

} // namespace

std::optional<LaunchCall> asLaunch(const CallExpr &Call) {
  const auto *Chevrons = dyn_cast<CUDAKernelCallExpr>(&Call);
  if (const CallExpr *Given = Chevrons ? Chevrons->getConfig() : nullptr; Given && Given->getNumArgs() >= 3)
    return LaunchCall{Call.getCallee(),
                      {Given->getArg(0)},
                      {Given->getArg(1)},
                      {Given->getArg(2)},
                      {},
                      llvm::to_vector(Call.arguments())};
  const StringRef Name = toolkitCallee(Call);
  if (const bool Cooperative = Name == "cudaLaunchCooperativeKernel";
      (Cooperative || Name == "cudaLaunchKernel") && Call.getNumArgs() >= 5)
    return LaunchCall{Call.getArg(0), {Call.getArg(1)}, {Call.getArg(2)}, {Call.getArg(4)}, {}, {}, Cooperative, &Call};
  if (!Name.starts_with("cudaLaunchKernelEx") || Call.getNumArgs() < 2)
    return std::nullopt;
  const CallExpr *Grown = asHeaderCall(*Call.getArg(0), "launch_config");
  const Expr *Given = Grown ? Grown->getArg(1) : Call.getArg(0);
  LaunchCall Result{Call.getArg(1),
                    {Given, {"gridDim"}},
                    {Given, {"blockDim"}},
                    {Given, {"dynamicSmemBytes"}},
                    {Given, {"attrs", "val", "clusterDim"}}};
  Result.Call = &Call;
  if (Name == "cudaLaunchKernelEx")
    llvm::append_range(Result.Arguments, llvm::drop_begin(Call.arguments(), 2));
  return Result;
}

bool isFromHeader(const NamedDecl &Declared, StringRef Name) {
  const auto *Home = dyn_cast<NamespaceDecl>(Declared.getDeclContext());
  return Home && Home->getName() == "memlift" && Declared.getIdentifier() && Declared.getName() == Name;
}

const CallExpr *asHeaderCall(const Expr &Value, StringRef Name) {
  const auto *Call = dyn_cast<CallExpr>(Value.IgnoreUnlessSpelledInSource()->IgnoreParenCasts());
  return Call && Call->getDirectCallee() && isFromHeader(*Call->getDirectCallee(), Name) ? Call : nullptr;
}

llvm::DenseMap<const FunctionDecl *, HostUses> readHostUses(ASTContext &Context) {
  UseFinder Finder(Context);
  Finder.TraverseAST(Context);
  return Finder.uses();
}

} // namespace memlift
