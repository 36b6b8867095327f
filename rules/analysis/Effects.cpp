#include "rules/analysis/Effects.h"

#include "rules/analysis/Definitions.h"

#include "llvm/Support/Regex.h"

namespace memlift {

bool isReachableUnseen(const Object &Memory) {
  return Memory.Escaped || Memory.Dynamic || (Memory.Decl && !Memory.Decl->getParentFunctionOrMethod());
}

bool synchronises(const Node &Step) {
  if (Step.isAccess())
    return (Step.Volatile || Step.Atomic) && Step.isMemoryAccess();
  return llvm::is_contained({Node::Barrier, Node::WarpSync, Node::Fence, Node::Async, Node::Opaque}, Step.What);
}

const Node *findNode(const KernelModel &Model, Span Part, llvm::function_ref<bool(const Node &)> Test) {
  const auto Nodes = Model.nodes(Part);
  const auto Found = llvm::find_if(Nodes, Test);
  return Found == Nodes.end() ? nullptr : &*Found;
}

bool isAssignedIn(const KernelModel &Model, Span Part, const Decl &Variable, const Node *Except) {
  return findNode(Model, Part, [&](const Node &Write) {
    return Write.What == Node::Write && &Write != Except &&
           llvm::any_of(Write.Targets, [&](const Object *Local) { return Local->Decl == &Variable; });
  });
}

StringRef calleeNameOf(const Stmt *Source) {
  const auto *Call = dyn_cast_or_null<CallExpr>(Source);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  return Callee && Callee->getIdentifier() ? Callee->getName() : "";
}

bool isCalledFrom(const Frame *Inner, const Frame &Outer) {
  while (Inner && Inner != &Outer)
    Inner = Inner->Caller;
  return Inner;
}

namespace {

/// Whether the write is to something that is born, and so dies, within Part.
bool writesOwnLocal(const KernelModel &Model, const Node &Write, Span Part) {
  return !Write.isMemoryAccess() && llvm::all_of(Write.Targets, [&](const Object *Local) {
    const Node &Birth = birthOf(Model, *Local);
    return Birth.Index >= Part.Begin && (!Local->Decl || Local->Owner != Model.nodes(Part).begin()->In);
  });
}

/// Whether the statement is that call alone, or returns its result to a caller that drops it.
bool isDiscarded(const Expr &Call, const Node &Step, const Frame &In) {
  // A member's initialiser is in no statement.
  if (!Step.statementIn(In))
    return false;
  const Node &Statement = *Step.statementIn(In);
  const auto *Return = dyn_cast<ReturnStmt>(Statement.Source);
  const auto *Whole = Return ? Return->getRetValue() : dyn_cast<Expr>(Statement.Source);
  if (!Whole || Whole->IgnoreImplicit()->IgnoreParenCasts() != &Call)
    return false;
  if (Return)
    return In.Caller && In.Call && isDiscarded(*In.Call, Statement, *In.Caller);
  // The last statement of `({ ... })` gives its value.
  for (const Node *Outer = Statement.Parent; Outer && Outer->In == &In; Outer = Outer->Parent)
    if (isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(Outer->Source))
      return false;
  return true;
}

} // namespace

bool isPure(const KernelModel &Model, Span Part) {
  return !findNode(Model, Part, [&](const Node &Step) {
    return synchronises(Step) || Step.What == Node::Output ||
           (Step.What == Node::Write && !writesOwnLocal(Model, Step, Part));
  });
}

bool isBarrierStatement(const KernelModel &Model, const Node &Statement) {
  const auto *Call = dyn_cast_or_null<Expr>(Statement.Source);
  if (!(Call && Call->getType()->isVoidType()) && !isa_and_nonnull<AsmStmt>(Statement.Source))
    return false;
  const Node *Barrier = findNode(Model, Statement.span(), [](const Node &Step) { return Step.What == Node::Barrier; });
  return Barrier && runsOnceIn(Model, *Barrier, Statement) && !findNode(Model, Statement.span(), [&](const Node &Step) {
           return &Step != Barrier && (synchronises(Step) || Step.isMemoryAccess() || Step.What == Node::Output ||
                                       (Step.What == Node::Write && !writesOwnLocal(Model, Step, Statement.span())));
         });
}

std::pair<const CallExpr *, const Frame *> toolkitCallOf(const Node &Step) {
  const SourceManager &Sources = Step.In->Function->getASTContext().getSourceManager();
  const Stmt *Source = Step.Source;
  const Frame *In = Step.In;
  for (; In->Caller && Sources.isInSystemHeader(In->Function->getLocation()); In = In->Caller)
    Source = In->Call;
  const auto *Call = dyn_cast_or_null<CallExpr>(Source);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  return {Callee && Sources.isInSystemHeader(Callee->getLocation()) ? Call : nullptr, In};
}

bool isReduction(const Node &Access) {
  static const llvm::Regex Names("^atomic(Add|Sub|Min|Max|And|Or|Xor|Inc|Dec)(_block|_system)?$");
  const auto [Call, In] = toolkitCallOf(Access);
  return Call && Names.match(calleeNameOf(Call)) && isDiscarded(*Call, Access, *In);
}

StringRef describeEffect(const Node &Step) {
  switch (Step.What) {
  case Node::Barrier:
    return "a barrier";
  case Node::WarpSync:
    return "a warp-wide operation";
  case Node::Fence:
    return "a fence, or a barrier that is not the block's";
  case Node::Async:
    return "an asynchronous copy or wait";
  case Node::Output:
    return "output, a trap or a clock read";
  case Node::Read:
  case Node::Write:
    return Step.Atomic ? "an atomic operation" : "a volatile access";
  default:
    return "a call or assembly that memlift cannot see into";
  }
}

} // namespace memlift
