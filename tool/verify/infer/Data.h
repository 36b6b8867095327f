// In: a launch that works. Out: the same with other data and other choices, so that each branch is taken.
#pragma once

#include "tool/verify/infer/Keeper.h"

namespace memlift::checking {

/// Buffers of one sign, with zeros, and with the constants that the kernel compares their elements with.
void varyData(Keeper &Out, const Sample &From);
/// Flags, enumerators, a factor of zero, and optional pointers.
void varyChoices(Keeper &Out, const Sample &From);
/// Each number at the constants that the kernel compares it with.
void varyComparands(Keeper &Out, const Sample &From);
/// Random trials, for the branches that only some combination of arguments takes.
void reachTheRest(Keeper &Out, std::vector<Trial> Starts);
/// Ties, large and tiny magnitudes, infinities and NaNs in the buffers, and numbers below zero in the arguments.
void varyExtremes(Keeper &Out, const Sample &From);

} // namespace memlift::checking
