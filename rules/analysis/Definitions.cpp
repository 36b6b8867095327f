#include "rules/analysis/Definitions.h"

namespace memlift {
namespace {

bool returnsEarly(const KernelModel &Model, const Node &Call) {
  return llvm::any_of(Model.nodes(Call),
                      [&](const Node &Jump) { return Jump.Target == &Call && !runsOnceIn(Model, Jump, Call); });
}

/// Whether control can reach the end of the subtree by a jump from its middle.
bool canBeCutShort(const KernelModel &Model, const Node &Tree) {
  if (Tree.What == Node::Call)
    return returnsEarly(Model, Tree);
  const Node &Parent = *Tree.Parent;
  return Parent.What == Node::Loop && &Tree == &Parent.body() && hasContinue(Model, Parent);
}

/// The siblings that run before Child, nearest first. A loop's init is not among them.
auto predecessors(const Node &Child) {
  const Node &Parent = *Child.Parent;
  ArrayRef<const Node *> Earlier = ArrayRef(Parent.Children).take_while([&](const Node *N) { return N != &Child; });
  if (Parent.What == Node::Branch)
    Earlier = Earlier.take_front();
  if (Parent.What == Node::Loop && !Earlier.empty())
    Earlier = Earlier.drop_front();
  return llvm::reverse(Earlier);
}

ArrayRef<const Node *> within(ArrayRef<const Node *> Writes, Span Part) {
  const auto From = [&](unsigned Index) {
    return llvm::partition_point(Writes, [&](const Node *Write) { return Write->Index < Index; });
  };
  return {From(Part.Begin), From(Part.End)};
}

Version versionAfter(const KernelModel &Model, const Node &Tree, const Object &Local) {
  if (Tree.What == Node::Write)
    return {Tree.Whole ? Version::Written : Version::Merged, &Tree};
  if ((Tree.What != Node::Sequence && Tree.What != Node::Call) || canBeCutShort(Model, Tree) || isInSwitchBody(Tree))
    return {Version::Merged, &Tree};
  const Node *Last = writesIn(Model, Tree.span(), Local).back();
  while (Last->Parent != &Tree)
    Last = Last->Parent;
  return versionAfter(Model, *Last, Local);
}

/// Adds the writes in Tree that can be seen after it, and says whether they hide all earlier ones.
bool collect(const KernelModel &Model, const Node &Tree, const Object &Local, ReachingWrites &Found) {
  const ArrayRef<const Node *> Writes = writesIn(Model, Tree.span(), Local);
  if (Writes.empty())
    return false;
  if (Tree.What == Node::Write) {
    Found.Writes.insert(&Tree);
    return Tree.Whole;
  }
  if (Tree.What == Node::Branch) {
    const bool Then = collect(Model, *Tree.Children[1], Local, Found);
    const bool Else = collect(Model, *Tree.Children[2], Local, Found);
    return (Then && Else) || collect(Model, Tree.condition(), Local, Found);
  }
  if (Tree.What == Node::Loop) {
    Found.Writes.insert_range(writesIn(Model, repeated(Tree), Local));
    return collect(Model, Tree.init(), Local, Found);
  }
  if (Tree.What == Node::Switch || canBeCutShort(Model, Tree) || isInSwitchBody(Tree)) {
    Found.Writes.insert_range(Writes);
    return Tree.Callee && Tree.Callee == Local.Owner;
  }
  return llvm::any_of(llvm::reverse(Tree.Children),
                      [&](const Node *Child) { return collect(Model, *Child, Local, Found); });
}

} // namespace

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
  return llvm::any_of(Model.nodes(Loop), [&](const Node &Jump) { return Jump.Target == &Loop && Jump.isContinue(); });
}

bool runsOnceIn(const KernelModel &Model, const Node &Inner, const Node &Outer) {
  for (const Node *Child = &Inner; Child != &Outer; Child = Child->Parent) {
    const Node &Parent = *Child->Parent;
    if (Parent.What != Node::Sequence && Parent.What != Node::Call && Child != Parent.Children.front())
      return false;
  }
  return llvm::none_of(Model.nodes({Outer.Index, Inner.Index}),
                       [&](const Node &Jump) { return Jump.Target && Jump.Target->contains(Inner); });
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
    const ArrayRef<const Node *> Near = within(All, Parent->span());
    if (Near.empty() && Parent->What != Node::Loop)
      continue;
    for (const Node *Earlier : predecessors(*Child))
      if (!within(Near, Earlier->span()).empty())
        return isInSwitchBody(*Parent) ? Version{Version::Merged, Earlier} : versionAfter(Model, *Earlier, Local);
    if (Parent->repeats(*Child))
      return writesIn(Model, repeated(*Parent), Local).empty() ? versionOnEntry(Model, *Parent, Local)
                                                               : Version{Version::Carried, Parent};
  }
  return {Version::Merged, &Use};
}

ReachingWrites reachingWrites(const KernelModel &Model, const Node &Use, const Object &Local) {
  ReachingWrites Found;
  const ArrayRef<const Node *> All = Model.writesOf(Local);
  if (All.size() == 1) {
    Found.Writes.insert(All.front());
    return Found;
  }
  for (const Node *Child = &Use; const Node *Parent = Child->Parent; Child = Parent) {
    const ArrayRef<const Node *> Near = within(All, Parent->span());
    if (Near.empty())
      continue;
    for (const Node *Earlier : predecessors(*Child))
      if (!within(Near, Earlier->span()).empty() && collect(Model, *Earlier, Local, Found) && !isInSwitchBody(*Parent))
        return Found;
    if (!Parent->repeats(*Child))
      continue;
    if (!writesIn(Model, repeated(*Parent), Local).empty()) {
      Found.CarriedBy.push_back(Parent);
      if (!collect(Model, Parent->step(), Local, Found) && !collect(Model, Parent->body(), Local, Found))
        collect(Model, Parent->condition(), Local, Found);
    }
    if (collect(Model, Parent->init(), Local, Found))
      break;
  }
  return Found;
}

} // namespace memlift
