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

/// The pointer that the expression reads or writes through.
const Expr *dereferenced(const Stmt &Statement) {
  if (const auto *Subscript = dyn_cast<ArraySubscriptExpr>(&Statement))
    return Subscript->getBase();
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Statement); Unary && Unary->getOpcode() == UO_Deref)
    return Unary->getSubExpr();
  if (const auto *Member = dyn_cast<MemberExpr>(&Statement); Member && Member->isArrow())
    return Member->getBase();
  if (StringRef(calleeName(Statement)).starts_with("__ld") && cast<CallExpr>(Statement).getNumArgs() == 1)
    return cast<CallExpr>(Statement).getArg(0);
  return nullptr;
}

class BodyReader {
public:
  BodyReader(const FunctionDecl &Definition, Layouts &Types, Kernel &Into)
      : Context(Definition.getASTContext()), Definition(Definition), Types(Types), Into(Into) {}

  void read() {
    for (const ParmVarDecl *Each : Definition.parameters())
      Origins[Each] = Each;
    walk(Definition.getBody(), {});
    for (const auto &[Declaration, Described] : llvm::zip(Definition.parameters(), Into.Parameters)) {
      Described.CountsWholeTiles = Bounds.contains(Declaration) && !OtherwiseUsed.contains(Declaration);
      Described.ReadOutsideTileLoop &= HasTileLoop;
    }
  }

private:
  struct Surroundings {
    bool InTileLoop = false;
    bool FeedsTile = false;   ///< Within an assignment to shared memory.
    bool AddressOnly = false; ///< The expression is written to, or has its address taken, but is not read.
    bool InComparison = false;
  };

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

  /// The kernel parameter or tile that a pointer was derived from.
  const ValueDecl *originOf(const Expr &Address) const {
    const DeclRefExpr *Root = rootOf(Address);
    if (!Root)
      return nullptr;
    return Root->getDecl()->hasAttr<CUDASharedAttr>() ? Root->getDecl() : Origins.lookup(Root->getDecl());
  }

  void bind(const ValueDecl &Variable, const Expr *Value) {
    if (Value && Variable.getType()->isPointerOrReferenceType())
      if (const ValueDecl *Origin = originOf(*Value))
        Origins[&Variable] = Origin;
  }

  Parameter *parameterFor(const ValueDecl *Declaration) {
    const auto *Found = llvm::find(Definition.parameters(), Declaration);
    return Found == Definition.param_end() ? nullptr : &Into.Parameters[Found - Definition.param_begin()];
  }

  void walk(const Stmt *Statement, Surroundings Around) {
    if (!Statement || isa<UnaryExprOrTypeTraitExpr>(Statement))
      return;
    const bool AddressOnly = std::exchange(Around.AddressOnly, false);
    if (isa<ForStmt, WhileStmt, DoStmt>(Statement) && holdsBarrier(Statement)) {
      HasTileLoop = Around.InTileLoop = true;
      noteBound(loopCondition(*Statement));
    }
    if (const auto *Declarations = dyn_cast<DeclStmt>(Statement))
      for (const Decl *Each : Declarations->decls())
        if (const auto *Variable = dyn_cast<VarDecl>(Each))
          bind(*Variable, Variable->getInit());
    if (const auto *Reference = dyn_cast<DeclRefExpr>(Statement))
      noteReference(*Reference);
    if (const auto *Binary = dyn_cast<BinaryOperator>(Statement)) {
      Around.InComparison |= Binary->isComparisonOp();
      if (Binary->getOpcode() == BO_Mul && !Around.InComparison)
        noteStride(*Binary);
    }
    if (isa<IntegerLiteral, DeclRefExpr, BinaryOperator>(Statement))
      if (const auto Value = constantOf(Context, *cast<Expr>(Statement)); Value > 1 && Value <= LargestHint)
        Into.Constants.insert(*Value);
    if (const Expr *Address = dereferenced(*Statement); Address && !AddressOnly)
      if (Parameter *Read = parameterFor(originOf(*Address)))
        (Around.InTileLoop || Around.FeedsTile ? Read->ReadInTileLoop : Read->ReadOutsideTileLoop) = true;
    if (const auto *Call = dyn_cast<CallExpr>(Statement))
      followCall(*Call, Around);

    const Expr *Unread = assignedBy(*Statement);
    if (Unread) {
      Ignored.insert(rootOf(*Unread));
      const ValueDecl *Origin = originOf(*Unread);
      Around.FeedsTile |= Origin && Origin->hasAttr<CUDASharedAttr>();
    } else if (const auto *Unary = dyn_cast<UnaryOperator>(Statement); Unary && Unary->getOpcode() == UO_AddrOf) {
      Unread = Unary->getSubExpr();
    }
    const auto *Member = dyn_cast<MemberExpr>(Statement);
    const bool PassesThrough = AddressOnly && (isa<ParenExpr, CastExpr>(Statement) || (Member && !Member->isArrow()));
    for (const Stmt *Child : Statement->children()) {
      Around.AddressOnly = Child == Unread || PassesThrough;
      walk(Child, Around);
    }
  }

