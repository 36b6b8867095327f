#include "tool/project/Mirror.h"

#include "support/Paths.h"
#include "support/Process.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memlift {
namespace {

/// Unity builds and generated sources include the project's files by absolute paths.
std::string includeFrom(StringRef Root, StringRef Text) {
  static const Regex Directive("^(\xEF\xBB\xBF)?[ \t]*#[ \t]*include[ \t]*[\"<]/");
  std::string Result;
  for (StringRef Line : split(Text, '\n')) {
    SmallVector<StringRef, 2> Match;
    size_t PathStart = Directive.match(Line, &Match) ? Match.front().size() - 1 : Line.size();
    Result += (Line.take_front(PathStart) + (Match.empty() ? "" : Root) + Line.drop_front(PathStart) + "\n").str();
  }
  return Result;
}

/// Puts a link to Target at Path or, with no target, a folder.
Error replaceEntry(const std::string &Path, StringRef Target = "") {
  std::error_code Failure = sys::fs::remove(Path);
  if (!Failure)
    Failure = Target.empty() ? sys::fs::create_directory(Path) : sys::fs::create_link(Target, Path);
  return Failure ? createFileError(Path, Failure) : Error::success();
}

} // namespace

Expected<Mirror> Mirror::of(const Unit &Parsed) {
  Mirror Result;
  if (Error Failure = temporaryFolder().moveInto(Result.Root))
    return Failure;
  if (Error Failure = Result.follow(Parsed.Build.Directory))
    return Failure;
  for (const std::set<std::string> &Spellings : make_second_range(Parsed.Reads))
    for (const std::string &Path : Spellings)
      if (Error Failure = Result.follow(Path))
        return Failure;

  for (const std::string &File : Parsed.AbsoluteIncluders)
    if (Error Failure = readFile(File).moveInto(Result.AbsoluteIncluders[File]))
      return Failure;
  if (Error Failure = Result.show({}))
    return Failure;
  return Result;
}

/// Makes Folder, whose parent is open, a folder of the mirror's own.
Error Mirror::open(const std::string &Folder) {
  if (!Opened.insert(Folder).second)
    return Error::success();
  if (Error Failure = Folder == "/" ? Error::success() : replaceEntry(inside(Folder)))
    return Failure;
  // A folder that cannot be listed gets only the links that follow() needs.
  for (const std::string &Entry : entriesOf(Folder))
    if (Error Failure = replaceEntry(inside(Entry), Entry))
      return Failure;
  return Error::success();
}

/// Walks Path as the kernel does, and keeps every step inside the mirror, so that `..` and links stay there too.
Error Mirror::follow(StringRef Path) {
  std::string Here = "/";
  for (StringRef Step : make_range(sys::path::begin(Path), sys::path::end(Path))) {
    std::string Next = absolutePath(Here, Step);
    Here = canonicalPath(Next);
    bool Link = Step != "." && Step != ".." && Here != Next;
    if (!sys::fs::exists(Here)) // Its parent would not be open, and later steps would lead out of the mirror.
      return createStringError(shownPath(Here) + " was moved or removed while memlift ran");
    if (Error Failure = Link ? follow(Here) : sys::fs::is_directory(Here) ? open(Here) : Error::success())
      return Failure;
    if (!Link && (Opened.contains(Here) || sys::fs::exists(inside(Here))))
      continue;
    if (Error Failure = replaceEntry(inside(Next), Link ? inside(Here) : Here))
      return Failure;
  }
  return Error::success();
}

Error Mirror::show(FileTexts Files) {
  for (const auto &Earlier : std::exchange(Shown, Files))
    if (Error Failure = replaceEntry(inside(Earlier.first), Earlier.first))
      return Failure;
  Files.insert(AbsoluteIncluders.begin(), AbsoluteIncluders.end());
  for (const auto &[File, Text] : Files) {
    std::string Folder = folderOf(File);
    if (Error Failure = follow(Folder))
      return Failure;
    if (!Opened.contains(Folder)) // Or the write would go through a link, into the user's tree.
      return createStringError("the folder " + Folder + " was moved while memlift ran");
    if (Error Failure = createFile(inside(File), AbsoluteIncluders.contains(File) ? includeFrom(Root, Text) : Text))
      return Failure;
  }
  return Error::success();
}

std::string Mirror::inside(StringRef Path) const { return (Path.starts_with("/") ? Root : "") + Path.str(); }

std::string Mirror::outside(StringRef Text) const {
  SmallVector<StringRef> Pieces;
  Text.split(Pieces, Root + "/");
  return join(Pieces, "/");
}

} // namespace memlift
