#include "tool/project/IncludeScan.h"

#include "tool/project/Paths.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

using namespace llvm;

namespace memlift {
namespace {

/// In the compiler's order: were the scan to stop at another file of the same name, it would miss the one that is read.
std::vector<std::string> searchPath(const Command &Build, bool Quoted) {
  auto KindOf = [](StringRef Name) { return is_contained({"-iquote", "-isystem", "-idirafter"}, Name) ? Name : "-I"; };
  std::vector<std::string> Folders;
  auto Add = [&](StringRef Kind, StringRef Variable = "") {
    for (const Flag &Given : Build.Flags)
      if (Given.Use == Flag::Role::Include && KindOf(Given.Name) == Kind)
        Folders.push_back(absolutePath(Build.Directory, Given.Value));
    if (std::optional<std::string> List = sys::Process::GetEnv(Variable); List && !List->empty())
      for (StringRef Folder : split(*List, ':'))
        Folders.push_back(absolutePath(Build.Directory, Folder));
  };
  if (Quoted)
    Add("-iquote");
  Add("-I", "CPATH");
  Add("-isystem", "CPLUS_INCLUDE_PATH");
  Add("-idirafter");
  return Folders;
}

} // namespace

bool containsWord(StringRef Text, StringRef Word) {
  auto InWord = [&](size_t At) { return At < Text.size() && (isAlnum(Text[At]) || Text[At] == '_'); };
  for (size_t At = Text.find(Word); At != StringRef::npos; At = Text.find(Word, At + 1))
    if (!InWord(At - 1) && !InWord(At + Word.size()))
      return true;
  return false;
}

/// Each with its opening quote or bracket.
const std::vector<std::string> &IncludeScan::namesIn(const std::string &File) {
  auto [Entry, New] = Names.try_emplace(File);
  if (!New)
    return Entry->second;
  std::string Text = errorToBool(checkSourceSize(File)) ? "" : expectedToOptional(readFile(File)).value_or("");
  for (StringRef Line : split(Text, '\n')) {
    Line.consume_front("\xEF\xBB\xBF");
    auto Take = [&](StringRef Token) { return (Line = Line.ltrim()).consume_front(Token); };
    if (!Take("#") || !Take("include"))
      continue;
    if (StringRef Name = Line.ltrim(); Name.find_first_of("\"<") == 0)
      Entry->second.push_back(Name.take_front(Name.find_first_of("\">", 1)).str());
  }
  return Entry->second;
}

const std::string &IncludeScan::resolve(const std::string &Path) {
  auto [Entry, New] = RealPaths.try_emplace(Path);
  if (New && (sys::fs::is_regular_file(Path) || (!Deleted.empty() && Deleted.contains(canonicalPath(Path)))))
    Entry->second = canonicalPath(Path);
  return Entry->second;
}

std::set<std::string> IncludeScan::filesOf(const Command &Build) {
  std::set<std::string> Files;
  const std::vector<std::string> Quoted = searchPath(Build, true), Angled = searchPath(Build, false);
  std::vector<std::string> Pending;
  auto Visit = [&](const std::string &Path) {
    const std::string &Real = resolve(Path);
    if (!Real.empty() && Files.insert(Real).second)
      Pending.push_back(Path);
    return !Real.empty();
  };
  auto Search = [&](StringRef Beside, StringRef Name) {
    bool InQuotes = Name.front() == '"';
    auto VisitIn = [&](StringRef Folder) { return Visit(absolutePath(Folder, Name.drop_front())); };
    return (InQuotes && VisitIn(Beside)) || any_of(InQuotes ? Quoted : Angled, VisitIn);
  };

  // `-include` has many spellings, and a flag that names a folder finds no file.
  for (const Flag &Given : Build.Flags)
    if (Given.Use == Flag::Role::Include)
      Search(Build.Directory, '"' + Given.Value);
  Visit(absolutePath(Build.Directory, Build.Source));
  while (!Pending.empty()) {
    std::string File = std::move(Pending.back());
    Pending.pop_back();
    for (const std::string &Name : namesIn(resolve(File)))
      Search(folderOf(File), Name);
  }
  return Files;
}

} // namespace memlift
