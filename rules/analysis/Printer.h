// In: a kernel's model. Out: its launches, frames, objects and tree, each node with what the analyses say of it.
// Symbols that have no name in the source are numbered, and described at the end. The text is for people and tests.
#pragma once

#include "rules/analysis/Program.h"

namespace memlift {

/// It ends with what the cost model is told of each launch.
void printKernel(Kernel &In, llvm::raw_ostream &Out);

} // namespace memlift
