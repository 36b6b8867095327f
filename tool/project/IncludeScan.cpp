#include "tool/project/IncludeScan.h"

#include "support/Paths.h"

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

/// Those of `-D`, as they would follow `#define`.
std::vector<std::string> definitionsOf(const Command &Build) {
  std::vector<std::string> Definitions;
  for (const Flag &Given : Build.Flags)
    if (auto [Name, Value] = StringRef(Given.Value).split('='); Given.Name == "-D") {
      std::string Text = (Name + " " + Value).str();
      erase(Text, '\\'); // nvcc hands it to a shell.
      Definitions.push_back(std::move(Text));
    }
  return Definitions;
}

/// Takes the next line off Text, with the lines that continue it, and without its comments.
std::string takeDirective(StringRef &Text) {
  std::string Line;
  for (bool Quoted = false; !Text.empty() && Text.front() != '\n';) {
    if (Text.consume_front("\\\n") || Text.consume_front("\\\r\n"))
      continue;
    if (!Quoted && Text.starts_with("//")) {
      Text = Text.substr(Text.find('\n'));
    } else if (!Quoted && Text.consume_front("/*")) {
      Text = Text.split("*/").second;
      Line += ' ';
    } else {
      Quoted ^= Text.front() == '"';
      Line += Text.front();
      Text = Text.drop_front();
    }
  }
  return Line;
}

} // namespace

bool containsWord(StringRef Text, StringRef Word) {
  auto InWord = [&](size_t At) { return At < Text.size() && (isAlnum(Text[At]) || Text[At] == '_'); };
  for (size_t At = Text.find(Word); At != StringRef::npos; At = Text.find(Word, At + 1))
    if (!InWord(At - 1) && !InWord(At + Word.size()))
      return true;
  return false;
}

const IncludeScan::Directives &IncludeScan::directivesIn(const std::string &File) {
  auto [Entry, New] = ByFile.try_emplace(File);
  Directives &Found = Entry->second;
  if (!New)
    return Found;
  const std::string Whole = errorToBool(checkSourceSize(File)) ? "" : readOrEmpty(File);
  StringRef Text = Whole;
  for (Text.consume_front("\xEF\xBB\xBF"); !(Text = Text.ltrim()).empty(); Text = Text.split('\n').second) {
    StringRef Rest = Text; // The scan goes on at the next line, in case this one is in a comment or a string.
    if (!Rest.consume_front("#"))
      continue;
    const std::string Directive = takeDirective(Rest);
    StringRef Line = StringRef(Directive).trim();
    if (Line.consume_front("define")) {
      Found.Definitions.push_back(Line.ltrim().str());
    } else if (Line.consume_front("include") && !Line.starts_with("_next") && !Line.empty()) {
      Line = Line.ltrim();
      if (Line.find_first_of("\"<") == 0)
        Found.Names.push_back(Line.take_front(Line.find_first_of("\">", 1)).str());
      else
        Found.Operands.push_back(Line.str());
    }
  }
  return Found;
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
  bool InFiles = false;
  auto Visit = [&](const std::string &Path) {
    const std::string &Real = resolve(Path);
    if (InFiles)
      Included.insert(Real);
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
  InFiles = true;
  const std::vector<std::string> Given = definitionsOf(Build);
  std::vector<StringRef> Definitions(Given.begin(), Given.end());
  std::set<StringRef> Operands;
  std::set<std::string> OperandFolders;
  while (!Pending.empty()) {
    std::string File = std::move(Pending.back());
    Pending.pop_back();
    const Directives &Found = directivesIn(resolve(File));
    for (const std::string &Name : Found.Names)
      Search(folderOf(File), Name);
    append_range(Definitions, Found.Definitions);
    Operands.insert(Found.Operands.begin(), Found.Operands.end());
    if (!Found.Operands.empty())
      OperandFolders.insert(folderOf(File));
    if (Pending.empty() && !Operands.empty())
      for (const std::string &Name : Computed.expand(Definitions, Operands))
        for (const std::string &Folder : OperandFolders)
          Search(Folder, Name);
  }
  return Files;
}

} // namespace memlift
