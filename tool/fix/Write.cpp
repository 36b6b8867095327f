#include "tool/fix/Write.h"

#include "support/Paths.h"
#include "support/Process.h"
#include "tool/fix/DeviceHeader.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <list>
#include <sys/file.h>
#include <sys/wait.h>
#include <thread>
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
  sys::fs::createUniquePath(".memlift-%%%%%%%%.tmp", Name, /*MakeAbsolute=*/false);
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
  if (const std::error_code Unwritten = writeAndClose(dup(Descriptor), Text))
    Failure = Unwritten;
  else if (fsync(Descriptor))
    Failure = errnoAsErrorCode();
  close(Descriptor);
  return Failure ? writeFailure(File, Failure) : Error::success();
}

/// Keeps other runs of memlift from writing in a folder. A file system without locks, or a holder that does not let go,
/// such as `flock . memlift fix`, only loses that.
class FolderLock {
public:
  explicit FolderLock(const std::string &Folder) : Descriptor(open(Folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    using namespace std::chrono_literals;
    for (auto Waited = 0ms; flock(Descriptor, LOCK_EX | LOCK_NB); Waited += 10ms) {
      if (errno != EWOULDBLOCK || Waited >= 5s)
        return;
      std::this_thread::sleep_for(10ms);
    }
    removeLeftovers(Folder);
  }
  FolderLock(const FolderLock &) = delete;
  ~FolderLock() { close(Descriptor); }

private:
  /// Only the holder of the lock stages files, so any that are there belong to a run that was killed.
  static void removeLeftovers(const std::string &Folder) {
    const Regex Staged(R"(/\.memlift-[0-9a-f]{8}\.tmp$)");
    for (const std::string &Entry : entriesOf(Folder))
      if (Staged.match(Entry))
        std::ignore = sys::fs::remove(Entry);
  }

  int Descriptor;
};

struct Move {
  std::string From, To;
};

/// A kernel and its helper may be in two files, and one rewritten without the other can be wrong. So the moves are made
/// by a process in a session of its own, which goes on if memlift or its process group is killed.
Error moveTogether(ArrayRef<Move> Moves) {
  pid_t Child = fork();
  if (!Child) {
    setsid();
    for (const auto &[From, To] : Moves)
      if (std::rename(From.c_str(), To.c_str()))
        _exit(errno);
    _exit(0);
  }
  int Status = 0;
  bool Ended = Child > 0 && sys::RetryAfterSignal(-1, waitpid, Child, &Status, 0) > 0;
  std::error_code Cause(!Ended ? errno : WIFEXITED(Status) ? WEXITSTATUS(Status) : EINTR, std::generic_category());
  std::string Done;
  for (const auto &[From, To] : Moves) {
    if (sys::fs::exists(From))
      return createStringError(toString(writeFailure(To, Cause)) + Done);
    Done += "; " + shownPath(To) + " was written";
  }
  return Error::success();
}

bool holds(const std::string &File, const std::string &Text) { return expectedToOptional(readFile(File)) == Text; }

/// Another run may have added parts to a copy of the header in the meantime. That is no obstacle, and they stay.
std::optional<HeaderCopy> copyToJoin(const std::string &File) {
  const HeaderCopy Copy(isHeaderCopy(File) ? expectedToOptional(readFile(File)) : std::nullopt);
  return Copy.State == HeaderCopy::Untouched && Copy.mayReplace() ? std::optional(Copy) : std::nullopt;
}

Error replaceAll(const FileTexts &Before, const FileTexts &After) {
  std::set<std::string> Folders; // In one order for every run.
  for (const std::string &File : make_first_range(After))
    Folders.insert(folderOf(File));
  std::list<FolderLock> Locks(Folders.begin(), Folders.end());

  std::vector<Move> Moves;
  scope_exit Tidy([&] {
    for (const Move &Each : Moves)
      if (!Each.From.empty())
        std::ignore = sys::fs::remove(Each.From);
  });
  for (auto [File, Text] : After) {
    if (const std::optional<HeaderCopy> Copy = copyToJoin(File))
      Text = Copy->with(HeaderContents(Text).Parts);
    if (!holds(File, Text))
      if (Error Failure = stage(File, Text, Moves.emplace_back(Move{"", File}).From))
        return Failure;
  }
  for (const Move &Each : Moves)
    if (Error Failure = checkReplaceable(Each.To, Before))
      return createStringError(shownPath(Each.To) + ": " + toString(std::move(Failure)));

  partition(Moves, [](const Move &Each) { return isHeaderCopy(Each.To); });
  return moveTogether(Moves);
}

/// Root may write anything, but what has no write bit is still not meant to change.
bool isReadOnly(const std::string &Path) {
  ErrorOr<sys::fs::perms> Mode = sys::fs::getPermissions(Path);
  return !Mode || !(*Mode & sys::fs::all_write) || !sys::fs::can_write(Path);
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
  if ((Exists != (Known != Before.end()) || (Exists && !holds(File, Known->second))) && !copyToJoin(File))
    return createStringError("it changed while memlift ran, so it is left as it is; run memlift again");
  if (Exists && isReadOnly(File))
    return createStringError("it is read-only; make it writable, or use --diff");
  if (isReadOnly(folderOf(File)))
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
