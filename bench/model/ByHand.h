// In: the text of streams.tsv, and the source of its kernels. Out: a forecast for each of its hand-made versions.
// No rule is asked, so the timings stay of use whatever the rules write. streams.py gives the format.
#pragma once

#include "bench/model/Recorded.h"

#include "llvm/Support/Error.h"

namespace memlift::recorded {

/// An entry for each row, at the launch that it was timed at. Then one for each at the guessed launches.
llvm::Expected<std::vector<Recorded>> describeByHand(llvm::StringRef Table, llvm::StringRef Source);

} // namespace memlift::recorded
