// Which barrier a pipelined loop can do without, and which it then needs round it.
#include "rules/analysis/Overlap.h"
#include "rules/pipeline/Schedule.h"

namespace memlift {

BarrierPlan planBarriers(const KernelModel &Model, const Schedule &Planned) {
  const Node &Loop = *Planned.Loop.Whole, &Barrier = *Planned.Loop.Barrier;
  Steps Others;
  for (const Node &Step : Model.nodes(Loop))
    if (Step.What == Node::Barrier && !Barrier.contains(Step))
      Others.push_back(&Step);
  const Node *Spare = Others.size() == 1 ? Planned.Loop.unitOf(*Others.front()) : nullptr;
  const bool Jumps = Spare && llvm::any_of(jumpsOver(Model, Loop, Loop.span()), [&](const Node *Jump) {
                       // A jump that has passed the spare barrier alone, or bypasses what follows the loop, relies on
                       // that barrier.
                       return (Spare->Index < Jump->Index && Jump->Index < Barrier.Index) ||
                              (Jump->Target != &Loop && Jump->Target != &Model.root()) ||
                              (Jump->isContinue() && Jump->Index > Barrier.Index);
                     });
  const auto LeavesLoop = [&](const Node *Step) {
    const Node *Unit = Planned.Loop.unitOf(*Step);
    return Unit != &Loop && !Planned.Parts.Kept.contains(Unit);
  };

  BarrierPlan Result;
  Steps Loading; // What stays in the loop on the loading side of the two barriers.
  if (Spare && !Jumps && Spare->Parent == &Loop.body() && isBarrierStatement(Model, *Spare)) {
    const bool Leads = Spare->Index < Barrier.Index;
    const unsigned Top = Loop.init().End;
    Loading = Leads ? effectsIn(Model, {{Spare->End, Barrier.Index}})
                    : effectsIn(Model, {{Top, Barrier.Index}, {Spare->End, Loop.End}});
    llvm::erase_if(Loading, LeavesLoop);
    const Steps Computing = Leads ? effectsIn(Model, {{Top, Spare->Index}, {Barrier.End, Loop.End}})
                                  : effectsIn(Model, {{Barrier.End, Spare->Index}});
    if (!conflict(Loading, Computing)) {
      Result.Removed = Spare;
      Result.AfterLoop = !Leads && conflict(Computing, effectsIn(Model, windowAfter(Model, Loop)));
    }
    if (!Result.Removed || !Leads)
      Loading.clear();
  }

  Steps Staying = effectsIn(Model, {repeated(Loop)});
  llvm::erase_if(Staying, LeavesLoop);
  if (!Result.Removed)
    Staying.append(Others);
  if (!isBarrierStatement(Model, Barrier))
    Staying.push_back(findSync(Model, Barrier.span()));
  for (const Node *Step : Staying)
    if (!Result.Unshared && (Step->What == Node::Write || synchronises(*Step)))
      Result.Unshared = Reason{"several tiles can share a barrier only if the loop writes no memory but staged tiles, "
                               "and has no other barrier",
                               Step->location(), "this needs a barrier in every iteration"};

  if (Planned.TilesPerStage > 1)
    Result.AfterLoop |= conflict(Staying, effectsIn(Model, windowAfter(Model, Loop)));

  // What the loader does before the loop may have come after one of the loop's barriers.
  const unsigned FirstBarrier = findSync(Model, Loop.span(), {Node::Barrier, Node::WarpSync})->Index;
  for (const Node *Read : Planned.Parts.Reads)
    if (Read->Index > FirstBarrier || Planned.Stages > 2 || Planned.TilesPerStage > 1 || !Planned.Loop.Skips.empty())
      Loading.push_back(Read);
  for (const StagedTile &Each : Planned.Staged)
    if (Each.Filled->Stores.front()->Index > FirstBarrier)
      llvm::append_range(Loading, Each.Filled->Stores);
  Steps Earlier = effectsIn(Model, windowBefore(Model, Loop));
  Earlier.append(effectsIn(Model, {Loop.init().span()}));
  Result.BeforeLoop = conflict(Loading, Earlier);
  return Result;
}

} // namespace memlift
