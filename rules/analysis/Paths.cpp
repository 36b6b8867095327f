#include "rules/analysis/Paths.h"

#include "llvm/ADT/SmallVectorExtras.h"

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
  std::map<std::pair<unsigned, uintptr_t>, Steps> Passing; ///< By parent and test.
};

/// The children of a sequence that synchronise and pass the test.
ArrayRef<const Node *> childrenThat(const KernelModel &Model, const Node &Parent, BarrierTest Test) {
  auto &Known = Model.remembered<Landmarks>().Passing;
  const std::pair Key = {Parent.Index, reinterpret_cast<uintptr_t>(Test)};
  if (const auto Entry = Known.find(Key); Entry != Known.end())
    return Entry->second;
  Model.spend(Parent.Children.size());
  Steps Found;
  llvm::copy_if(Parent.Children, std::back_inserter(Found),
                [&](const Node *Child) { return findSync(Model, Child->span()) && Test(Model, *Child); });
  return Known[Key] = std::move(Found);
}

/// Of those, the one that is nearest to an index on one side.
const Node *nearestChild(const KernelModel &Model, const Node &Parent, unsigned Index, bool After, BarrierTest Test) {
  if (Parent.What != Node::Sequence || isInSwitchBody(Parent))
    return nullptr;
  const ArrayRef<const Node *> All = childrenThat(Model, Parent, Test);
  const auto *Next =
      llvm::partition_point(All, [&](const Node *Child) { return After ? Child->Index < Index : Child->End <= Index; });
  if (After)
    return Next == All.end() ? nullptr : *Next;
  return Next == All.begin() ? nullptr : Next[-1];
}

/// Nested calls give many parts that touch, which are joined.
void append(SmallVectorImpl<Stretch> &Found, Span Part, const Node *Carrier) {
  if (Part.Begin >= Part.End)
    return;
  Span *Last = !Found.empty() && Found.back().Carrier == Carrier ? &Found.back().Nodes : nullptr;
  if (Last && (Last->End == Part.Begin || Last->Begin == Part.End))
    *Last = {std::min(Last->Begin, Part.Begin), std::max(Last->End, Part.End)};
  else
    Found.push_back({Part, Carrier});
}

SmallVector<Span> windowBeside(const KernelModel &Model, const Node &Statement, bool After) {
  SmallVector<Stretch> Found;
  // Adds Part, as far as the barrier of Block that is next to From, and says whether there is one.
  const auto Cross = [&](Span Part, const Node &Block, Span From) {
    const Node *Barrier = After ? sureBarrierAfter(Model, Block, From) : barrierBefore(Model, Block, From.Begin);
    append(Found, !Barrier ? Part : After ? Span{Part.Begin, Barrier->Index} : Span{Barrier->End, Part.End}, nullptr);
    return Barrier != nullptr;
  };
  for (const Node *Child = &Statement; const Node *Parent = Child->Parent; Child = Parent) {
    if (Cross(After ? Span{Child->End, Parent->End} : Span{Parent->Index, Child->Index}, *Parent, Child->span()))
      break;
    if (!Parent->repeats(*Child))
      continue;
    const Span Trip = After ? repeated(*Parent) : Parent->span();
    const unsigned Edge = After ? Parent->body().Index : Parent->body().End;
    if (hasContinue(Model, *Parent))
      append(Found, Trip, nullptr);
    else
      Cross(Trip, Parent->body(), {Edge, Edge});
  }
  return llvm::map_to_vector(Found, [](const Stretch &Each) { return Each.Nodes; });
}

/// Goes back along every path until it meets a barrier. The functions say whether all paths have met one.
struct Retracing {
  /// From an index in the subtree to its start.
  bool back(const Node &Tree, unsigned From, const Node *Carrier) {
    while (const Node *Last = From > Earliest ? nearestChild(Model, Tree, From, false, holdsBarrier) : nullptr) {
      append(Found, {Last->End, From}, Carrier);
      if (through(*Last, Carrier))
        return true;
      From = Last->Index;
    }
    append(Found, {Tree.Index, From}, Carrier);
    return false;
  }

  bool through(const Node &Tree, const Node *Carrier) {
    if (Tree.What == Node::Sequence)
      return back(Tree, Tree.End, Carrier);
    if (Tree.What == Node::Loop) {
      append(Found, Tree.init().span(), Carrier);
      through(Tree.step(), Carrier);
      trip(Tree, Carrier, true);
      return false;
    }
    append(Found, Tree.span(), Carrier);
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
      append(Found, Own.span(), Carrier);
      back(Body, Own.Index, Carrier);
    }
  }

  const KernelModel &Model;
  const unsigned Earliest;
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
  const Node *Outermost = &Step;
  while (const Node *Loop = Outermost->enclosingLoop())
    Outermost = Loop;
  return *Outermost;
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

SmallVector<Stretch> sinceLastBarrier(const KernelModel &Model, const Node &Step, unsigned Earliest) {
  Retracing Paths = {Model, Earliest};
  for (const Node *Child = &Step; const Node *Parent = Child->Parent; Child = Parent) {
    if (Paths.back(*Parent, Child->Index, nullptr))
      break;
    if (Parent->repeats(*Child) && !Paths.through(Parent->step(), Parent))
      Paths.trip(*Parent, Parent, false);
  }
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
