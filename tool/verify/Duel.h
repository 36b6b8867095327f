// In: one launch of one kernel in one build. Out: whether both versions did the same, and whose fault it is if not.
#pragma once

#include "tool/verify/Device.h"

namespace memlift::checking {

Outcome duel(CpuDevice &Cpu, const PairedKernel &Subject, const PairedKernel::Versions &Entries,
             const PreparedLaunch &Given, Terms How);

} // namespace memlift::checking
