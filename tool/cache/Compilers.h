// What another program's compilation rests on. memlift cannot watch it as it does its own Clang, so it asks.
#pragma once

#include "support/Process.h"

#include <map>
#include <set>

namespace memlift::cache {

/// For a key: a digest of the compiler in Call, of the steps that its `--dryrun` has printed, of their programs, and of
/// the files that their flags name. Empty if the cache is off.
std::string identify(const Invocation &Call, llvm::StringRef DryRun = "");

/// A compilation, with the user's own paths.
struct Compilation {
  /// A preprocessor with its include flags, and no input. It is run once, to list the folders that it searches.
  Invocation Preprocessor;
  std::string Source;
  /// Texts that stood in for files, by real path. The key has to hold them.
  const std::map<std::string, std::string> &Shown;
  llvm::function_ref<bool(const std::string &RealPath)> IsUsers;
};

/// The variables that have GCC and Clang list the headers which they read, in Folder. None, if nothing is recorded.
std::vector<std::string> askForHeaders(const std::string &Folder);

/// Notes those headers, and every other that the compiler could have found in their place or tested for.
/// AsUsers turns a path that the compiler has seen into the user's.
void noteHeaders(const std::string &Folder, const Compilation &Done,
                 llvm::function_ref<std::string(llvm::StringRef)> AsUsers);

} // namespace memlift::cache
