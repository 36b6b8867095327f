#include "rules/tiles/TileLoop.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Votes.h"

namespace memlift {
namespace {

bool isTakenTogether(const KernelModel &Model, const Node &Jump, const Node &Loop) {
  return llvm::all_of(controlOf(Model, Jump, Loop.body()).Guards,
                      [&](const Node *Guard) { return isUniform(Model, decisionOf(*Guard)); });
}

bool isBarrierOrVote(const KernelModel &Model, const Node &Statement) {
  return isBarrierStatement(Model, Statement) || isVoteStatement(Model, Statement);
}

void collectTiles(const KernelModel &Model, TileLoop &Found) {
  for (const Node &Store : Model.nodes(Found.Phase))
    if (Store.What == Node::Write && Store.onlyTouches(Space::Shared) &&
        llvm::any_of(loadsFeeding(Model, Store),
                     [&](const Node *Load) { return Found.inPhase(*Load) && isGlobal(Model, *Load); }))
      Found.Refilled.insert_range(Store.Targets);
  for (const Object *Memory : Found.Refilled) {
    Found.Tiles.push_back({Memory});
    for (const Node &Store : Model.nodes(Found.Phase))
      if (Store.What == Node::Write && Store.touches(*Memory))
        Found.Tiles.back().Stores.push_back(&Store);
  }
}

} // namespace

OrReason<TileLoop> matchTileLoop(const KernelModel &Model, const Node &Loop, const Node &Fill) {
  const auto *For = dyn_cast<ForStmt>(Loop.Source);
  const auto *While = dyn_cast<WhileStmt>(Loop.Source);
  if (isa<CXXForRangeStmt>(Loop.Source) || (For && For->getConditionVariable()) ||
      (While && While->getConditionVariable()))
    return Reason{"it is a range-based loop, or declares a variable in its condition; write it as a plain for loop"};
  const Node *Earlier = barrierBefore(Model, Loop.body(), Fill.Index, isBarrierOrVote);
  TileLoop Found = {{{&Loop}},
                    barrierAfter(Model, Loop.body(), Fill.Index, isBarrierOrVote),
                    {Earlier ? Earlier->End : Loop.body().Index + 1, 0}};
  if (Found.Barrier)
    Found.Phase.End = Found.Barrier->Index;

  const Node *Nested = findSync(Model, Found.Barrier ? Found.Phase : Span{Fill.Index, Loop.End}, {Node::Barrier});
  if (Nested)
    return Reason{"the barrier after the fill is not a statement of the loop's own body", Nested->location(),
                  "it is here"};
  if (!Found.Barrier || !Loop.body().contains(Fill))
    return Reason{"no block barrier follows the fill in the same iteration"};

  for (const Steps Jumps = jumpsOver(Model, Loop, Loop.span()); const Node &Jump : llvm::make_pointee_range(Jumps)) {
    const bool Skips = Jump.isContinue() && Jump.Index < Found.Barrier->Index;
    if (Skips && (isa<DoStmt>(Loop.Source) || !isTakenTogether(Model, Jump, Loop)))
      return Reason{"some threads may skip an iteration's barrier, so the tiles do not arrive in step with the loop",
                    Jump.location(), "they skip it here"};
    if (Jump.Index > Fill.Index && Found.inPhase(Jump))
      return Reason{"an iteration can end before its barrier, so the tiles do not arrive in step with the loop",
                    Jump.location(), "it ends here"};
    if (Skips || !Jump.isContinue())
      (Skips ? Found.Skips : Found.Exits).push_back(&Jump);
  }
  collectTiles(Model, Found);
  for (const Tile &Filled : Found.Tiles)
    if (!Found.Skips.empty() && Filled.Stores.front()->Index < Found.Skips.back()->Index)
      return Reason{"an iteration writes to a tile and then skips its barrier", Found.Skips.back()->location(),
                    "it skips it here"};
  if (Found.Tiles.empty())
    return Reason{"what it stores in shared memory is not loaded from global memory in the same phase"};
  return Found;
}

SmallVector<const Node *> loadsInto(const KernelModel &Model, const TileLoop &Loop, const Tile &Filled) {
  llvm::SetVector<const Node *> Loads;
  for (const Node *Store : Filled.Stores)
    for (const Node *Load : loadsFeeding(Model, *Store))
      if (Loop.inPhase(*Load) && isGlobal(Model, *Load))
        Loads.insert(Load);

  // A load that another's expression holds is part of that one's address.
  Loads.remove_if([&, All = Loads](const Node *Load) {
    return llvm::any_of(All, [&](const Node *Other) {
      const auto Outer = expressionOf(Model, *Other), Own = expressionOf(Model, *Load);
      return Outer && Own && Outer->Written != Own->Written && Outer->Nodes.contains(Load->Index);
    });
  });
  return SmallVector<const Node *>(Loads.getArrayRef());
}

} // namespace memlift
