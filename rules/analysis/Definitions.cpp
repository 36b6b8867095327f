#include "rules/analysis/Definitions.h"

namespace memlift {
namespace {

/// A look at a list of writes or jumps costs about as much as one at this many nodes.
constexpr unsigned StepsPerSearch = 4;

/// The kernel's guards and jumps, so that no question has to search for them.
struct ControlIndex {
  struct Place {
    const Node *Guard = nullptr;
    const Node *Target = nullptr; ///< The innermost target of jumps that is this node, or holds it.
  };

  explicit ControlIndex(const KernelModel &Model) : Places(Model.root().End) {
    for (const Node &Jump : Model.nodes()) {
      if (!Jump.Target)
        continue;
      Places[Jump.Target->Index].Target = Jump.Target;
      if (Jump.isContinue())
        Continued.insert(Jump.Target);
    }
    for (const Node &Child : llvm::drop_begin(Model.nodes())) {
      const Node &Parent = *Child.Parent;
      const bool Decides =
          Parent.What != Node::Sequence && Parent.What != Node::Call && &Child != Parent.Children.front();
      Place &Own = Places[Child.Index];
      Own = {Decides ? &Parent : Places[Parent.Index].Guard, Own.Target ? Own.Target : Places[Parent.Index].Target};
    }
  }

  const Node *targetRound(const Node &Inner) const {
    return Inner.Parent ? Places[Inner.Parent->Index].Target : nullptr;
  }

