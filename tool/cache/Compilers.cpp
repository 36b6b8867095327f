#include "tool/cache/Compilers.h"

#include "support/Paths.h"
#include "tool/cache/Cache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <sys/stat.h>

using namespace llvm;

namespace memlift::cache {
namespace {

/// By the clock that stamps files, which lags behind the exact one.
const timespec RunStart = []() noexcept {
  timespec Now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &Now);
  return Now;
}();

/// Nobody can set the time of a file's last change back. Some file systems round it down, by up to two seconds.
bool isInRun(timespec Change) {
  const auto [Seconds, Nanoseconds] = Change;
  return std::pair(Seconds + (Nanoseconds ? 0 : 2), Nanoseconds) > std::pair(RunStart.tv_sec, RunStart.tv_nsec);
}

/// An old file takes another's place if a link on the way to it is made anew, or a folder is renamed.
bool hasChangedInRun(const std::string &File) {
  struct stat Status{};
  if (stat(File.c_str(), &Status) || isInRun(Status.st_ctim))
    return true;
  for (std::string Step = File; Step.size() > 1; Step = folderOf(Step)) {
    if (lstat(Step.c_str(), &Status))
      return true;
    // A folder that has only gained or lost an entry has both its times from that.
    const bool OnlyEntries = S_ISDIR(Status.st_mode) && Status.st_ctim.tv_sec == Status.st_mtim.tv_sec &&
                             Status.st_ctim.tv_nsec == Status.st_mtim.tv_nsec;
    if (isInRun(Status.st_ctim) && !OnlyEntries)
      return true;
  }
  return false;
}

bool mentionsTime(StringRef Text) {
  return any_of(TimeMacros, [&](StringRef Name) { return Text.contains(Name); });
}

std::string stampOnPath(StringRef Program, StringRef Path, StringRef Directory) {
  const ErrorOr<std::string> Found = sys::findProgramByName(Program, to_vector(split(Path, ':')));
  return Found ? diskOfRun().answer(Question::Program, absolutePath(Directory, *Found)) : "";
}

struct SearchPath {
  std::set<std::string> Folders; ///< With those that are missing now. Empty if the preprocessor did not say.
  std::vector<std::string> Programs;
};

const SearchPath &searchPathOf(Invocation Call) {
  static std::mutex Lock;
  static std::map<std::string, SearchPath> Known;
  const std::lock_guard Held(Lock);
  const auto [Entry, New] = Known.try_emplace(encode(Call));
  if (!New)
    return Entry->second;
  append_values(Call.Words, "-E", "-v", "-o", "/dev/null", "/dev/null");
  Call.Environment.emplace_back("LC_ALL=C");
  const std::string Said = expectedToOptional(runProcess(Call)).value_or(Exit()).Output;
  const size_t End = Said.find("\nEnd of search list.");
  bool InList = false;
  for (StringRef Line : split(StringRef(Said).take_front(End == std::string::npos ? 0 : End), '\n'))
    if (Line.ends_with("search starts here:"))
      InList = true;
    else if (InList || Line.starts_with("ignoring "))
      Entry->second.Folders.insert(
          absolutePath(Call.Directory, InList ? Line.drop_front() : Line.split('"').second.drop_back()));
    else if (Line.starts_with(" /")) // GCC's driver starts the real compiler.
      Entry->second.Programs.push_back(splitWords(Line).front());
  return Entry->second;
}

/// GCC's list is a Makefile's rule, and Clang's has a path a line. A path that is misread is then not found.
std::set<std::string> listedHeaders(const std::string &Folder) {
  std::set<std::string> Paths;
  const auto Add = [&](StringRef Path) {
    if (!Path.trim().empty() && Path != "headers:")
      Paths.insert(Path.trim().str());
  };
  for_each(splitWords(readOrEmpty(Folder + "/gcc.headers")), Add);
  for_each(split(readOrEmpty(Folder + "/clang.headers"), '\n'), Add);
  return Paths;
}

/// Adds whatever stands between quotes or angle brackets. A macro may hand any of it to an include.
void addQuoted(StringRef Text, std::set<std::string> &Names) {
  for (size_t At = 0; (At = Text.find_first_of("\"<", At)) != StringRef::npos; ++At) {
    const size_t End = Text.find_first_of("\"<>\\\n", At + 1);
    const StringRef Name = Text.slice(At + 1, End);
    if (End != StringRef::npos && Text[End] != '<' && !Name.empty() && Name == Name.trim())
      Names.insert(Name.str());
  }
}

/// Adds the names in a file's directives. Returns false if only a preprocessor could tell what one of them tests for.
bool addNamesIn(StringRef Text, std::set<std::string> &Names) {
  bool Plain = true, Continued = false;
  for (StringRef Line : split(Text, '\n')) {
    if (!Continued && !Line.contains('#'))
      continue;
    Continued = Line.rtrim().ends_with("\\");
    addQuoted(Line, Names);
    for (StringRef Test : drop_begin(split(Line, "__has_include"))) {
      Test.consume_front("_next");
      if (Test = Test.ltrim(); Test.consume_front("("))
        Plain &= Test.ltrim().find_first_of("\"<") == 0;
    }
  }
  return Plain;
}

/// Returns whether the facts that it has noted say all that the compilation rests on.
bool noteAll(std::set<std::string> Files, const Compilation &Done) {
  const SearchPath &Searched = searchPathOf(Done.Preprocessor);
  // Every CUDA compilation reads that header, so without it the list is not one's.
  if (Searched.Folders.empty() || none_of(Files, [](StringRef File) { return File.ends_with("/cuda_runtime.h"); }))
    return false;
  Files.insert(Done.Source);
  Disk Now;
  for (const std::string &Program : Searched.Programs)
    note({Question::Program, Program, diskOfRun().answer(Question::Program, Program)});

  std::set<std::string> Folders = Searched.Folders, Names;
  Folders.insert(Done.Preprocessor.Directory);
  for (std::string Word : Done.Preprocessor.Words) {
    erase(Word, '\\');
    addQuoted(Word, Names);
    if (mentionsTime(Word))
      return false;
  }
  for (const std::string &File : Files) {
    const std::string &Content = Now.answer(Question::Text, File), Real = canonicalPath(File);
    note({Question::Text, File, Content});
    const auto Shown = Done.Shown.find(Real);
    const bool IsShown = Shown != Done.Shown.end();
    const std::optional<std::string> Text = IsShown ? Shown->second : expectedToOptional(readFile(File));
    if (!Text || (!IsShown && hasChangedInRun(File)) || mentionsTime(*Text) ||
        (!addNamesIn(*Text, Names) && Done.IsUsers(Real)))
      return false;
    Folders.insert(folderOf(File));
    // A macro may have put its name together, and any end of its path could be that name.
    for (StringRef End = File; !(End = End.split('/').second).empty();)
      Names.insert(End.str());
  }
  const std::string Subject = encode(Folders, Names);
  note({Question::Headers, Subject, Now.answer(Question::Headers, Subject)});
  return none_of(Now.findHeaders(Folders, Names), hasChangedInRun);
}

} // namespace

