#include "tool/project/IncludeScan.h"

#include "tool/project/Paths.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace memlift {

const std::vector<std::string> &IncludeScan::namesIn(const std::string &File) {
  auto [Entry, New] = Names.try_emplace(File);
  if (!New)
    return Entry->second;
  std::string Text = errorToBool(checkSourceSize(File)) ? "" : expectedToOptional(readFile(File)).value_or("");
  for (StringRef Line : split(Text, '\n')) {
    Line.consume_front("\xEF\xBB\xBF");
    auto Take = [&](StringRef Token) { return (Line = Line.ltrim()).consume_front(Token); };
    if (Take("#") && Take("include") && (Take("\"") || Take("<")))
      Entry->second.push_back(Line.take_front(Line.find_first_of("\">")).str());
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
  std::vector<std::string> Folders, Pending;
  auto Visit = [&](const std::string &Path) {
    const std::string &Real = resolve(Path);
    if (!Real.empty() && Files.insert(Real).second)
      Pending.push_back(Path);
    return !Real.empty();
  };
  auto Search = [&](StringRef First, StringRef Name) {
    return Visit(absolutePath(First, Name)) ||
           any_of(Folders, [&](StringRef Folder) { return Visit(absolutePath(Folder, Name)); });
  };

  for (const Flag &Given : Build.Flags)
    if (Given.Use == Flag::Role::Include && Given.Name != "-include")
      Folders.push_back(absolutePath(Build.Directory, Given.Value));
  for (const Flag &Given : Build.Flags)
    if (Given.Name == "-include")
      Search(Build.Directory, Given.Value);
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
