#include "rules/tiles/AsyncSite.h"

#include "rules/analysis/Overlap.h"
#include "rules/edit/CallTreeEdits.h"

namespace memlift {

OrReason<AsyncSite> matchAsyncSite(const Planning &Plan, Kernel &In, const Node &Store) {
  if (const std::optional<Reason> Obstacle = Plan.obstacleIn(In))
    return *Obstacle;
  const OrReason<CopySite> Copy = matchCopy(In.Model, Store);
  if (const std::optional<Reason> Why = Copy ? checkCopyText(Plan.Source, *Copy) : Copy.reason())
    return *Why;
  const CopySite &Site = *Copy;
  for (const Node *Loop = Site.Store->enclosingLoop(); Loop; Loop = Loop->enclosingLoop())
    if (In.Taken.contains(Loop) || findSync(In.Model, Loop->span(), {Node::Async}))
      return Reason{"the loop round it has other asynchronous copies in flight, which a wait here would drain"};
  std::optional<Reason> Assumption;
  if (const std::optional<EarlierWrite> Earlier = earlierWriteToSlot(In.Values, *Site.Store)) {
    // Only the launch knows that the arrays it lays out in dynamic shared memory are apart.
    if (earlierWriteToSlot(In.Values, *Site.Store, DynamicArrays::AreApart))
      return describeEarlierWrite(*Earlier, *Site.Store);
    Assumption = Reason{"the copy may overlap another array in dynamic shared memory", Earlier->Write->location(),
                        "which is written here"};
  }

  OrReason<WaitPoint> Wait =
      findWaitPoint(In.Values, Plan.Source, Site, Assumption ? DynamicArrays::AreApart : DynamicArrays::MayOverlap);
  if (!Wait)
    return Wait.reason();
  return AsyncSite{Site, *Wait, Assumption};
}

Grounds groundsOf(const SourceText &Source, ArrayRef<CopySite> Sites, WaitPoint Wait, bool AssumesApart) {
  const Node *First = Wait.Block->Children[positionIn(*Wait.Block, Sites.front().Store->Index)];
  Grounds Proofs = {.Window = {First->Index, Wait.index()}, .CopiesBytes = true};
  for (const CopySite &Site : Sites) {
    Proofs.Changed.push_back(Site.Store);
    Proofs.Window.Begin = std::min(Proofs.Window.Begin, Site.origin().statementIn(*Wait.Block->In)->Index);
    // A variable that outlives a loop's trip has its source read again in the next one, after any wait.
    for (const Node *Loop = Site.Store->enclosingLoop(); Loop && !Loop->contains(Site.origin());
         Loop = Loop->enclosingLoop())
      Proofs.Window.End = std::max(Proofs.Window.End, Loop->End);
  }
  const DynamicArrays Layout = AssumesApart ? DynamicArrays::AreApart : DynamicArrays::MayOverlap;
  Proofs.Holds = [&Source, Sites = SmallVector<CopySite, 2>(Sites), Wait, Layout](Arithmetic &Values) {
    return llvm::all_of(Sites, [&](const CopySite &Site) {
      if (earlierWriteToSlot(Values, *Site.Store, Layout))
        return false;
      const OrReason<WaitPoint> Found = findWaitPoint(Values, Source, Site, Layout);
      return Found && Found->Block == Wait.Block && Found->Position == Wait.Position;
    });
  };
  return Proofs;
}

} // namespace memlift
