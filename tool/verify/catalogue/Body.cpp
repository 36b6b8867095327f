// Reads a kernel's body, and what it calls, for hints. A hint steers which launches are tried; it proves nothing.
#include "tool/verify/catalogue/Reader.h"

#include "clang/AST/Attr.h"

using namespace clang;

namespace memlift::checking {
namespace {

constexpr int64_t LargestHint = 16384;

const FunctionDecl *userCallee(const Stmt &Statement) {
  const auto *Call = dyn_cast<CallExpr>(&Statement);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  Callee = Callee ? Callee->getDefinition() : nullptr;
  return Callee && Callee->getBody() && isUsers(*Callee) ? Callee : nullptr;
}

std::string calleeName(const Stmt &Statement) {
  const auto *Call = dyn_cast<CallExpr>(&Statement);
  return Call && Call->getDirectCallee() ? Call->getDirectCallee()->getNameAsString() : "";
}

const Expr *loopCondition(const Stmt &Statement) {
  if (const auto *Loop = dyn_cast<ForStmt>(&Statement))
    return Loop->getCond();
  if (const auto *Loop = dyn_cast<WhileStmt>(&Statement))
    return Loop->getCond();
  return nullptr;
}

class BodyReader {
public:
  BodyReader(const FunctionDecl &Definition, Layouts &Types, Kernel &Into)
      : Context(Definition.getASTContext()), Definition(Definition), Types(Types), Into(Into) {}

  void read() {
    walk(Definition.getBody(), /*InComparison=*/false);
    for (const auto &[Declaration, Described] : llvm::zip(Definition.parameters(), Into.Parameters))
      Described.CountsWholeTiles = Bounds.contains(Declaration) && !OtherwiseUsed.contains(Declaration);
  }

private:
  bool holdsBarrier(const Stmt *Statement) {
    if (!Statement)
      return false;
    if (const auto *Assembly = dyn_cast<AsmStmt>(Statement))
      return StringRef(Assembly->generateAsmString(Context)).contains("bar");
    const std::string Name = calleeName(*Statement);
    if (StringRef(Name).starts_with("__sync") || Name == "sync" || Name == "arrive_and_wait")
      return true;
    if (const FunctionDecl *Callee = userCallee(*Statement)) {
      if (CalleeBarriers.try_emplace(Callee, false).second) {
        const bool Found = holdsBarrier(Callee->getBody());
        CalleeBarriers[Callee] = Found;
      }
      if (CalleeBarriers[Callee])
        return true;
    }
    return llvm::any_of(Statement->children(), [&](const Stmt *Child) { return holdsBarrier(Child); });
  }

  bool pointsIntoTile(const Expr &Address) const {
    const DeclRefExpr *Root = rootOf(Address);
    return Root && (Root->getDecl()->hasAttr<CUDASharedAttr>() || TilePointers.contains(Root->getDecl()));
  }

  void bind(const ValueDecl &Variable, const Expr *Value) {
    if (Value && Variable.getType()->isPointerOrReferenceType() && pointsIntoTile(*Value))
      TilePointers.insert(&Variable);
  }

  Parameter *parameterFor(const ValueDecl *Declaration) {
    const auto *Found = llvm::find(Definition.parameters(), Declaration);
    return Found == Definition.param_end() ? nullptr : &Into.Parameters[Found - Definition.param_begin()];
  }

  void walk(const Stmt *Statement, bool InComparison) {
    if (!Statement || isa<UnaryExprOrTypeTraitExpr>(Statement))
      return;
    if (isa<ForStmt, WhileStmt>(Statement) && holdsBarrier(Statement))
      noteBound(loopCondition(*Statement));
    if (const auto *Declarations = dyn_cast<DeclStmt>(Statement))
      for (const Decl *Each : Declarations->decls())
        if (const auto *Variable = dyn_cast<VarDecl>(Each))
          bind(*Variable, Variable->getInit());
    if (const auto *Reference = dyn_cast<DeclRefExpr>(Statement))
      noteReference(*Reference);
    if (const auto *Binary = dyn_cast<BinaryOperator>(Statement)) {
      InComparison |= Binary->isComparisonOp();
      if (Binary->getOpcode() == BO_Mul && !InComparison)
        noteStride(*Binary);
    }
    if (isa<IntegerLiteral, DeclRefExpr, BinaryOperator>(Statement))
      if (const auto Value = constantOf(Context, *cast<Expr>(Statement)); Value > 1 && Value <= LargestHint)
        Into.Constants.insert(*Value);
    if (const auto *Call = dyn_cast<CallExpr>(Statement))
      followCall(*Call, InComparison);
    if (const Expr *Target = assignedBy(*Statement))
      Ignored.insert(rootOf(*Target));
    for (const Stmt *Child : Statement->children())
      walk(Child, InComparison);
  }

