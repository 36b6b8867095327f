// nvcc takes `<< <` and `>> >` for a launch's chevrons, and some formatters write them so. Clang does not.
#pragma once

#include "llvm/ADT/DenseMap.h"

#include <string>

namespace clang {
class FileEntry;
class Preprocessor;
} // namespace clang

namespace memlift {

using OriginalTexts = llvm::DenseMap<const clang::FileEntry *, std::string>;

/// Has Clang read the user's files with their chevrons joined. All else keeps its offset. Originals, unless it is
/// null, gets the text of each file that changes. Call it before the main file is entered.
void joinChevrons(clang::Preprocessor &Macros, OriginalTexts *Originals = nullptr);

} // namespace memlift
