// memlift-coalesce: where each thread has a row of its own, the warp moves all of them through shared memory, in whole
// sectors. This file has the loops that walk along rows.
#include "rules/coalesce/ShortRows.h"
#include "rules/streams/WarpBuffer.h"
#include "rules/streams/WarpTiles.h"

namespace memlift {
namespace {

/// Whether each trip has the next element, and neighbouring lanes have sectors of their own.
bool isRow(Kernel &In, const std::optional<Pattern> &Address, int64_t ElementBytes) {
  if (!Address || Address->ByTrip != ElementBytes || seemsSameInWarp(In, Address->First))
    return false;
  const std::optional<int64_t> ByLane = Address->ByThread[0].constant();
  if (ByLane == 0)
    return coordinatesOf(In.Values, Address->Base) & (MadeOf::ThreadIndex | MadeOf::Data);
  return !ByLane || std::abs(*ByLane) >= SectorBytes;
}

bool walksRow(Kernel &In, const Node &Loop, const Node &Access) {
  return isRow(In, evenStepsOf(In.Values, Loop, Access), Access.Size);
}

std::optional<Reason> claimRow(Batching &Plan, const LoopStream &Row) {
  const auto Claim = [&](StringRef Slot, bool TakesWrites) {
    std::optional<Reason> Why = claimForWarp(Plan, Row, {Stream::ByWarp, Slot.str(), TakesWrites, WideBytes});
    const SiteProof Proof =
        TakesWrites ? warpTileProof(WritesGlobal, "drain_rows") : warpTileProof(ReadsGlobal, "fill_rows");
    if (!Why && !llvm::is_contained(Plan.Proofs, Proof))
      Plan.Proofs.push_back(Proof);
    return Why;
  };
  std::optional<Reason> Why;
  if (Row.IsAlwaysWritten)
    Why = Claim(Row.IsRead ? "by_rows_updated" : "by_rows", true);
  else if (!Row.IsRead)
    Why = {"not every trip stores its element, and the warp may write only what its threads would",
           Row.first().location(), "the store is here"};
  return Row.IsRead && (Why || !Row.IsAlwaysWritten) ? Claim("by_rows", false) : Why;
}

std::optional<Reason> claimRows(Batching &Plan) {
  const Node &Loop = *Plan.Loop.Whole;
  std::optional<Reason> First;
  for (const LoopStream &Each : Plan.Loop.Streams) {
    const int64_t Bytes = Plan.In.Model.context().getTypeSizeInChars(Each.Type).getQuantity();
    if (!isRow(Plan.In, evenStepsOf(Plan.In.Values, Loop, Each), Bytes))
      continue;
    const std::optional<Reason> Why = claimRow(Plan, Each);
    First = First ? First : Why;
  }
  if (!Plan.claims().empty())
    return std::nullopt;
  return First ? *First : whyNoStream(Plan.Loop, [&](const Node &Access) { return walksRow(Plan.In, Loop, Access); });
}

void find(Planning &Plan, Kernel &In) {
  const llvm::DenseSet<const Node *> Short = rows::findShortRows(Plan, In);
  // Stores gain the most. Their loops come first, so that the others find a buffer that is paid for.
  llvm::SmallPtrSet<const Node *, 4> Added;
  for (const Node::Kind What : {Node::Write, Node::Read})
    findThreadLoops(Plan, In, [&](const Node &Loop, const Node &Access) {
      return Access.What == What && !Short.contains(&Access) && walksRow(In, Loop, Access) &&
             Added.insert(&Loop).second;
    });
}

void propose(Planning &Plan, ArrayRef<Occurrence> Site) {
  if (rows::isOfShortRows(Site.front()))
    return rows::proposeShortRows(Plan, Site);
  proposeWarpTiles(Plan, Site,
                   {claimRows, "the warp can move its threads' rows in whole sectors, through shared memory"});
}

} // namespace

Rule coalesceRule() {
  std::vector<KnobKind> Knobs = warpTileKnobs();
  Knobs.push_back(rows::shortRowKnob());
  return {.Name = "memlift-coalesce",
          .LeftAlone = "rows not coalesced",
          .FirstArch = FirstAsyncArch,
          .Instruction = "cp.async",
          .Knobs = Knobs,
          .CountedAs = "strided row",
          .Find = find,
          .Propose = propose};
}

} // namespace memlift
