#include "rules/tiles/Moves.h"

#include "rules/analysis/Dependence.h"

namespace memlift {

void addAsyncCopies(Change &Makes, const Knobs &Site, ArrayRef<CopySite> Copies, ArrayRef<WideCopy> Wide) {
  const bool KeepsL1 = Site.setting("cache") == "ca";
  const unsigned L2Prefetch = Site.number("l2").value_or(0);
  for (const CopySite &Each : Copies) {
    const auto *Widened = llvm::find_if(Wide, [&](const WideCopy &Copy) { return Copy.covers(*Each.Store); });
    const unsigned Bytes = Widened != Wide.end() ? WideBytes : Each.Chunk;
    // Only a 16-byte copy can bypass L1.
    MovedCopy &Moved = Makes.Copies.emplace_back(MovedCopy{.Store = Each.Store->Index,
                                                           .Bytes = Bytes,
                                                           .SkipsL1 = Bytes == WideBytes && !KeepsL1,
                                                           .L2Prefetch = L2Prefetch});
    llvm::append_range(Moved.Loads, llvm::map_range(Each.Loads, std::mem_fn(&Node::Index)));
    if (Widened != Wide.end() && !Widened->frame().Caller)
      for (const VarDecl *Argument : Widened->Needs.Arguments)
        if (const auto *Parameter = dyn_cast<ParmVarDecl>(Argument))
          Moved.Tested.push_back(Parameter->getFunctionScopeIndex());
  }
}

void addBulkCopy(Change &Makes, const Node &Store, const Node &Load, const Row &Moved) {
  Makes.Copies.push_back(
      {MovedCopy::Bulk, Store.Index, {Load.Index}, unsigned(Moved.MaxElements.value_or(0) * Store.Size)});
}

void addFetches(Change &Makes, const KernelModel &Model, const TileLoop &Loop, const Tile &Filled,
                ArrayRef<Fetch> Fetches, MovedCopy::Mover By, unsigned Bytes) {
  SmallVector<const Node *> Fetched = loadsInto(Model, Loop, Filled);
  llvm::erase_if(Fetched, [&](const Node *Load) {
    return llvm::none_of(Fetches, [&](const Fetch &Each) { return Each.Expression.Nodes.contains(Load->Index); });
  });
  for (const Node *Store : Filled.Stores) {
    MovedCopy Moved = {.By = By, .Store = Store->Index, .Bytes = Bytes};
    for (const Node *Load : loadsFeeding(Model, *Store))
      if (llvm::is_contained(Fetched, Load))
        Moved.Loads.push_back(Load->Index);
    if (!Moved.Loads.empty())
      Makes.Copies.push_back(std::move(Moved));
  }
}

void addDroppedBarrier(Change &Makes, const KernelModel &Model, const Node &Statement) {
  for (const Node &Step : Model.nodes(Statement))
    if (Step.What == Node::Barrier || Step.What == Node::Fence)
      Makes.DroppedBarriers.push_back(Step.Index);
}

} // namespace memlift
