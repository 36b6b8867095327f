#include "rules/analysis/Paths.h"

namespace memlift {
namespace {

/// In program order.
struct Landmarks {
  explicit Landmarks(const KernelModel &Model) {
    for (const Node &Step : Model.nodes()) {
      if (synchronises(Step)) {
        Syncs.push_back(&Step);
        ByKind[Step.What].push_back(&Step);
      }
      if (Step.isMemoryAccess() || (synchronises(Step) && Step.What != Node::Barrier && Step.What != Node::WarpSync))
        Effects.push_back(&Step);
    }
  }
  Steps Syncs, Effects;
  std::array<Steps, Node::Opaque + 1> ByKind;
};

/// The child of a sequence that is nearest to an index on one side, synchronises, and passes the test.
const Node *nearestChild(const KernelModel &Model, const Node &Parent, unsigned Index, bool After, BarrierTest Test) {
  if (Parent.What != Node::Sequence || isInSwitchBody(Parent))
    return nullptr;
  Index = std::clamp(Index, Parent.Index, Parent.End);
  for (Span Rest = After ? Span{Index, Parent.End} : Span{Parent.Index, Index};;) {
    const ArrayRef<const Node *> Syncs = within(Model.remembered<Landmarks>().Syncs, Rest);
    if (Syncs.empty())
      return nullptr;
    const Node &Child = *Parent.Children[positionIn(Parent, (After ? Syncs.front() : Syncs.back())->Index)];
    if ((After ? Child.Index >= Index : Child.End <= Index) && Test(Model, Child))
      return &Child;
    Model.spend(1);
    Rest = After ? Span{Child.End, Rest.End} : Span{Rest.Begin, Child.Index};
  }
}

SmallVector<Span> windowBeside(const KernelModel &Model, const Node &Statement, bool After) {
  SmallVector<Span> Found;
  // Adds the part of Outer that lies beyond From, as far as a barrier of Block, and says whether there is one.
  const auto Cross = [&](Span Outer, const Node &Block, Span From, unsigned Start) {
    const Node *Barrier = After ? sureBarrierAfter(Model, Block, From) : barrierBefore(Model, Block, From.Begin);
    Found.push_back(After ? Span{Start, Barrier ? Barrier->Index : Outer.End}
                          : Span{Barrier ? Barrier->End : Outer.Begin, Start});
    return Barrier != nullptr;
  };
  for (const Node *Child = &Statement; const Node *Parent = Child->Parent; Child = Parent) {
    if (Cross(Parent->span(), *Parent, Child->span(), After ? Child->End : Child->Index))
      break;
    if (!Parent->repeats(*Child))
      continue;
    const Node &Body = Parent->body();
    const unsigned Edge = After ? Body.Index : Body.End;
    if (hasContinue(Model, *Parent))
      Found.push_back(After ? repeated(*Parent) : Parent->span());
    else
      Cross(Parent->span(), Body, {Edge, Edge}, After ? Parent->init().End : Parent->End);
  }
  return Found;
}

/// Goes back along every path until it meets a barrier. The functions say whether all paths have met one.
struct Retracing {
  /// From an index in the subtree to its start.
  bool back(const Node &Tree, unsigned From, const Node *Carrier) {
    while (const Node *Last = nearestChild(Model, Tree, From, false, holdsBarrier)) {
      Found.push_back({{Last->End, From}, Carrier});
      if (through(*Last, Carrier))
        return true;
      From = Last->Index;
    }
    Found.push_back({{Tree.Index, From}, Carrier});
    return false;
  }

  bool through(const Node &Tree, const Node *Carrier) {
    if (Tree.What == Node::Sequence)
      return back(Tree, Tree.End, Carrier);
    if (Tree.What == Node::Loop) {
      Found.push_back({Tree.init().span(), Carrier});
      through(Tree.step(), Carrier);
      trip(Tree, Carrier, true);
      return false;
    }
    Found.push_back({Tree.span(), Carrier});
    return llvm::any_of(within(Model.remembered<Landmarks>().ByKind[Node::Barrier], Tree.span()),
                        [&](const Node *Barrier) { return runsOnceIn(Model, *Barrier, Tree); });
  }

  /// From each way in which a trip's body can end. Only the last trip can end by leaving the loop.
  void trip(const Node &Loop, const Node *Carrier, bool IsLast) {
    const Node &Body = Loop.body();
    through(Body, Carrier);
    through(Loop.condition(), Carrier);
    for (const Node *Jump : jumpsOver(Model, Loop, Body.span())) {
      if (!IsLast && !Jump->isContinue())
        continue;
      const Node &Own = Body.What == Node::Sequence ? *Body.Children[positionIn(Body, Jump->Index)] : Body;
      Found.push_back({Own.span(), Carrier});
      back(Body, Own.Index, Carrier);
    }
  }

