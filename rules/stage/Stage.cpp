// memlift-stage: a sequence that all of a warp's threads read is copied to shared memory, ahead of its use.
#include "rules/streams/WarpBuffer.h"
#include "rules/streams/WarpTiles.h"

namespace memlift {
namespace {

bool isCommon(Kernel &In, const std::optional<Pattern> &Address) {
  return Address && Address->ByTrip != 0 && seemsSameInWarp(In, Address->First) &&
         seemsSameInWarp(In, *Address->ByTrip);
}

bool readsInCommon(Kernel &In, const Node &Loop, const Node &Access) {
  return Access.What == Node::Read && isCommon(In, evenStepsOf(In.Values, Loop, Access));
}

/// Returns the first reason why one of them stays.
std::optional<Reason> claimAll(Batching &Plan) {
  std::optional<Reason> First;
  const SiteProof Proof = warpTileProof(ReadsGlobal, "fill_common");
  for (const LoopStream &Each : Plan.Loop.Streams) {
    if (Plan.isClaimed(Each) || !isCommon(Plan.In, evenStepsOf(Plan.In.Values, *Plan.Loop.Whole, Each)))
      continue;
    const std::optional<Reason> Why =
        Each.Writes.empty() ? claimForWarp(Plan, Each, {Stream::Common, "in_common"})
                            : Reason{"the loop writes the sequence too", Each.Writes.front()->location(), "here"};
    if (!Why && !llvm::is_contained(Plan.Proofs, Proof))
      Plan.Proofs.push_back(Proof);
    First = First ? First : Why;
  }
  return First;
}

std::optional<Reason> lead(Batching &Plan) {
  const std::optional<Reason> Why = claimAll(Plan);
  if (!Plan.claims().empty())
    return std::nullopt;
  const auto Wants = [&](const Node &Access) { return readsInCommon(Plan.In, *Plan.Loop.Whole, Access); };
  return Why ? *Why : whyNoStream(Plan.Loop, Wants);
}

/// Only where the warp walks in step already.
void join(Batching &Plan) {
  if (llvm::any_of(Plan.claims(), [](const ClaimedStream &Each) { return Each.Policy.By == Stream::ByWarp; }))
    claimAll(Plan);
}

void find(Planning &Plan, Kernel &In) {
  findThreadLoops(Plan, In, [&](const Node &Loop, const Node &Access) { return readsInCommon(In, Loop, Access); });
}

void propose(Planning &Plan, ArrayRef<Occurrence> Site) {
  proposeWarpTiles(Plan, Site,
                   {lead, "what all threads of a warp read can be copied to shared memory ahead of its use"});
}

} // namespace

Rule stageRule() {
  return {.Name = "memlift-stage",
          .LeftAlone = "sequence not staged",
          .FirstArch = FirstAsyncArch,
          .Instruction = "cp.async",
          .Knobs = warpTileKnobs(),
          .CountedAs = "common sequence",
          .Find = find,
          .Propose = propose,
          .Join = join};
}

} // namespace memlift