std::string identify(const Invocation &Call, StringRef DryRun) {
  if (!isOpen())
    return "";
  StringMap<std::string> Variables{{"PATH", sys::Process::GetEnv("PATH").value_or("")}};
  for (StringRef Entry : Call.Environment)
    Variables[Entry.split('=').first] = Entry.split('=').second;
  std::vector<std::vector<std::string>> Steps{Call.Words};
  for (StringRef Line : split(DryRun, '\n')) {
    if (!Line.consume_front("#$ ") || Line.trim().empty())
      continue;
    if (const auto [Name, Value] = Line.split('='); Name != Line && !Name.contains(' '))
      Variables[Name] = Value;
    else
      Steps.push_back(splitWords(Line));
  }
  Steps.push_back({Variables["_HERE_"] + "/nvcc", Variables["NVVMIR_LIBRARY_DIR"] + "/libdevice.10.bc"});
  Steps.push_back({"nvlink"});

  Encoder All;
  All.add(stampOnPath(Call.Words.front(), sys::Process::GetEnv("PATH").value_or(""), Call.Directory));
  for (std::vector<std::string> &Words : Steps) {
    StringRef Program = Words.front();
    All.add(stampOnPath(Program.consume_front("$CICC_PATH") ? Variables["CICC_PATH"] + Program.str() : Program.str(),
                        Variables["PATH"], Call.Directory));
    erase_if(Words, [](StringRef Word) { return Word.contains("tmpxft_"); }); // nvcc's temporary files.
    All.add(Words);
    SmallVector<StringRef> Pieces;
    for (StringRef Word : drop_begin(Words, !Words.empty()))
      SplitString(Word, Pieces, "=,@");
    for (StringRef Piece : Pieces)
      if (const std::string File = absolutePath(Call.Directory, Piece); sys::fs::is_regular_file(File))
        All.add(diskOfRun().answer(Question::Program, File));
  }
  return digestOf(All.Bytes);
}

std::vector<std::string> askForHeaders(const std::string &Folder) {
  // Unlike flags, these reach every preprocessor that nvcc or a wrapper starts. GCC ends the file's name at a space.
  if (!Recording::current() || StringRef(Folder).contains(' '))
    return {};
  return {"SUNPRO_DEPENDENCIES=" + Folder + "/gcc.headers headers", "CC_PRINT_HEADERS=1",
          "CC_PRINT_HEADERS_FILE=" + Folder + "/clang.headers"};
}

void noteHeaders(const std::string &Folder, const Compilation &Done, function_ref<std::string(StringRef)> AsUsers) {
  if (!Recording::current())
    return;
  std::set<std::string> Files;
  for (const std::string &Listed : listedHeaders(Folder))
    if (std::string File = absolutePath(Done.Preprocessor.Directory, AsUsers(Listed)); !isTemporary(File))
      Files.insert(std::move(File));
  if (!noteAll(std::move(Files), Done))
    noteUnrepeatable();
}

} // namespace memlift::cache
