// How old a project's copy of memlift.cuh is. A later version keeps all that an earlier one has.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace memlift {

/// Its MEMLIFT_HEADER_VERSION, or 0 if it has none.
unsigned headerVersion(llvm::StringRef Text);

/// Whether it has all that this memlift's rewrites call.
bool isCurrentHeader(llvm::StringRef Text);

} // namespace memlift
