#include "support/Paths.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <filesystem>

using namespace llvm;

namespace memlift {

std::string absolutePath(StringRef Directory, StringRef Path) {
  SmallString<256> Result(Path);
  sys::path::make_absolute(Directory, Result);
  return Result.str().str();
}

std::string canonicalPath(StringRef Path) {
  SmallString<256> Absolute(Path);
  std::error_code Failure = sys::fs::make_absolute(Absolute);
  std::string Real = std::filesystem::weakly_canonical(Absolute.str().str(), Failure).string();
  return Failure ? Absolute.str().str() : Real;
}

std::string folderOf(StringRef Path) { return sys::path::parent_path(Path).str(); }

bool isWithin(StringRef Folder, StringRef Path) {
  return Path.consume_front(Folder.rtrim('/')) && (Path.empty() || Path.front() == '/');
}

std::string commonFolder(ArrayRef<std::string> Files) {
  std::string Folder = folderOf(Files.front());
  for (const std::string &File : Files)
    while (!isWithin(Folder, File))
      Folder = folderOf(Folder);
  return Folder;
}

std::string pathFrom(StringRef Folder, StringRef Path) {
  return std::filesystem::path(Path.str()).lexically_relative(Folder.str()).string();
}

std::string shownPath(StringRef Path) {
  static const std::string Here = canonicalPath(".");
  return !Path.empty() && isWithin(Here, Path) ? pathFrom(Here, Path) : Path.str();
}

Expected<std::string> readFile(StringRef Path) {
  auto Buffer = MemoryBuffer::getFile(Path, /*IsText=*/false, /*RequiresNullTerminator=*/false, /*IsVolatile=*/true);
  if (!Buffer)
    return createStringError("cannot read " + shownPath(Path) + ": " + Buffer.getError().message());
  return (*Buffer)->getBuffer().str();
}

std::string readOrEmpty(StringRef Path) { return expectedToOptional(readFile(Path)).value_or(""); }

sys::TimePoint<> lastSaved(StringRef Path) {
  sys::fs::file_status Status;
  return sys::fs::status(Path, Status) ? sys::TimePoint<>() : Status.getLastModificationTime();
}

std::vector<std::string> entriesOf(StringRef Folder) {
  std::vector<std::string> Entries;
  std::error_code Failure;
  for (sys::fs::directory_iterator Entry(Folder, Failure), End; !Failure && Entry != End; Entry.increment(Failure))
    Entries.push_back(Entry->path());
  return Entries;
}

Error checkSourceSize(StringRef Path) {
  constexpr uint64_t MaxMebibytes = 64;
  if (uint64_t Bytes = 0; !sys::fs::file_size(Path, Bytes) && Bytes > MaxMebibytes << 20)
    return createStringError(shownPath(Path) + " is larger than the limit of " + Twine(MaxMebibytes) +
                             " MiB for a source or a header; keep the kernels apart from so much text");
  return Error::success();
}

std::error_code writeAndClose(int Descriptor, StringRef Text) {
  raw_fd_ostream Out(Descriptor, /*shouldClose=*/true);
  Out << Text;
  Out.close();
  const std::error_code Failure = Out.error();
  Out.clear_error();
  return Failure;
}

Error createFile(StringRef Path, StringRef Text) {
  int Descriptor = -1;
  std::error_code Failure = sys::fs::remove(Path);
  if (!Failure)
    Failure = sys::fs::openFileForWrite(Path, Descriptor, sys::fs::CD_CreateNew);
  if (!Failure)
    Failure = writeAndClose(Descriptor, Text);
  if (Failure)
    return createStringError("cannot write " + shownPath(Path) + ": " + Failure.message());
  return Error::success();
}

std::string checkoutAround(std::string Path) {
  while (!Path.empty() && !sys::fs::exists(Path + "/.git"))
    Path = folderOf(Path);
  return Path;
}

std::string percentEncoded(StringRef Path) {
  std::string Uri;
  for (char Letter : Path)
    Uri += isAlnum(Letter) || StringRef("/-._~").contains(Letter) ? std::string(1, Letter)
                                                                  : "%" + toHex(StringRef(&Letter, 1));
  return Uri;
}

std::string asUtf8(StringRef Bytes) { return json::isUTF8(Bytes) ? Bytes.str() : json::fixUTF8(Bytes); }

} // namespace memlift
