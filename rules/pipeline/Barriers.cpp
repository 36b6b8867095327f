// Which barrier a pipelined loop can do without, and which it then needs round it.
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/pipeline/Schedule.h"

namespace memlift {
namespace {

using Steps = SmallVector<const Node *>;

/// The accesses to memory, and whatever orders them.
Steps effectsIn(const KernelModel &Model, std::initializer_list<Span> Parts) {
  Steps Found;
  for (const Span Part : Parts)
    for (const Node &Step : Model.nodes(Part))
      if (Step.isMemoryAccess() || (synchronises(Step) && Step.What != Node::Barrier && Step.What != Node::WarpSync))
        Found.push_back(&Step);
  return Found;
}

/// Whether a barrier between the two can matter.
bool conflict(ArrayRef<const Node *> First, ArrayRef<const Node *> Second) {
  for (const Node *One : First)
    for (const Node *Other : Second)
      if (synchronises(*One) || synchronises(*Other) ||
          ((One->What == Node::Write || Other->What == Node::Write) && mayAlias(*One, *Other)))
        return true;
  return false;
}

/// What can run before or after the loop with no barrier in between.
Steps neighbours(const KernelModel &Model, const Node &Loop, bool After) {
  const Node *Nearest = nullptr;
  if (!isInSwitchBody(*Loop.Parent) && isa_and_nonnull<CompoundStmt>(Loop.Parent->Source))
    for (const Node *Sibling : Loop.Parent->Children)
      if ((Sibling->Index > Loop.Index) == After && !(After && Nearest) && isBarrierStatement(Model, *Sibling))
        Nearest = Sibling;
  if (Nearest && !After)
    return effectsIn(Model, {{Nearest->End, Loop.init().End}});
  if (Nearest && runsOnceIn(Model, *Nearest, *Loop.Parent))
    return effectsIn(Model, {{Loop.End, Nearest->Index}});

  const Node *Outermost = &Loop;
  while (const Node *Outer = Outermost->enclosingLoop())
    Outermost = Outer;
  const Span Again = Outermost == &Loop ? Span() : Outermost->span();
  return effectsIn(Model, {After ? Span{Loop.End, Model.root().End} : Span{0, Loop.init().End}, Again});
}

} // namespace

BarrierPlan planBarriers(const KernelModel &Model, const Schedule &Planned) {
  const Node &Loop = *Planned.Loop.Loop, &Barrier = *Planned.Loop.Barrier;
  Steps Others;
  for (const Node &Step : Model.nodes(Loop))
    if (Step.What == Node::Barrier && !Barrier.contains(Step))
      Others.push_back(&Step);
  const Node *Spare = Others.size() == 1 ? unitOf(Planned.Loop, *Others.front()) : nullptr;
  const bool Jumps =
      findNode(Model, Loop.span(), [&](const Node &Jump) { return Jump.Target && Jump.Target->contains(Loop); });

  BarrierPlan Result;
  Steps Loading; // What stays in the loop on the loading side of the two barriers.
  if (Spare && !Jumps && Spare->Parent == &Loop.body() && isBarrierStatement(Model, *Spare)) {
    const bool Leads = Spare->Index < Barrier.Index;
    const unsigned Top = Loop.init().End;
    Loading = Leads ? effectsIn(Model, {{Spare->End, Barrier.Index}})
                    : effectsIn(Model, {{Top, Barrier.Index}, {Spare->End, Loop.End}});
    llvm::erase_if(Loading, [&](const Node *Step) {
      const Node *Unit = unitOf(Planned.Loop, *Step);
      return Unit != &Loop && !Planned.Parts.Kept.contains(Unit);
    });
    const Steps Computing = Leads ? effectsIn(Model, {{Top, Spare->Index}, {Barrier.End, Loop.End}})
                                  : effectsIn(Model, {{Barrier.End, Spare->Index}});
    if (!conflict(Loading, Computing)) {
      Result.Removed = Spare;
      Result.AfterLoop = !Leads && conflict(Computing, neighbours(Model, Loop, true));
    }
    if (!Result.Removed || !Leads)
      Loading.clear();
  }

  // What the loader does before the loop may have come after one of the loop's barriers.
  const unsigned FirstBarrier = Others.empty() ? Barrier.Index : std::min(Others.front()->Index, Barrier.Index);
  for (const Node *Read : Planned.Parts.Reads)
    if (Read->Index > FirstBarrier || Planned.Stages > 2)
      Loading.push_back(Read);
  for (const StagedTile &Each : Planned.Staged)
    if (Each.Filled->Stores.front()->Index > FirstBarrier)
      llvm::append_range(Loading, Each.Filled->Stores);
  Result.BeforeLoop = conflict(Loading, neighbours(Model, Loop, false));
  return Result;
}

} // namespace memlift
