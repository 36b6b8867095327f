// In: what both versions counted on one launch, by instruction. Out: the totals, and the lines that changed.
#pragma once

#include "tool/verify/Check.h"
#include "tool/verify/cpu/Executor.h"

namespace memlift::checking {

ConflictCount compareConflicts(const cpu::Run &Original, const cpu::Run &Rewritten, const Comparison &Versions);
TrafficCount compareTraffic(const cpu::Run &Original, const cpu::Run &Rewritten, const Comparison &Versions);

} // namespace memlift::checking
