// Which files a command might read, from the text of its `#include` lines. That takes a thousandth of the time of a
// parse. It follows every branch of an `#if`, and no include that a macro names.
#pragma once

#include "tool/project/Command.h"

#include "llvm/ADT/StringMap.h"

#include <set>

namespace memlift {

class IncludeScan {
public:
  /// Real paths, with the source's own.
  std::set<std::string> filesOf(const Command &Build);

private:
  const std::vector<std::string> &namesIn(const std::string &File);

  llvm::StringMap<std::vector<std::string>> Names;
};

} // namespace memlift
