#include "tool/project/Write.h"

#include "tool/project/Paths.h"
#include "tool/project/Process.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <unistd.h>

using namespace llvm;

namespace memlift {
namespace {

Error writeFailure(StringRef File, std::error_code Cause) {
  return createStringError("cannot write " + shownPath(File) + ": " + Cause.message());
}

/// Writes Text beside File, with File's mode and owner. Temporary is set as soon as there is a file to remove.
Error stage(const std::string &File, StringRef Text, std::string &Temporary) {
  int Descriptor = -1;
  SmallString<256> Name;
  // LLVM would fill in any % in the folder's name too.
  sys::fs::createUniquePath(".memlift-%%%%%%%%", Name, /*MakeAbsolute=*/false);
  std::string Path = absolutePath(folderOf(File), Name);
  if (std::error_code Failure = sys::fs::openFileForWrite(Path, Descriptor, sys::fs::CD_CreateNew))
    return writeFailure(File, Failure);
  Temporary = Path;

  std::error_code Failure;
  if (sys::fs::file_status Old; !sys::fs::status(File, Old)) {
    // Only root may give a file away, and anyone else who can write it then becomes its owner, as with any editor.
    std::ignore = sys::fs::changeFileOwnership(Descriptor, Old.getUser(), Old.getGroup());
    Failure = sys::fs::setPermissions(Descriptor, Old.permissions());
  }
  raw_fd_ostream Out(Descriptor, /*shouldClose=*/true);
  Out << Text;
  Out.flush();
  if (fsync(Descriptor))
    Failure = errnoAsErrorCode();
  Out.close();
  if (Out.has_error())
    Failure = Out.error();
  Out.clear_error();
  return Failure ? writeFailure(File, Failure) : Error::success();
}

Error replaceAll(const FileTexts &Before, const FileTexts &After) {
  std::vector<std::pair<std::string, std::string>> Moves; // From, to.
  scope_exit Tidy([&] {
    for (const std::string &Temporary : make_first_range(Moves))
      if (!Temporary.empty())
        std::ignore = sys::fs::remove(Temporary);
  });
  for (const auto &[File, Text] : After)
    if (Error Failure = stage(File, Text, Moves.emplace_back("", File).first))
      return Failure;
  for (const std::string &File : make_first_range(After))
    if (Error Failure = checkReplaceable(File, Before))
      return createStringError(shownPath(File) + ": " + toString(std::move(Failure)));

  partition(Moves, [](const auto &Move) { return sys::path::filename(Move.second) == "memlift.cuh"; });
  for (const auto &[Temporary, File] : Moves)
    if (std::error_code Failure = sys::fs::rename(Temporary, File))
      return writeFailure(File, Failure);
  return Error::success();
}

/// As git writes it: quoted if it has to be, and ended by a tab if it holds a space.
std::string patchLabel(const std::string &Path) {
  std::string Escaped;
  raw_string_ostream(Escaped).write_escaped(Path);
  return Escaped != Path ? '"' + Escaped + '"' : StringRef(Path).contains(' ') ? Path + '\t' : Path;
}

} // namespace

Error checkReplaceable(const std::string &File, const FileTexts &Before) {
  auto Known = Before.find(File);
  sys::fs::file_status Status;
  bool Exists = !sys::fs::status(File, Status, /*follow=*/false);
  if (Exists != (Known != Before.end()) || (Exists && expectedToOptional(readFile(File)) != Known->second))
    return createStringError("it changed while memlift ran, so it is left as it is; run memlift again");
  // Root may write anything, but a file with no write bit is still not meant to change.
  if (Exists && (!(Status.permissions() & sys::fs::all_write) || !sys::fs::can_write(File)))
    return createStringError("it is read-only; make it writable, or use --diff");
  if (!sys::fs::can_write(folderOf(File)))
    return createStringError("its folder is read-only; make that writable, or use --diff");
  return Error::success();
}

Error writeFiles(const FileTexts &Before, const FileTexts &After) {
  std::optional<Error> Result;
  withoutInterruption([&] { Result.emplace(replaceAll(Before, After)); });
  return std::move(*Result);
}

Expected<std::string> makePatch(const FileTexts &Before, const FileTexts &After, StringRef Folder) {
  Expected<std::string> Scratch = temporaryFolder();
  if (!Scratch)
    return Scratch.takeError();
  std::string Patch;
  for (const auto &[File, Text] : After) {
    auto Old = Before.find(File);
    bool New = Old == Before.end();
    if (Error Failure =
            joinErrors(createFile(*Scratch + "/a", New ? "" : Old->second), createFile(*Scratch + "/b", Text)))
      return Failure;
    std::string Name = pathFrom(Folder, File);
    Expected<Exit> Diff =
        runProcess({{"diff", "--unified", "--text", "--label", New ? "/dev/null" : patchLabel("a/" + Name), "--label",
                     patchLabel("b/" + Name), "a", "b"},
                    *Scratch,
                    {"LC_ALL=C"}});
    if (!Diff)
      return Diff.takeError();
    if (Diff->Code > 1)
      return createStringError("diff failed: " + Diff->Output);
    Patch += Diff->Output;
  }
  return Patch;
}

} // namespace memlift
