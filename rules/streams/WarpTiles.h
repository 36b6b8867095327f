// In: a thread's loop, some of whose streams a rule has claimed for the warp.
// Out: the finding that hands the loop to memlift::in_warp_tiles, with tiles that fit in shared memory.
#pragma once

#include "rules/analysis/Pattern.h"
#include "rules/streams/Batching.h"

namespace memlift {

/// The address of an access, if every trip of the loop adds the same to it as long as no index wraps. ByTrip is set.
std::optional<Pattern> evenStepsOf(Arithmetic &Values, const Node &Loop, const Node &Access);
/// The same for the element that a stream names, of which an access may be a member.
std::optional<Pattern> evenStepsOf(Arithmetic &Values, const Node &Loop, const LoopStream &Stream);

/// Claims a stream with even steps, as ByWarp or Common. The check has to see an instruction in that function of the
/// header.
std::optional<Reason> claimForWarp(Batching &Plan, const LoopStream &Stream, const StreamPolicy &Policy);
SiteProof warpTileProof(MemoryEffect Effect, StringRef Within);

/// What a rule that leads such a loop says.
struct WarpPolicy {
  /// Claims the rule's own streams. If it finds none, it says why.
  std::optional<Reason> (*Claim)(Batching &);
  StringRef Summary;
};

/// The rule's Rule::Knobs, and its Rule::Propose.
std::vector<KnobKind> warpTileKnobs();
void proposeWarpTiles(Planning &Plan, ArrayRef<Occurrence> Site, const WarpPolicy &Leader);

/// Why the engine has no stream for an access that the rule wants.
Reason whyNoStream(const ThreadLoop &Loop, llvm::function_ref<bool(const Node &)> Wants);

} // namespace memlift
