// The `kept` policy, for a loop that another rule runs in batches.
#include "rules/sink-store/SinkStore.h"
#include "rules/streams/Batching.h"

namespace memlift {

void keepInBatches(Batching &Batches) {
  const Node &Loop = *Batches.Loop.Whole;
  SmallVector<const Cell *, 2> Kept;
  for (const bool Written : {true, false})
    for (const LoopStream &Each : Batches.Loop.Streams) {
      if (Each.Moves || !Each.InEveryTrip || !Each.IsPlace || !Each.IsRead || Each.Writes.empty() == Written ||
          Batches.isClaimed(Each))
        continue;
      const ArrayRef<Cell> Cells = cellsOf(Batches.In.Values, Loop);
      const Cell *Own = llvm::find_if(Cells, [&](const Cell &One) {
        return llvm::is_contained(One.Accesses, &Each.first()) &&
               One.Accesses.size() == Each.Reads.size() + Each.Writes.size();
      });
      if (Own == Cells.end() || Own->Obstacle || !Own->Uses.front().ReadsAll)
        continue;
      Kept.push_back(Own);
      if (checkFusion(Batches.In.Values, Loop, Kept) || Batches.claim(Each, {Stream::Kept, "kept_place", Written}))
        Kept.pop_back();
    }
  if (!Kept.empty() && Kept.front()->IsWritten)
    Batches.Proofs.push_back(proofOfKept(true));
}

} // namespace memlift
