#include "rules/analysis/Window.h"

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"

namespace memlift {
namespace {

/// The barrier statement of a block that is nearest to the node with this index, on one side. Only one that every
/// path from there must pass counts.
const Node *nearestBarrier(const KernelModel &Model, const Node &Block, unsigned From, bool After) {
  if (Block.What != Node::Sequence || !isa_and_nonnull<CompoundStmt>(Block.Source) || isInSwitchBody(Block))
    return nullptr;
  const Node *Nearest = nullptr;
  for (const Node *Sibling : Block.Children)
    if ((After ? Sibling->Index >= From && !Nearest : Sibling->End <= From) && isBarrierStatement(Model, *Sibling))
      Nearest = Sibling;
  const auto Bypasses = [&](const Node &Jump) {
    return Jump.Target && Jump.Target != &Model.root() && Jump.Target->contains(Block);
  };
  return Nearest && After && findNode(Model, {From, Nearest->Index}, Bypasses) ? nullptr : Nearest;
}

Steps effectsBeside(const KernelModel &Model, const Node &Statement, bool After) {
  Steps Found;
  const auto Add = [&](unsigned Begin, unsigned End) { Found.append(effectsIn(Model, {{Begin, End}})); };
  for (const Node *Child = &Statement; const Node *Parent = Child->Parent; Child = Parent) {
    // Going forwards, a jump that was passed further in may bypass a barrier out here.
    if (const Node *Barrier = nearestBarrier(Model, *Parent, After ? Child->Index + 1 : Child->Index, After)) {
      After ? Add(Child->End, Barrier->Index) : Add(Barrier->End, Child->Index);
      return Found;
    }
    After ? Add(Child->End, Parent->End) : Add(Parent->Index, Child->Index);
    if (!Parent->repeats(*Child))
      continue;
    const Node &Body = Parent->body();
    const Node *Barrier =
        hasContinue(Model, *Parent) ? nullptr : nearestBarrier(Model, Body, After ? Body.Index : Body.End, After);
    After ? Add(Parent->init().End, Barrier ? Barrier->Index : Parent->End)
          : Add(Barrier ? Barrier->End : Parent->Index, Parent->End);
  }
  return Found;
}

} // namespace

Steps effectsIn(const KernelModel &Model, std::initializer_list<Span> Parts) {
  Steps Found;
  for (const Span Part : Parts)
    for (const Node &Step : Model.nodes(Part))
      if (Step.isMemoryAccess() || (synchronises(Step) && Step.What != Node::Barrier && Step.What != Node::WarpSync))
        Found.push_back(&Step);
  return Found;
}

Steps effectsBefore(const KernelModel &Model, const Node &Statement) { return effectsBeside(Model, Statement, false); }

Steps effectsAfter(const KernelModel &Model, const Node &Statement) { return effectsBeside(Model, Statement, true); }

bool conflict(ArrayRef<const Node *> First, ArrayRef<const Node *> Second) {
  for (const Node *One : First)
    for (const Node *Other : Second)
      if (synchronises(*One) || synchronises(*Other) ||
          ((One->What == Node::Write || Other->What == Node::Write) && mayAlias(*One, *Other)))
        return true;
  return false;
}

} // namespace memlift
