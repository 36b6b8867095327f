// In: a launch that works. Out: the same with loops long enough for a rewrite's batches, and then with each thing that
// a batch has to test for: a tail, a partial warp, an odd address, an overlap.
#pragma once

#include "tool/verify/infer/Keeper.h"

namespace memlift::checking {

void varyStreams(Keeper &Out, const Sample &From, bool OnlyRound);

} // namespace memlift::checking