  void followCall(const CallExpr &Call, bool InComparison) {
    const std::string Name = calleeName(Call);
    if ((Name == "__builtin_assume" || Name == "__assume") && Call.getNumArgs() == 1) {
      if (const auto Condition = spellAssumption(Context, *Call.getArg(0)))
        Into.Assumptions.push_back(*Condition);
      else
        Into.HasOpaqueAssumption = true;
    } else if (Name == "__builtin_assume_aligned") {
      const auto *Reference = dyn_cast<DeclRefExpr>(Call.getArg(0)->IgnoreParenCasts());
      if (Parameter *Aligned = Reference && Call.getNumArgs() == 2 ? parameterFor(Reference->getDecl()) : nullptr)
        Aligned->AssumedAlignment = constantOf(Context, *Call.getArg(1)).value_or(256);
      else if (!pointsIntoTile(*Call.getArg(0)))
        Into.HasOpaqueAssumption = true;
    }
    const FunctionDecl *Callee = userCallee(Call);
    if (!Callee || llvm::is_contained(Callers, Callee) || ++Visits[Callee] > MaxVisits)
      return;
    const unsigned Object = isa<CXXOperatorCallExpr>(Call) && isa<CXXMethodDecl>(Callee) ? 1 : 0;
    for (const auto &[Formal, Actual] : llvm::zip(Callee->parameters(), llvm::drop_begin(Call.arguments(), Object)))
      bind(*Formal, Actual);
    Callers.push_back(Callee);
    walk(Callee->getBody(), InComparison);
    Callers.pop_back();
  }

  void noteBound(const Expr *Condition) {
    const auto *Comparison = dyn_cast_or_null<BinaryOperator>(Condition ? Condition->IgnoreParenCasts() : nullptr);
    if (!Comparison || Comparison->getOpcode() != BO_LT)
      return;
    if (const auto *Bound = dyn_cast<DeclRefExpr>(Comparison->getRHS()->IgnoreParenCasts())) {
      Bounds.insert(Bound->getDecl());
      Ignored.insert(Bound);
    }
  }

  /// A product with a constant may be a size that a guard uses later; one with a variable is a stride.
  void noteStride(const BinaryOperator &Product) {
    if (constantOf(Context, *Product.getLHS()) || constantOf(Context, *Product.getRHS()))
      return;
    for (const Expr *Factor : {Product.getLHS(), Product.getRHS()})
      if (const auto *Stride = dyn_cast<DeclRefExpr>(Factor->IgnoreParenCasts()))
        Ignored.insert(Stride);
  }

  void noteReference(const DeclRefExpr &Reference) {
    const auto *Variable = dyn_cast<VarDecl>(Reference.getDecl());
    if (!Variable || Variable->isInvalidDecl())
      return;
    if (!Ignored.contains(&Reference))
      OtherwiseUsed.insert(Variable);
    if (Variable->hasAttr<CUDASharedAttr>())
      noteTile(*Variable);
    else if (Variable->hasAttr<CUDAConstantAttr>() || Variable->hasAttr<CUDADeviceAttr>())
      noteVariable(*Variable);
  }

  void noteTile(const VarDecl &Variable) {
    if (!KnownTiles.insert(&Variable).second)
      return;
    const DataType *Type = Types.of(Variable.getType());
    Tile &Made = Into.Tiles.emplace_back();
    Made.Bytes = Variable.hasExternalStorage() ? 0 : Type->Size;
    for (; Type->What == DataType::Kind::Array; Type = Type->Element)
      Made.Extents.push_back(Type->Count);
  }

  void noteVariable(const VarDecl &Variable) {
    const Expr *Initialiser = Variable.getAnyInitializer();
    const auto *Construction = dyn_cast_or_null<CXXConstructExpr>(Initialiser);
    if (!isUsers(Variable) || !Variable.isFileVarDecl() ||
        (Initialiser && (!Construction || Construction->getNumArgs())))
      return;
    const std::string Name = plainName(Variable);
    const DataType *Type = Types.of(Variable.getType());
    if (Type->What != DataType::Kind::Opaque &&
        llvm::none_of(Into.Variables, [&](const DeviceVariable &Each) { return Each.Name == Name; }))
      Into.Variables.push_back({Name, Type, Variable.hasAttr<CUDAConstantAttr>()});
  }

  /// A helper is read once for each call, up to this many, which keeps deep call trees linear.
  static constexpr unsigned MaxVisits = 8;

  const ASTContext &Context;
  const FunctionDecl &Definition;
  Layouts &Types;
  Kernel &Into;
  std::vector<const FunctionDecl *> Callers;
  llvm::DenseMap<const FunctionDecl *, unsigned> Visits;
  llvm::DenseMap<const FunctionDecl *, bool> CalleeBarriers;
  llvm::DenseSet<const ValueDecl *> KnownTiles, TilePointers;
  /// References that are the target of an assignment, the bound of a tile loop, or a stride.
  llvm::DenseSet<const DeclRefExpr *> Ignored;
  llvm::DenseSet<const ValueDecl *> Bounds, OtherwiseUsed;
};

} // namespace

void readBody(const FunctionDecl &Definition, Layouts &Types, Kernel &Into) {
  BodyReader(Definition, Types, Into).read();
}

} // namespace memlift::checking
