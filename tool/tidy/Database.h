// In: a compile database, or a lone file's flags. Out: commands with which Clang reads each CUDA file as the memlift
// command does. Every other command passes through as it is.
#pragma once

#include "clang/Tooling/CompilationDatabase.h"

namespace memlift {

/// Listed may infer commands for the files that it lacks. Prefix is where memlift is installed.
std::unique_ptr<clang::tooling::CompilationDatabase>
translating(std::unique_ptr<clang::tooling::CompilationDatabase> Listed, llvm::StringRef Prefix);

/// For a `.cu` or `.cuh` file that no database covers. The file is the last of Words.
std::vector<std::string> translateLone(llvm::ArrayRef<std::string> Words, llvm::StringRef Directory,
                                       llvm::StringRef Prefix);

} // namespace memlift
