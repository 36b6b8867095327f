// In: the commands of some CUDA files. Out: which of them includes a given file, as the files on disk are now.
#pragma once

#include "tool/project/IncludeScan.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Chrono.h"

#include <map>

namespace memlift {

/// clangd asks at every change to a file, so answers are kept until one of the project's files is saved.
class Includers {
public:
  explicit Includers(std::vector<Command> Builds) : Builds(std::move(Builds)) {}

  /// The `.cu` files in File's folder.
  static Includers beside(llvm::StringRef File);

  llvm::ArrayRef<Command> builds() const { return Builds; }
  IncludeScan &scan() { return Scan; }

  /// The first build of another file that includes File, which is a real path. Null if there is none.
  const Command *of(const std::string &File);

private:
  void read();

  const std::vector<Command> Builds;
  IncludeScan Scan;
  std::map<std::string, llvm::sys::TimePoint<>> Saved; ///< Every file that a build reads.
  llvm::StringSet<> Forced;                            ///< Every file name that a flag may include.
  std::map<std::string, const Command *> Answers;
};

/// Why a file that Other includes gets no edit.
std::string includedBy(const Command &Other);

} // namespace memlift
