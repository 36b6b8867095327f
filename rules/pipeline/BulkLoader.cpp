// Whether a pipeline's loader can move its tiles a row at a time.
#include "rules/analysis/Dependence.h"
#include "rules/pipeline/Schedule.h"

namespace memlift {

OrReason<SmallVector<BulkCopy, 2>> matchBulkLoader(Kernel &In, const SourceText &Source, const Schedule &Planned) {
  const Node &Loop = *Planned.Loop.Whole;
  if (!Planned.InRegisters.empty() || Planned.TilesPerStage > 1)
    return Reason{"bulk copies need every tile in stages of its own"};
  if (Planned.Vote)
    return Reason{"bulk copies need a loop that no vote ends"};
  // An mbarrier is initialised once, and counts all of the block's threads.
  if (Loop.In->Caller || Loop.enclosingLoop() || !isReachedTogether(In.Model, Loop, 3))
    return Reason{"bulk copies need a loop of the kernel's own text that all threads enter, and enter once"};
  SmallVector<BulkCopy, 2> Copies;
  for (const CopySite &Site : Planned.copies()) {
    const OrReason<BulkCopy> Copy = matchBulkCopy(In.Values, Source, Site, Planned.Loop.Phase);
    if (const std::optional<Reason> Why = Copy ? Copy->Assumption : Copy.reason())
      return Reason{"a copy cannot go in bulk: " + Why->Text, Site.Store->location(), "it is here"};
    Copies.push_back(*Copy);
  }
  return Copies;
}

} // namespace memlift