  const KernelModel &Model;
  SmallVector<Stretch> Found;
};

} // namespace

unsigned positionIn(const Node &Parent, unsigned Index) {
  return llvm::partition_point(Parent.Children, [&](const Node *Child) { return Child->End <= Index; }) -
         Parent.Children.begin();
}

const Node *findSync(const KernelModel &Model, Span Part, ArrayRef<Node::Kind> Kinds) {
  const Landmarks &All = Model.remembered<Landmarks>();
  const Node *First = nullptr;
  const auto LookIn = [&](const Steps &List) {
    if (const ArrayRef<const Node *> Found = within(List, Part); !Found.empty())
      Part.End = (First = Found.front())->Index;
  };
  if (Kinds.empty())
    LookIn(All.Syncs);
  for (const Node::Kind What : Kinds)
    LookIn(All.ByKind[What]);
  return First;
}

Steps effectsIn(const KernelModel &Model, ArrayRef<Span> Parts) {
  Steps Found;
  for (const Span Part : Parts)
    llvm::append_range(Found, within(Model.remembered<Landmarks>().Effects, Part));
  Model.spend(Found.size());
  return Found;
}

const Node &withItsLoops(const Node &Step) {
  const Node *Loop = Step.enclosingLoop();
  return Loop ? withItsLoops(*Loop) : Step;
}

Span allAfter(const KernelModel &Model, const Node &Step) {
  const Node &Outermost = withItsLoops(Step);
  return {&Outermost == &Step ? Step.End : Outermost.Index, Model.root().End};
}

Steps exitsOf(const KernelModel &Model, const Node &Tree) {
  return Tree.Parent ? jumpsOver(Model, *Tree.Parent, Tree.span()) : Steps();
}

bool holdsBarrier(const KernelModel &Model, const Node &Statement) {
  return findSync(Model, Statement.span(), {Node::Barrier});
}

const Node *barrierBefore(const KernelModel &Model, const Node &Block, unsigned Index, BarrierTest Test) {
  return isa_and_nonnull<CompoundStmt>(Block.Source) ? nearestChild(Model, Block, Index, false, Test) : nullptr;
}

const Node *barrierAfter(const KernelModel &Model, const Node &Block, unsigned Index, BarrierTest Test) {
  return isa_and_nonnull<CompoundStmt>(Block.Source) ? nearestChild(Model, Block, Index, true, Test) : nullptr;
}

const Node *sureBarrierAfter(const KernelModel &Model, const Node &Block, Span From, BarrierTest Test) {
  const Node *Barrier = barrierAfter(Model, Block, From.End, Test);
  const auto EndsThread = [&](const Node *Jump) { return Jump->Target == &Model.root(); };
  return Barrier && llvm::all_of(jumpsOver(Model, Block, {From.Begin, Barrier->Index}), EndsThread) ? Barrier : nullptr;
}

SmallVector<Span> windowBefore(const KernelModel &Model, const Node &Statement) {
  return windowBeside(Model, Statement, false);
}

SmallVector<Span> windowAfter(const KernelModel &Model, const Node &Statement) {
  return windowBeside(Model, Statement, true);
}

SmallVector<Stretch> sinceLastBarrier(const KernelModel &Model, const Node &Step) {
  Retracing Paths = {Model};
  for (const Node *Child = &Step; const Node *Parent = Child->Parent; Child = Parent) {
    if (Paths.back(*Parent, Child->Index, nullptr))
      break;
    if (Parent->repeats(*Child) && !Paths.through(Parent->step(), Parent))
      Paths.trip(*Parent, Parent, false);
  }
  llvm::erase_if(Paths.Found, [](const Stretch &Each) { return Each.Nodes.Begin >= Each.Nodes.End; });
  return Paths.Found;
}

Span decisionOf(const Node &Guard) {
  return isa<DoStmt>(Guard.Source) ? Guard.step().span() : Guard.condition().span();
}

Control controlOf(const KernelModel &Model, const Node &Inner, const Node &Region) {
  Control Found;
  unsigned Reach = Inner.Index;
  for (const Node *Guard = &Inner; (Guard = guardOf(Model, *Guard)) && Region.contains(*Guard);) {
    Found.Guards.push_back(Guard);
    if (Guard->What == Node::Loop)
      Reach = Guard->End;
  }
  Found.Jumps = jumpsOver(Model, Inner, {Region.Index, Reach});
  llvm::erase(Found.Jumps, &Inner);
  return Found;
}

std::optional<bool> neededOfParent(const Node &Child) {
  const Node &Parent = *Child.Parent;
  if ((Parent.What != Node::Branch && Parent.What != Node::Loop) || Child.Index < Parent.condition().End)
    return std::nullopt;
  return Parent.What == Node::Loop || &Child == Parent.Children[1];
}

SmallVector<Decision> decisionsOn(const KernelModel &Model, ArrayRef<const Node *> Inner, const Node &Region,
                                  Leaving Exits) {
  SmallVector<Decision> Found;
  llvm::SetVector<const Node *> Decided(llvm::from_range, Inner);
  for (unsigned Next = 0; Next < Decided.size(); ++Next) {
    const Control Own = controlOf(Model, *Decided[Next], Region);
    for (const Node *Guard : Own.Guards)
      Found.push_back({Guard, Decided[Next]});
    for (const Node *Jump : Own.Jumps)
      if (Exits == Leaving::Counts || (Jump->Target != &Model.root() && Region.contains(*Jump->Target)))
        Decided.insert(Jump);
  }
  return Found;
}

} // namespace memlift
