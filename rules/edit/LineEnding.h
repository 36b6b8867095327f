#pragma once

#include "llvm/ADT/StringRef.h"

namespace memlift {

/// What new lines at Offset end in. A file may mix the two kinds, so it is the ending of the line that is there.
inline llvm::StringRef lineEndingAt(llvm::StringRef Text, size_t Offset) {
  const size_t End = std::min(Text.find('\n', Offset), Text.rfind('\n'));
  return End != llvm::StringRef::npos && Text.take_front(End).ends_with("\r") ? "\r\n" : "\n";
}

} // namespace memlift
