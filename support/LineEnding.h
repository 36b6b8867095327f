#pragma once

#include "llvm/ADT/StringRef.h"

namespace memlift {

/// What new lines at Offset end in. A file may mix the two kinds, so it is the ending of the line that is there.
inline llvm::StringRef lineEndingAt(llvm::StringRef Text, size_t Offset) {
  const size_t End = std::min(Text.find('\n', Offset), Text.rfind('\n'));
  return End != llvm::StringRef::npos && Text.take_front(End).ends_with("\r") ? "\r\n" : "\n";
}

/// The offset of the first carriage return that no line feed follows, or npos.
inline size_t findLoneReturn(llvm::StringRef Text) {
  size_t At = Text.find('\r');
  while (At != llvm::StringRef::npos && Text.substr(At).starts_with("\r\n"))
    At = Text.find('\r', At + 1);
  return At;
}

} // namespace memlift
