// In: a kernel's model. Out: its launches, frames, objects and tree, each node with what the analyses say of it.
// Symbols that have no name in the source are numbered, and described at the end. The text is for people and tests.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/model/Launches.h"

namespace memlift {

void printModel(Arithmetic &Values, ArrayRef<ExpectedLaunch> Launches, llvm::raw_ostream &Out);

} // namespace memlift
