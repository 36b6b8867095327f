// A load in a function that returns it, or a fill in its place. The loader makes the whole call.
#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"
#include "rules/pipeline/Schedule.h"

namespace memlift {
namespace {

bool onlyMoves(const SourceText &Source, const Stmt *Code);

bool onlyMoves(const SourceText &Source, const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee(), *Definition = nullptr;
  if (!Callee || Callee->isTrivial())
    return Callee;
  if (Callee->hasBody(Definition) &&
      !Callee->getASTContext().getSourceManager().isInSystemHeader(Callee->getLocation()))
    return !Source.findDirective(Source.extent(Definition->getSourceRange())) &&
           onlyMoves(Source, Definition->getBody());
  const StringRef Name = calleeNameOf(&Call);
  return Call.getType()->isIntegerType() || Call.getType()->isVoidType() || !Call.getNumArgs() || Name == "__ldg" ||
         Name.starts_with("make_");
}

/// Whether it does no floating-point arithmetic, which nvcc might have fused with what uses the result, and has no
/// text that this build leaves out.
bool onlyMoves(const SourceText &Source, const Stmt *Code) {
  if (!Code)
    return true;
  if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(Code))
    return onlyMoves(Source, Default->getExpr());
  const auto *Operator = dyn_cast<BinaryOperator>(Code);
  const auto *Call = dyn_cast<CallExpr>(Code);
  const auto *Built = dyn_cast<CXXConstructExpr>(Code);
  const auto *If = dyn_cast<IfStmt>(Code);
  if (isa<AsmStmt, CXXBindTemporaryExpr, CXXDefaultInitExpr>(Code) || (If && If->isConstexpr()) ||
      (Operator && Operator->getType()->hasFloatingRepresentation() && Operator->getOpcode() != BO_Assign) ||
      (Built && !Built->getConstructor()->isTrivial()) || (Call && !onlyMoves(Source, *Call)))
    return false;
  return llvm::all_of(Code->children(), [&](const Stmt *Part) { return onlyMoves(Source, Part); });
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
  if (!onlyMoves(Source, Written) ||
      findNode(Model, Nodes, [&](const Node &Read) { return readsComputedValue(Model, Read, Nodes); }))
    return Because("may return a floating-point result, which could round differently if it were made early, or that "
                   "other builds read in another way");
  return LoadExpression{Written, Call.Callee->Caller, Nodes};
}

} // namespace memlift
