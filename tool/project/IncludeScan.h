// Which files a command might read, from the text of its `#include` lines. That is far quicker than a
// parse. It follows every branch of an `#if`, and each name that a macro may give an include.
#pragma once

#include "tool/project/Command.h"
#include "tool/project/ComputedIncludes.h"

#include "llvm/ADT/StringSet.h"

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
  /// Whether a file of some command so far has an `#include` of this real path.
  bool hasIncluded(const std::string &File) const { return Included.contains(File); }

private:
  struct Directives {
    std::vector<std::string> Names;    ///< Of its includes, each with its opening quote or bracket.
    std::vector<std::string> Operands; ///< Of the includes that a macro names.
    std::vector<std::string> Definitions;
  };

  const Directives &directivesIn(const std::string &File);
  /// The real path, or nothing if no file is there.
  const std::string &resolve(const std::string &Path);

  std::set<std::string> Deleted;
  llvm::StringSet<> Included;
  llvm::StringMap<Directives> ByFile;
  ComputedIncludes Computed;
  llvm::StringMap<std::string> RealPaths;
};

} // namespace memlift
