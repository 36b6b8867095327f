// Puts new contents in the user's files, or says how they would change. Before holds the contents that the new ones
// were made from; a file that it lacks is new.
#pragma once

#include "tool/project/Unit.h"

namespace memlift {

/// Fails if File is read-only, or is no longer as Before has it.
llvm::Error checkReplaceable(const std::string &File, const FileTexts &Before);

/// Each file is replaced in one step and keeps its mode, and none is until all the new contents are on the disk.
/// A kill leaves all of them old or all new. One that another run has already made as After has it is no obstacle.
llvm::Error writeFiles(const FileTexts &Before, const FileTexts &After);

/// A unified diff for `git apply` or `patch -p1` in Folder, which holds all the files.
llvm::Expected<std::string> makePatch(const FileTexts &Before, const FileTexts &After, llvm::StringRef Folder);

} // namespace memlift