  std::vector<Place> Places;
  llvm::DenseSet<const Node *> Continued;
};

bool returnsEarly(const KernelModel &Model, const Node &Call) {
  const ArrayRef<const Node *> Returns = Model.jumpsTo(Call);
  return !Returns.empty() && (Returns.size() > 1 || !runsOnceIn(Model, *Returns.front(), Call));
}

/// Whether control can reach the end of the subtree by a jump from its middle.
bool canBeCutShort(const KernelModel &Model, const Node &Tree) {
  if (Tree.What == Node::Call)
    return returnsEarly(Model, Tree);
  const Node &Parent = *Tree.Parent;
  return Parent.What == Node::Loop && &Tree == &Parent.body() && hasContinue(Model, Parent);
}

/// The siblings that run before Child. A loop's init is not among them.
Span predecessors(const Node &Child) {
  const Node &Parent = *Child.Parent;
  if (Parent.What == Node::Loop)
    return {std::min(Parent.init().End, Child.Index), Child.Index};
  return {Parent.Index + 1, Parent.What == Node::Branch ? std::min(Parent.condition().End, Child.Index) : Child.Index};
}

/// The last child in a span that holds one of the writes, or null.
const Node *lastWriter(const Node &Parent, ArrayRef<const Node *> Writes, Span Children) {
  Writes = within(Writes, Children);
  if (Writes.empty())
    return nullptr;
  return *llvm::partition_point(Parent.Children, [&](const Node *Child) { return Child->End <= Writes.back()->Index; });
}

Version versionAfter(const KernelModel &Model, const Node &Tree, const Object &Local) {
  if (Tree.What == Node::Write)
    return {Tree.Whole ? Version::Written : Version::Merged, &Tree};
  if ((Tree.What != Node::Sequence && Tree.What != Node::Call) || canBeCutShort(Model, Tree) || isInSwitchBody(Tree))
    return {Version::Merged, &Tree};
  return versionAfter(Model, *lastWriter(Tree, Model.writesOf(Local), Tree.span()), Local);
}

} // namespace

ArrayRef<const Node *> within(ArrayRef<const Node *> InOrder, Span Part) {
  const auto From = [&](unsigned Index) {
    return llvm::partition_point(InOrder, [&](const Node *Each) { return Each->Index < Index; });
  };
  return {From(Part.Begin), From(std::max(Part.Begin, Part.End))};
}

ArrayRef<const Node *> writesIn(const KernelModel &Model, Span Part, const Object &Local) {
  return within(Model.writesOf(Local), Part);
}

bool isInSwitchBody(const Node &Sequence) {
  const Node *Outer = &Sequence;
  while (Outer->What == Node::Sequence && !isa_and_nonnull<Expr, DeclStmt>(Outer->Source))
    Outer = Outer->Parent;
  return Outer != &Sequence && Outer->What == Node::Switch;
}

bool hasContinue(const KernelModel &Model, const Node &Loop) {
  return Model.remembered<ControlIndex>().Continued.contains(&Loop);
}

const Node *guardOf(const KernelModel &Model, const Node &Inner) {
  return Model.remembered<ControlIndex>().Places[Inner.Index].Guard;
}

SmallVector<const Node *> jumpsOver(const KernelModel &Model, const Node &Inner, Span Part) {
  const ControlIndex &Index = Model.remembered<ControlIndex>();
  SmallVector<const Node *> Jumps;
  for (const Node *Target = Index.Places[Inner.Index].Target; Target; Target = Index.targetRound(*Target)) {
    llvm::append_range(Jumps, within(Model.jumpsTo(*Target), Part));
    Model.spend(StepsPerSearch);
  }
  Model.spend(StepsPerSearch * Jumps.size());
  std::ranges::sort(Jumps, {}, &Node::Index);
  return Jumps;
}

bool runsOnceIn(const KernelModel &Model, const Node &Inner, const Node &Outer) {
  const Node *Guard = guardOf(Model, Inner);
  return !(Guard && Outer.contains(*Guard)) && jumpsOver(Model, Inner, {Outer.Index, Inner.Index}).empty();
}

Version versionOnEntry(const KernelModel &Model, const Node &Loop, const Object &Local) {
  if (!writesIn(Model, Loop.init().span(), Local).empty())
    return versionAfter(Model, Loop.init(), Local);
  return versionAt(Model, Loop, Local);
}

Version versionAt(const KernelModel &Model, const Node &Use, const Object &Local) {
  if (Local.Escaped)
    return {Version::Merged, &Use};
  const ArrayRef<const Node *> All = Model.writesOf(Local);
  for (const Node *Child = &Use; const Node *Parent = Child->Parent; Child = Parent) {
    Model.spend(StepsPerSearch);
    if (const Node *Earlier = lastWriter(*Parent, All, predecessors(*Child)))
      return isInSwitchBody(*Parent) ? Version{Version::Merged, Earlier} : versionAfter(Model, *Earlier, Local);
    if (Parent->repeats(*Child))
      return within(All, repeated(*Parent)).empty() ? versionOnEntry(Model, *Parent, Local)
                                                    : Version{Version::Carried, Parent};
  }
  return {Version::Merged, &Use};
}

/// Adds the writes in Tree that can be seen after it, and says whether they hide all earlier ones.
bool ReachingWrites::collect(const KernelModel &Model, const Node &Tree, const Object &Local) {
  Model.spend(StepsPerSearch);
  const ArrayRef<const Node *> Own = writesIn(Model, Tree.span(), Local);
  if (Own.empty())
    return false;
  if (Tree.What == Node::Write) {
    Writes.insert(&Tree);
    return Tree.Whole;
  }
  if (Tree.What == Node::Branch) {
    const bool Then = collect(Model, *Tree.Children[1], Local), Else = collect(Model, *Tree.Children[2], Local);
    return (Then && Else) || collect(Model, Tree.condition(), Local);
  }
  const bool IsLoop = Tree.What == Node::Loop;
  if (IsLoop || Tree.What == Node::Switch || canBeCutShort(Model, Tree) || isInSwitchBody(Tree)) {
    Model.spend(StepsPerSearch * Own.size());
    Writes.insert_range(IsLoop ? within(Own, repeated(Tree)) : Own);
    return IsLoop ? collect(Model, Tree.init(), Local) : Tree.Callee && Tree.Callee == Local.Owner;
  }
  for (Span Rest = Tree.span(); const Node *Child = lastWriter(Tree, Own, Rest); Rest.End = Child->Index)
    if (collect(Model, *Child, Local))
      return true;
  return false;
}

void ReachingWrites::add(const KernelModel &Model, const Node &Use, const Object &Local, unsigned Earliest) {
  const ArrayRef<const Node *> All = Model.writesOf(Local);
  if (All.size() == 1) {
    Writes.insert(All.front());
    return;
  }
  const auto WasPassed = [&](const Node &Place) { return !Passed.insert({&Place, &Local}).second; };
  for (const Node *Child = &Use; const Node *Parent = Child->Parent; Child = Parent) {
    Model.spend(StepsPerSearch);
    for (Span Rest = predecessors(*Child); const Node *Earlier = lastWriter(*Parent, All, Rest);
         Rest.End = Earlier->Index) {
      if (Earlier->End <= Earliest) {
        Writes.insert(within(All, Earlier->span()).back());
        return;
      }
      if (WasPassed(*Earlier) || (collect(Model, *Earlier, Local) && !isInSwitchBody(*Parent)))
        return;
    }
    if (!Parent->repeats(*Child))
      continue;
    if (!within(All, repeated(*Parent)).empty()) {
      if (WasPassed(Parent->step()))
        return;
      CarriedBy.push_back(Parent);
      if (!collect(Model, Parent->step(), Local) && !collect(Model, Parent->body(), Local))
        collect(Model, Parent->condition(), Local);
    }
    if (collect(Model, Parent->init(), Local))
      return;
  }
}

ReachingWrites reachingWrites(const KernelModel &Model, const Node &Use, const Object &Local) {
  ReachingWrites Found;
  Found.add(Model, Use, Local);
  return Found;
}

} // namespace memlift
