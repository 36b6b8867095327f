// In: a launch that works. Out: the variations of it on which rewrites go wrong.
#pragma once

#include "tool/verify/infer/Keeper.h"

namespace memlift::checking {

void varyFully(Search &Finder, Sample Start, Harvest &Kept);
/// Only its data, choices, edges and addresses, as another launch has had the rest.
void varyLightly(Search &Finder, Sample Start, Harvest &Kept);

} // namespace memlift::checking
