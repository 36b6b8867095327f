// Other names for variables and built-in indices, in text that may have been edited already.
#pragma once

#include "rules/edit/EditList.h"

#include "llvm/ADT/StringMap.h"

namespace memlift {

/// By the old name, which may have one member: "row", "threadIdx.x". A member or a qualified name is another name.
using Renames = llvm::StringMap<std::string>;

Snippet renamed(const Snippet &Text, const Renames &Names);
/// Renames them in the range's own text, and in the edits that it has so far.
void rename(const SourceText &Source, TextRange Range, const Renames &Names, EditList &Edits);

} // namespace memlift
