// In: a unit, and new texts for its files. Out: what only a parse of those tells about the version that they make.
#pragma once

#include "tool/project/Compile.h"

namespace memlift {

/// What Clang has to be given, to parse a unit with these new files.
FileTexts textsToParse(const FileTexts &Files, const FileTexts &Sources);

/// Where a kernel of New has a parameter of memlift.cuh's, reads its launches from the text and sets Build::Hosts. If
/// Old's lacks that parameter, its resources go under the old name, and count the bytes that the launches now give.
llvm::Error addHostCode(const Unit &Parsed, const FileTexts &Texts, llvm::ArrayRef<CompiledFile> Old,
                        llvm::MutableArrayRef<CompiledFile> New);

} // namespace memlift
