// A workload as text, for people and tests.
#pragma once

#include "rules/cost/Workload.h"

#include "llvm/Support/raw_ostream.h"

namespace memlift {

/// Nodes are named by their indices, as in the printed model.
void printWorkload(const Workload &Work, llvm::raw_ostream &Out);

} // namespace memlift
