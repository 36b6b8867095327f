// In: the chains of source lines that the PTX gives. Out: places in the user's files, and notes that point at them.
#pragma once

#include "tool/verify/Check.h"
#include "tool/verify/cpu/Executor.h"

namespace memlift::checking {

/// The real path of a file that the PTX names.
const std::string &realPath(llvm::StringRef File);

/// The innermost line that the user wrote.
std::optional<Location> ownLine(const cpu::SourceChain &Chain, const KernelCatalogue &Catalogue);
/// The same for a chain of the rewrite, as a line of the original.
std::optional<Location> originalLine(const cpu::SourceChain &Chain, const Comparison &Versions);

/// Notes for the frames in the user's files. The outermost is always one, unless it is a helper of ours.
void addFrames(const cpu::SourceChain &Chain, llvm::StringRef Message, const KernelCatalogue &Catalogue,
               std::vector<Note> &Notes);
/// Notes for both of a fault's accesses. Who is "original", "rewrite" or "kernel".
std::vector<Note> notesOn(const cpu::Fault &Failure, llvm::StringRef Who, const KernelCatalogue &Catalogue);

} // namespace memlift::checking
