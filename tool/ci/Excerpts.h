// A place in a source as other programs name it: by characters, or by its code wherever that has moved.
#pragma once

#include "tool/project/Unit.h"

namespace memlift::ci {

/// What a site is known by from one run to the next. Baselines store it, so its spelling can never change.
struct SiteKey {
  std::string File, Kernel, Rule;
  std::string Code; ///< The statement or loop header, without comments, braces and layout.
  auto operator<=>(const SiteKey &) const = default;
};

/// From 1. A column counts UTF-16 code units, or bytes if the line is not UTF-8, and never a byte order mark.
struct Position {
  unsigned Line = 1, Column = 1;
};

class Excerpts {
public:
  /// Parsed stands in for the files on disk, and must outlive it.
  explicit Excerpts(const FileTexts &Parsed) : Parsed(Parsed) {}

  /// Empty if it cannot be read.
  const std::string &textOf(const std::string &File);
  Position positionOf(const std::string &File, size_t Offset);
  unsigned columnOf(const Location &Where);
  /// Its File is relative to Folder.
  SiteKey keyOf(const Finding &Site, llvm::StringRef Folder);
  /// Whether a key's Code still stands somewhere in the file.
  bool hasCode(const std::string &File, llvm::StringRef Code);

private:
  llvm::ArrayRef<size_t> lineStartsOf(const std::string &File);

  const FileTexts &Parsed;
  FileTexts Read, Codes;
  std::map<std::string, std::vector<size_t>> LineStarts;
};

} // namespace memlift::ci
