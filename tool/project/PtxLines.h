// Makes the line information in PTX point into the user's files, which is how the check finds the rewritten copies.
#pragma once

#include "tool/project/Mirror.h"

namespace memlift {

/// Makes each `.file` line name the real path of the user's file. Fails if the compiler went round the mirror.
llvm::Expected<std::string> withUsersPaths(llvm::StringRef Ptx, const Unit &Parsed, const Mirror &View);

/// Clang says only in a comment where code was inlined. So memlift.cuh's code is given the line that called it.
std::string withCallersLines(llvm::StringRef Ptx);

} // namespace memlift
