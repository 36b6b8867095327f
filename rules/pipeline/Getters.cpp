// A load in a function that returns it, or a fill in its place. The loader makes the whole call.
#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"
#include "rules/model/WrittenType.h"
#include "rules/pipeline/Schedule.h"

namespace memlift {
namespace {

using Functions = llvm::SmallPtrSet<const FunctionDecl *, 4>;

bool onlyMoves(const SourceText &Source, const Stmt *Code, Functions &Seen);

bool onlyMoves(const SourceText &Source, const CallExpr &Call, Functions &Seen) {
  const FunctionDecl *Callee = Call.getDirectCallee(), *Definition = nullptr;
  if (!Callee || Callee->isTrivial())
    return Callee;
  if (Callee->hasBody(Definition) &&
      !Callee->getASTContext().getSourceManager().isInSystemHeader(Callee->getLocation()))
    return !Seen.insert(Definition).second || (!Source.findDirective(Source.extent(Definition->getSourceRange())) &&
                                               onlyMoves(Source, Definition->getBody(), Seen));
  const StringRef Name = calleeNameOf(&Call);
  return Call.getType()->isIntegerType() || Call.getType()->isVoidType() || !Call.getNumArgs() || Name == "__ldg" ||
         Name.starts_with("make_");
}

/// Whether it does no floating-point arithmetic, which nvcc might have fused with what uses the result, and has no
/// text that this build leaves out.
bool onlyMoves(const SourceText &Source, const Stmt *Code, Functions &Seen) {
  if (!Code)
    return true;
  if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(Code))
    return onlyMoves(Source, Default->getExpr(), Seen);
  const auto *Operator = dyn_cast<BinaryOperator>(Code);
  const auto *Call = dyn_cast<CallExpr>(Code);
  const auto *Built = dyn_cast<CXXConstructExpr>(Code);
  const auto *If = dyn_cast<IfStmt>(Code);
  if (isa<AsmStmt, CXXBindTemporaryExpr, CXXDefaultInitExpr>(Code) || (If && If->isConstexpr()) ||
      (Operator && Operator->getType()->hasFloatingRepresentation() && Operator->getOpcode() != BO_Assign) ||
      (Built && !Built->getConstructor()->isTrivial()) || (Call && !onlyMoves(Source, *Call, Seen)))
    return false;
  return llvm::all_of(Code->children(), [&](const Stmt *Part) { return onlyMoves(Source, Part, Seen); });
}

/// Whether another definition of a macro could put such arithmetic into the statement.
bool takesValueFromMacro(const SourceManager &Sources, const Stmt *Code) {
  const auto *Value = dyn_cast_or_null<Expr>(Code);
  if (Value && Value->getExprLoc().isMacroID() && !Sources.isInSystemMacro(Value->getExprLoc()) &&
      (Value->getType()->hasFloatingRepresentation() || Value->getType()->isRecordType()))
    return true;
  return Code && llvm::any_of(Code->children(), [&](const Stmt *Part) { return takesValueFromMacro(Sources, Part); });
}

/// Whether it is an integer that another build or instantiation could make a floating-point number.
bool mayTurnFloating(const Expr &Value, const Frame &In, const Frame &Scope) {
  return Value.getType()->isIntegerType() && isChosen(writtenTypeOf(Value, In, Scope), In.Function->getASTContext());
}

/// Whether the node reads, from outside the call, a variable that may hold the result of such arithmetic.
bool readsComputedValue(const KernelModel &Model, const Node &Read, Span Call) {
  if (Read.What != Node::Read || !Read.Place || Read.Place->getType()->isIntegralOrEnumerationType() ||
      Read.Place->getType()->isPointerType())
    return false;
  return llvm::any_of(Read.Targets, [&](const Object *Local) {
    if (Local->Where != Space::Local || Call.contains(birthOf(Model, *Local).Index))
      return false;
    const bool IsArgument =
        isa_and_nonnull<ParmVarDecl>(Local->Decl) && !Local->Owner->Caller && Model.writesOf(*Local).size() == 1;
    return !IsArgument && !(Local->Decl && Local->Decl->getType()->isReferenceType());
  });
}

} // namespace

const Node *getterOf(const TileLoop &Loop, const Node &Load) {
  const Node *Outermost = nullptr;
  for (const Node *Outer = &Load; Outer != Loop.Whole; Outer = Outer->Parent)
    if (Outer->Callee && !Outer->Callee->Function->getReturnType()->isVoidType())
      Outermost = Outer;
  return Outermost;
}

OrReason<LoadExpression> matchGetter(const KernelModel &Model, const SourceText &Source, const Node &Call) {
  const auto Because = [&](StringRef Text) {
    return Reason{"its load is in a function that " + Text.str(), Call.location(), "it is called here"};
  };
  const auto *Written = dyn_cast<CallExpr>(Call.Source);
  if (!Written || !Written->isPRValue() || isa<CXXMethodDecl>(Call.Callee->Function) ||
      !isa<DeclRefExpr>(Written->getCallee()->IgnoreParenImpCasts()))
    return Because("is a method or a lambda, or returns a reference");
  // The arguments come before the call's node, and the read of its result after it.
  Span Nodes = {Call.Index, Call.End + 1};
  for (const Node *Child : Call.Children)
    if (Child->What == Node::Write && Child->Value && Child->ValueIn == Call.Callee->Caller)
      Nodes.Begin = std::min(Nodes.Begin, Child->Operand.Begin);
  if (!isPure(Model, Nodes) || findNode(Model, Nodes, [](const Node &Step) { return Step.Volatile; }))
    return Because("does more than return a value, or is called with side effects");
  const Frame &Caller = *Call.Callee->Caller;
  const auto HasMacro = [&](const FunctionDecl *Each) {
    return takesValueFromMacro(Model.context().getSourceManager(), Each->getBody());
  };
  const auto LoadsChosenInteger = [&](const Node &Read) {
    return Read.What == Node::Read && Read.isMemoryAccess() && Read.Place && !Read.In->IsSummary &&
           !Model.context().getSourceManager().isInSystemHeader(Read.In->Function->getLocation()) &&
           mayTurnFloating(*Read.Place, *Read.In, Caller);
  };
  Functions Seen;
  if (!onlyMoves(Source, Written, Seen) || llvm::any_of(Seen, HasMacro) ||
      takesValueFromMacro(Model.context().getSourceManager(), Written) || mayTurnFloating(*Written, Caller, Caller) ||
      findNode(Model, Call.span(), LoadsChosenInteger) ||
      findNode(Model, Nodes, [&](const Node &Read) { return readsComputedValue(Model, Read, Nodes); }))
    return Because("may return a floating-point result, which could round differently if it were made early, or that "
                   "other builds read in another way");
  return LoadExpression{Written, &Caller, Nodes};
}

} // namespace memlift
