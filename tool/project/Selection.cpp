#include "tool/project/Selection.h"

#include "support/Paths.h"
#include "support/Process.h"
#include "tool/project/IncludeScan.h"

#include "clang/Tooling/JSONCompilationDatabase.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <map>

using namespace llvm;

namespace memlift {
namespace {

/// The path of compile_commands.json or of a Ninja file, or nothing if the files are to stand alone.
Expected<std::string> findDatabase(const Request &Asked) {
  if (!Asked.Database.empty()) {
    std::string File = Asked.Database + (sys::fs::is_directory(Asked.Database) ? "/compile_commands.json" : "");
    if (std::string Ninja = Asked.Database + "/build.ninja"; !sys::fs::exists(File) && sys::fs::exists(Ninja))
      return canonicalPath(Ninja);
    if (!sys::fs::exists(File))
      return createStringError(File + " does not exist; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and " +
                               "`bear -- make` does for other builds");
    return canonicalPath(File);
  }
  if (!Asked.Flags)
    for (const char *File : {"compile_commands.json", "build/compile_commands.json"})
      if (sys::fs::exists(File))
        return canonicalPath(File);
  return "";
}

/// PyTorch's extensions, for one, write only a Ninja file. Ninja lists its commands without building anything.
Expected<std::string> readDatabase(const std::string &Path) {
  if (!Path.ends_with(".ninja"))
    return readFile(Path);
  Expected<Exit> Listed = runProcess({{"ninja", "-f", Path, "-t", "compdb", "-x"}, folderOf(Path)});
  if (!Listed)
    return createStringError(toString(Listed.takeError()) + "; it has to be on PATH to list the commands of " +
                             shownPath(Path));
  if (Listed->Code)
    return createStringError("Ninja cannot read " + shownPath(Path) + ":\n" + StringRef(Listed->Output).trim());
  return std::move(Listed->Output);
}

/// The `.cu` files in Folder, in order, without those in hidden folders and CMake's probes.
std::vector<std::string> sourcesIn(const std::string &Folder, bool Recursive) {
  std::vector<std::string> Files;
  std::error_code Failure;
  for (sys::fs::recursive_directory_iterator Entry(Folder, Failure, /*follow_symlinks=*/false), End; Entry != End;
       Entry.increment(Failure)) {
    StringRef Name = sys::path::filename(Entry->path());
    if (!Recursive || Name.starts_with(".") || Name == "CMakeFiles")
      Entry.no_push();
    if (Name.ends_with(".cu") && !Name.starts_with(".") && sys::fs::is_regular_file(Entry->path()))
      Files.push_back(Entry->path());
  }
  llvm::sort(Files);
  return Files;
}

class Selector {
public:
  Selector(const Request &Asked, Problems &Trouble)
      : Flags(Asked.Flags.value_or(std::vector<std::string>())), Trouble(Trouble) {}

  Error load(const std::string &Path) {
    Expected<std::string> Text = readDatabase(Path);
    if (!Text)
      return Text.takeError();
    std::string Message;
    auto Loaded = clang::tooling::JSONCompilationDatabase::loadFromBuffer(*Text, Message,
                                                                          clang::tooling::JSONCommandLineSyntax::Gnu);
    if (!Loaded)
      return createStringError(shownPath(Path) + " is not a compile database: " + Message);
    Database = Path;
    std::set<std::vector<std::string>> Seen;
    for (clang::tooling::CompileCommand &Line : Loaded->getAllCompileCommands()) {
      append_range(Line.CommandLine, Flags);
      std::string Directory = absolutePath(folderOf(Path), Line.Directory);
      Expected<std::optional<Command>> Build = readCommand(Directory, Line.Filename, Line.CommandLine);
      if (!Build) {
        Unreadable.push_back({{canonicalPath(absolutePath(Directory, Line.Filename))}, toString(Build.takeError())});
      } else if (*Build) {
        // A file that two targets build alike is parsed once.
        std::vector<std::string> Key = (*Build)->words();
        append_values(Key, (*Build)->File, (*Build)->Directory);
        if (Seen.insert(std::move(Key)).second)
          Known.push_back({std::move(**Build)});
      }
    }
    warnIfCopied();
    return Error::success();
  }

  void chooseAll() {
    for (Candidate &Entry : Known)
      Entry.Named = true;
    append_range(Trouble.Errors, Unreadable);
    if (Known.empty() && Unreadable.empty())
      Trouble.error(Database, "it holds no nvcc or Clang command for a CUDA file; name the files to read them alone");
  }

  void choose(const std::string &Spelled) {
    sys::fs::file_status Status;
    if (std::error_code Failure = sys::fs::status(Spelled, Status))
      return Trouble.error(canonicalPath(Spelled), "cannot read it: " + Failure.message());
    std::string Path = canonicalPath(Spelled);
    Paths.push_back(Path);
    bool InDatabase = chooseCommandsWithin(Path);
    if (sys::fs::is_directory(Status))
      chooseFolder(Path, InDatabase);
    else if (!sys::fs::is_regular_file(Status))
      Trouble.error(Path, "it is not a regular file");
    else if (!InDatabase)
      chooseFile(Spelled, Path);
  }

