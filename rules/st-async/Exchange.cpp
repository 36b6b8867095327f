#include "rules/st-async/Exchange.h"

namespace memlift {
namespace {

/// The pointer that an lvalue is reached through, before any index, cast or member.
const Expr *pointerOf(const Expr &Place) {
  const Expr *Bare = Place.IgnoreParenCasts();
  if (Bare->isGLValue() && Bare->getType()->isPointerType() && !Place.isGLValue())
    return Bare;
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(Bare))
    return pointerOf(*Element->getBase());
  if (const auto *Member = dyn_cast<MemberExpr>(Bare))
    return pointerOf(*Member->getBase());
  if (const auto *Unary = dyn_cast<UnaryOperator>(Bare);
      Unary && (Unary->getOpcode() == UO_Deref || Unary->getOpcode() == UO_AddrOf))
    return pointerOf(*Unary->getSubExpr());
  if (const auto *Sum = dyn_cast<BinaryOperator>(Bare); Sum && Sum->isAdditiveOp())
    return pointerOf(Sum->getLHS()->getType()->isPointerType() ? *Sum->getLHS() : *Sum->getRHS());
  return Bare;
}

OrReason<RemoteStore> matchStore(const KernelModel &Model, const Node &Store) {
  const auto Because = [&](const llvm::Twine &Text) {
    return Reason{Text.str(), Store.location(), "the store is here"};
  };
  if (!Store.Place || !Store.Value)
    return Because("it updates the other block's memory, and st.async only stores");
  if (Store.Volatile || !llvm::all_of(Store.Targets, [](const Object *Memory) { return Memory->Mirrors; }))
    return Because("it is volatile, or does not always go through map_shared_rank");
  const Node *Statement = Store.statementIn(*Model.root().Callee);
  const auto *Whole = dyn_cast<Expr>(Statement->Source);
  if (!Whole || Whole->IgnoreImplicit() != Store.Source)
    return Because("it is not a statement of the kernel's own body");
  if (Store.Align < 4 || Store.Place->refersToBitField() ||
      Store.Align != Model.context().getTypeAlignInChars(Store.Place->getType().getCanonicalType()).getQuantity())
    return Because("st.async moves aligned pieces of 4, 8 or 16 bytes; send several values through a wider type");
  if (!isPure(Model, Store.Address) || !isPure(Model, Store.Operand))
    return Because("its statement has side effects whose order a call would not keep");

  const ASTContext &Context = Model.context();
  const Expr *Mapped = pointerOf(*Store.Place);
  const QualType Type = Mapped->getType();
  if (!isa<DeclRefExpr, CallExpr>(Mapped) || !Type->isPointerType())
    return Because("its receiver is not named by a pointer variable or a call; keep the mapped pointer in a variable");
  return RemoteStore{
      &Store, Statement, Mapped,
      Context.hasSameUnqualifiedType(Context.getBaseElementType(Type->getPointeeType()), Store.Place->getType())};
}

/// Finds the barriers that tell the senders that the receiver is there, and done with the last round.
std::optional<Reason> findOpeners(const KernelModel &Model, Exchange &Found) {
  const Node &Barrier = *Found.Barrier, &Block = *Barrier.Parent, &Outer = *Block.Parent;
  if (const Node *Earlier = barrierBefore(Model, Block, Barrier.Index, isClusterBarrier)) {
    Found.Openers = {Earlier};
    Found.Window = {Earlier->End, Barrier.Index};
    return std::nullopt;
  }
  Found.Window = {Block.Index + 1, Barrier.Index};
  const Node *First =
      Outer.What == Node::Loop ? barrierBefore(Model, *Outer.Parent, Outer.Index, isClusterBarrier) : nullptr;
  const Node *Last = barrierAfter(Model, Block, Barrier.End, isClusterBarrier);
  if (!First || !Last || hasContinue(Model, Outer))
    return Reason{
        "each round of stores needs an earlier cluster barrier in the same block, after which the receiver is "
        "known to be waiting",
        Barrier.location(), "this is the barrier that publishes them"};
  Found.Openers = {First, Last};
  Found.Before = effectsIn(Model, {{First->End, Block.Index}, {Last->End, Outer.End}});
  return std::nullopt;
}

Steps effectsUntilNextBarrier(const KernelModel &Model, const Exchange &Found) {
  const Node &Barrier = *Found.Barrier;
  if (const Node *Next = sureBarrierAfter(Model, *Barrier.Parent, Barrier.span(), isClusterBarrier))
    return effectsIn(Model, {{Barrier.End, Next->Index}});
  const unsigned Again = std::min(Found.Openers.front()->Index, withItsLoops(Barrier).Index);
  return effectsIn(Model, {{Again, Found.Openers.front()->Index}, {Barrier.End, Model.root().End}});
}

} // namespace

bool isRemote(const Node &Access) {
  return llvm::any_of(Access.Targets, [](const Object *Memory) { return Memory->Mirrors; });
}

bool isClusterBarrier(const KernelModel &Model, const Node &Statement) {
  if (!isa_and_nonnull<Expr>(Statement.Statement))
    return false;
  SmallVector<StringRef, 2> Effects;
  for (const Node &Step : Model.nodes(Statement))
    if (synchronises(Step) || Step.isMemoryAccess() || Step.What == Node::Output)
      Effects.push_back(runsOnceIn(Model, Step, Statement) ? calleeNameOf(Step.Source) : "");
  return llvm::equal(Effects, ArrayRef<StringRef>{"__nvvm_barrier_cluster_arrive", "__nvvm_barrier_cluster_wait"}) &&
         !findNode(Model, Statement.span(),
                   [&](const Node &Step) { return Step.What == Node::Write && Step.Place && Step.In == Statement.In; });
}

OrReason<Exchange> matchExchange(const KernelModel &Model, const Node &Store) {
  if (const OrReason<RemoteStore> Own = matchStore(Model, Store); !Own)
    return Own.reason();
  Exchange Found;
  for (const Node *Child = &Store; Child->Parent && !Found.Barrier; Child = Child->Parent)
    Found.Barrier = barrierAfter(Model, *Child->Parent, Child->End, isClusterBarrier);
  if (!Found.Barrier)
    return Reason{"no cluster.sync() follows it, in its own block or one round it"};
  if (std::optional<Reason> Why = findOpeners(Model, Found))
    return *Why;
  for (const Node *Step : effectsIn(Model, {Found.Window})) {
    if (Step->What != Node::Write || !isRemote(*Step)) {
      Found.Before.push_back(Step);
      continue;
    }
    const OrReason<RemoteStore> Each = matchStore(Model, *Step);
    if (!Each)
      return Reason{"the barrier also publishes a store that cannot change: " + Each.reason().Text, Step->location(),
                    "that store is here"};
    Found.Stores.push_back(*Each);
  }
  Found.After = effectsUntilNextBarrier(Model, Found);
  return Found;
}

} // namespace memlift
