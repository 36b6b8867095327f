// memlift-vectorize: adjacent elements of global memory move 8 or 16 bytes at a time.
#include "rules/vectorize/Sites.h"

namespace memlift {
namespace vectors {

SiteProof proofOf(Node::Kind What) {
  const bool Loads = What == Node::Read;
  return {.Effects = uint8_t(Loads ? ReadsGlobal : WritesGlobal),
          .Noun = Loads ? "load" : "store",
          .Manner = " in its wide form, which needs aligned buffers",
          .Streams = true,
          .Within = Loads ? "load_wide" : "store_wide"};
}

namespace {

/// A loop comes before the statements in it.
void find(Planning &Plan, Kernel &In) {
  findLoops(Plan, In);
  findRuns(Plan, In);
}

void propose(Planning &Plan, ArrayRef<Occurrence> Site) {
  Site.front().Match.has_value() ? proposeRuns(Plan, Site) : proposeLoop(Plan, Site);
}

} // namespace
} // namespace vectors

Rule vectorizeRule() {
  return {.Name = "memlift-vectorize",
          .LeftAlone = "loop not vectorized",
          .Knobs = {{"batch", {"16", "8", "4", "32"}}, {"pieces", {"2", "4", "1"}}},
          .CountedAs = "vector",
          .Find = vectors::find,
          .Propose = vectors::propose};
}

} // namespace memlift
