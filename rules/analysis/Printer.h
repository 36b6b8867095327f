// In: a kernel's model. Out: its frames, objects and tree, each node with its line and what the analyses say of it.
// Symbols that have no name in the source are numbered, and described at the end. The text is for people and tests.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

void printModel(Arithmetic &Values, llvm::raw_ostream &Out);

} // namespace memlift
