// In: the wavefronts of both versions on one launch, by instruction. Out: their totals, and the lines that changed.
#pragma once

#include "tool/verify/Check.h"
#include "tool/verify/cpu/Executor.h"

namespace memlift::checking {

ConflictCount compareConflicts(const cpu::Run &Original, const cpu::Run &Rewritten, const Comparison &Versions);

} // namespace memlift::checking