  Selection finish() {
    Selection Result;
    std::vector<std::string> Sources;
    for (Candidate &Entry : Known) {
      if (!Entry.Build.Lone)
        Sources.push_back(Entry.Build.File);
      if (Entry.Named || Entry.Includer)
        Result.Chosen.push_back({std::move(Entry.Build), Entry.Named});
      else
        Result.Others.push_back(std::move(Entry.Build));
    }
    Result.Paths = std::move(Paths);
    Result.Root = Sources.empty() ? "" : commonFolder(Sources);
    return Result;
  }

private:
  struct Candidate {
    Command Build;
    bool Named = false, Includer = false;
  };

  /// After `cp -r`, the copy's database still names the original's files.
  void warnIfCopied() {
    std::string Home = folderOf(Database), Here = canonicalPath(".");
    auto IsNear = [&](const Candidate &Entry) {
      const Command &Build = Entry.Build;
      return isWithin(Home, Build.Directory) || isWithin(Build.Directory, Home) || isWithin(Home, Build.File) ||
             isWithin(Here, Build.File);
    };
    if (!Known.empty() && none_of(Known, IsNear))
      Trouble.warn(Database, "its commands run in " + Known.front().Build.Directory +
                                 ", so it may belong to another copy of the project; configure the project again");
  }

  bool chooseCommandsWithin(const std::string &Path) {
    bool Any = false;
    for (Candidate &Entry : Known)
      if (!Entry.Build.Lone && isWithin(Path, Entry.Build.File))
        Any = Entry.Named = true;
    for (const Problem &Entry : Unreadable)
      if (isWithin(Path, Entry.Where.File)) {
        Trouble.Errors.push_back(Entry);
        Any = true;
      }
    return Any;
  }

  bool chooseIncluders(const std::string &Path) {
    bool Any = false;
    for (Candidate &Entry : Known)
      if (any_of(Scan.filesOf(Entry.Build), [&](const std::string &File) { return isWithin(Path, File); }))
        Any = Entry.Includer = true;
    return Any;
  }

  void chooseFolder(const std::string &Folder, bool InDatabase) {
    std::vector<std::string> Sources = sourcesIn(Folder, /*Recursive=*/true);
    if (!InDatabase)
      for (const std::string &File : Sources)
        addLone(File, /*Named=*/true);
    addNeighbours(Folder);
    if (!chooseIncluders(Folder) && !InDatabase && Sources.empty())
      return Trouble.error(Folder,
                           "it holds no .cu file, and no header that one includes; name a header to read it alone");

    std::set<std::string> Read;
    for (const Candidate &Entry : Known)
      if (InDatabase && (Entry.Named || Entry.Includer))
        Read.merge(Scan.filesOf(Entry.Build));
    for (const Problem &Entry : Unreadable)
      Read.insert(Entry.Where.File);
    erase_if(Sources, [&](const std::string &File) { return !InDatabase || Read.contains(canonicalPath(File)); });
    if (!Sources.empty())
      Trouble.warn(Folder, formatv("{0} skipped, because {1} has no command; name a file to read it alone",
                                   Sources.size() == 1 ? shownPath(Sources.front()) + " is"
                                                       : formatv("{0} and {1} more .cu files are",
                                                                 shownPath(Sources.front()), Sources.size() - 1),
                                   shownPath(Database)));
  }

  void chooseFile(const std::string &Spelled, const std::string &File) {
    bool Source = Spelled.ends_with(".cu");
    if (Source && Database.empty())
      addLone(Spelled, /*Named=*/true);
    addNeighbours(folderOf(File));
    if (!(Source && Database.empty()) && !chooseIncluders(File))
      addLone(Spelled, /*Named=*/true);
  }

  /// Without a database, the files that include a header are looked for where such files usually are.
  void addNeighbours(const std::string &Folder) {
    if (!Database.empty())
      return;
    for (const std::string &Near : {Folder, canonicalPath(".")})
      if (Listed.insert(Near).second)
        for (const std::string &File : sourcesIn(Near, /*Recursive=*/false))
          addLone(File, /*Named=*/false);
  }

  void addLone(const std::string &File, bool Named) {
    auto [Index, New] = LoneIndex.try_emplace(canonicalPath(File), Known.size());
    if (New) {
      Expected<Command> Build = loneCommand(File, Flags);
      if (!Build) {
        LoneIndex.erase(Index);
        std::string Message = toString(Build.takeError());
        if (Named)
          Trouble.error(canonicalPath(File), Message);
        return;
      }
      Known.push_back({std::move(*Build)});
    }
    Known[Index->second].Named |= Named;
  }

  std::vector<std::string> Flags, Paths;
  Problems &Trouble;
  std::string Database;
  std::vector<Candidate> Known;
  std::vector<Problem> Unreadable;
  std::map<std::string, size_t> LoneIndex;
  std::set<std::string> Listed;
  IncludeScan Scan;
};

} // namespace

bool Selection::holds(StringRef File) const {
  return any_of(Paths, [&](const std::string &Path) { return isWithin(Path, File); });
}

Expected<Selection> select(const Request &Asked, Problems &Trouble) {
  Expected<std::string> Database = findDatabase(Asked);
  if (!Database)
    return Database.takeError();
  Selector Files(Asked, Trouble);
  if (!Database->empty())
    if (Error Failure = Files.load(*Database))
      return Failure;
  if (Asked.Paths.empty() && !Database->empty())
    Files.chooseAll();
  else if (Asked.Paths.empty())
    Files.choose(".");
  for (const std::string &Path : Asked.Paths)
    Files.choose(Path);
  return Files.finish();
}

} // namespace memlift
