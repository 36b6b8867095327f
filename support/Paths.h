// Questions about paths. Every result is absolute unless it says otherwise.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Chrono.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace memlift {

/// Path as seen from Directory, with its links and `..` left as they are.
std::string absolutePath(llvm::StringRef Directory, llvm::StringRef Path);

/// Follows links as far as the path exists. A relative path starts at the working directory.
std::string canonicalPath(llvm::StringRef Path);

std::string folderOf(llvm::StringRef Path);

/// Whether Path is Folder or lies below it.
bool isWithin(llvm::StringRef Folder, llvm::StringRef Path);

/// The deepest folder that holds all the files, of which there is at least one.
std::string commonFolder(llvm::ArrayRef<std::string> Files);

/// The relative way from Folder to Path.
std::string pathFrom(llvm::StringRef Folder, llvm::StringRef Path);

/// As reports spell it: relative if it lies below the working directory.
std::string shownPath(llvm::StringRef Path);

llvm::Expected<std::string> readFile(llvm::StringRef Path);
std::string readOrEmpty(llvm::StringRef Path);

/// The epoch, if no file is there.
llvm::sys::TimePoint<> lastSaved(llvm::StringRef Path);

/// As far as it can be listed, in no order. Each starts with Folder.
std::vector<std::string> entriesOf(llvm::StringRef Folder);

/// Fails if a source or a header is too large to be worth reading.
llvm::Error checkSourceSize(llvm::StringRef Path);

std::error_code writeAndClose(int Descriptor, llvm::StringRef Text);

/// Creates Path. It replaces a link there, and does not write through it.
llvm::Error createFile(llvm::StringRef Path, llvm::StringRef Text);

/// The top of the git checkout that holds Path; empty if none does.
std::string checkoutAround(std::string Path);

/// As the path of a URI.
std::string percentEncoded(llvm::StringRef Path);

/// Bytes that are not UTF-8 become U+FFFD.
std::string asUtf8(llvm::StringRef Bytes);

} // namespace memlift
