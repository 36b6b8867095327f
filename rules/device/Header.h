// In: code that calls `memlift::`. Out: the parts of memlift.cuh that it needs, joined into one header.
//
// A part is a .cuh file in this folder or a rule's. Its first line is its entry in the list of contents, and the rest
// goes into namespace memlift. The names that it gives, the parts that it needs and the macros that it sets aside are
// read from its text. A released part keeps its name and all that it gives; changing one raises MEMLIFT_HEADER_VERSION.
#pragma once

#include "rules/Finding.h"

#include "llvm/ADT/ArrayRef.h"

#include <set>

namespace memlift {

constexpr llvm::StringLiteral HeaderFileName = "memlift.cuh";
bool isHeaderCopy(llvm::StringRef File);

/// By their files' stems.
using HeaderParts = std::set<std::string>;

HeaderParts allParts();

/// Whether Code has a using-directive or an alias for the namespace.
bool opensNamespace(llvm::StringRef Code);

/// The parts whose names Code uses, in any branch of an `#if`. IsOpen says that one of its headers opens the namespace.
HeaderParts partsNamedBy(llvm::StringRef Code, bool IsOpen = false);
HeaderParts partsNamedBy(llvm::ArrayRef<Edit> Edits);

/// The text of a memlift.cuh with these parts, and those that they need.
std::string deviceHeader(const HeaderParts &Wanted);

/// Whether the header sets aside a macro of this name.
bool isHeaderName(llvm::StringRef Name);

/// What the text of a memlift.cuh says of itself.
struct HeaderContents {
  explicit HeaderContents(llvm::StringRef Text);

  unsigned Version;     ///< Its MEMLIFT_HEADER_VERSION, or 0 if it has none.
  HeaderParts Parts;    ///< All of them, for a copy from before there were parts.
  bool IsOlder = false; ///< Than this memlift's.
  bool IsNewer = false; ///< It has a later version, or a part that this memlift does not know.
};

} // namespace memlift
