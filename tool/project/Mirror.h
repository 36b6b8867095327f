// A private view of the file system in which some of a unit's files have other contents.
//
// A rewritten header cannot be put on `-I`, because the original beside its includer wins. So the folders that the
// unit passes through are made again under one root, and filled with links to the user's files.
#pragma once

#include "tool/project/Unit.h"

namespace memlift {

class Mirror {
public:
  static llvm::Expected<Mirror> of(const Unit &Parsed);

  /// From now on, these files and no others have other contents. They may be new.
  llvm::Error show(FileTexts Files);
  const FileTexts &shown() const { return Shown; }

  /// The mirror's spelling of a path. A relative path stays as it is.
  std::string inside(llvm::StringRef Path) const;
  /// Text with every path into the mirror turned back into the user's.
  std::string outside(llvm::StringRef Text) const;

private:
  llvm::Error follow(llvm::StringRef Path);
  llvm::Error open(const std::string &Folder);

  std::string Root;
  std::set<std::string> Opened;
  FileTexts Shown, AbsoluteIncluders;
};

} // namespace memlift
