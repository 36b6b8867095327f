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

} // namespace vectors

Rule vectorizeRule() {
  return {.Name = "memlift-vectorize",
          .LeftAlone = "loop not vectorized",
          .CountedAs = "wide access",
          .Find = vectors::findRuns,
          .Propose = vectors::proposeRuns};
}

} // namespace memlift