  void followCall(const CallExpr &Call, Surroundings Around) {
    const std::string Name = calleeName(Call);
    if ((Name == "__builtin_assume" || Name == "__assume") && Call.getNumArgs() == 1) {
      if (const auto Condition = spellAssumption(Context, *Call.getArg(0)))
        Into.Assumptions.push_back(*Condition);
      else
        Into.HasOpaqueAssumption = true;
    } else if (Name == "__builtin_assume_aligned") {
      const auto *Reference = dyn_cast<DeclRefExpr>(Call.getArg(0)->IgnoreParenCasts());
      const ValueDecl *Origin = originOf(*Call.getArg(0));
      if (Parameter *Aligned = Reference && Call.getNumArgs() == 2 ? parameterFor(Reference->getDecl()) : nullptr)
        Aligned->AssumedAlignment = constantOf(Context, *Call.getArg(1)).value_or(256);
      else if (!Origin || !Origin->hasAttr<CUDASharedAttr>())
        Into.HasOpaqueAssumption = true;
    }
    const FunctionDecl *Callee = userCallee(Call);
    if (!Callee || llvm::is_contained(Callers, Callee) || ++Visits[Callee] > MaxVisits)
      return;
    const unsigned Object = isa<CXXOperatorCallExpr>(Call) && isa<CXXMethodDecl>(Callee) ? 1 : 0;
    for (const auto &[Formal, Actual] : llvm::zip(Callee->parameters(), llvm::drop_begin(Call.arguments(), Object)))
      bind(*Formal, Actual);
    Callers.push_back(Callee);
    walk(Callee->getBody(), Around);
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
    const bool Used = !Ignored.contains(&Reference);
    if (Used)
      OtherwiseUsed.insert(Variable);
    if (Variable->hasAttr<CUDASharedAttr>())
      tileFor(*Variable).Read |= Used;
    else if (Variable->hasAttr<CUDAConstantAttr>() || Variable->hasAttr<CUDADeviceAttr>())
      noteVariable(*Variable);
  }

  Tile &tileFor(const VarDecl &Variable) {
    const auto [Entry, IsNew] = TileIndices.try_emplace(&Variable, Into.Tiles.size());
    if (IsNew) {
      Tile &Made = Into.Tiles.emplace_back();
      Made.Name = Variable.getNameAsString();
      Made.Where = locate(Context.getSourceManager(), Variable.getLocation());
      for (const DataType *Row = Types.of(Variable.getType()); Row->What == DataType::Kind::Array; Row = Row->Element)
        Made.Extents.push_back(Row->Count);
    }
    return Into.Tiles[Entry->second];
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
  bool HasTileLoop = false;
  std::vector<const FunctionDecl *> Callers;
  llvm::DenseMap<const FunctionDecl *, unsigned> Visits;
  llvm::DenseMap<const FunctionDecl *, bool> CalleeBarriers;
  llvm::DenseMap<const ValueDecl *, const ValueDecl *> Origins;
  llvm::DenseMap<const VarDecl *, size_t> TileIndices;
  /// References that are the target of an assignment, the bound of a tile loop, or a stride.
  llvm::DenseSet<const DeclRefExpr *> Ignored;
  llvm::DenseSet<const ValueDecl *> Bounds, OtherwiseUsed;
};

} // namespace

void readBody(const FunctionDecl &Definition, Layouts &Types, Kernel &Into) {
  BodyReader(Definition, Types, Into).read();
}

} // namespace memlift::checking
