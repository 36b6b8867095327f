// Which files a command might read, from the text of its `#include` lines. That is far quicker than a
// parse. It follows every branch of an `#if`, and no include that a macro names.
#pragma once

#include "tool/project/Command.h"

#include "llvm/ADT/StringMap.h"

#include <set>

namespace memlift {

/// Whether Text has Word, and not only as a part of a longer name.
bool containsWord(llvm::StringRef Text, llvm::StringRef Word);

class IncludeScan {
public:
  IncludeScan() = default;
  /// Deleted are real paths, of files that an include still finds.
  explicit IncludeScan(std::set<std::string> Deleted) : Deleted(std::move(Deleted)) {}

  /// Real paths, with the source's own.
  std::set<std::string> filesOf(const Command &Build);

private:
  const std::vector<std::string> &namesIn(const std::string &File);
  /// The real path, or nothing if no file is there.
  const std::string &resolve(const std::string &Path);

  std::set<std::string> Deleted;
  llvm::StringMap<std::vector<std::string>> Names;
  llvm::StringMap<std::string> RealPaths;
};

} // namespace memlift
