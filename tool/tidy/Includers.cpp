#include "tool/tidy/Includers.h"

#include "support/Paths.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift {

std::string includedBy(const Command &Other) {
  return (sys::path::filename(Other.File) + " includes this file, and may use the kernel in another way").str();
}

Includers Includers::beside(StringRef File) {
  std::vector<Command> Builds;
  const std::string Folder = folderOf(File);
  for (const std::string &Entry : entriesOf(Folder))
    if (sys::path::extension(Entry) == ".cu" && sys::fs::is_regular_file(Entry))
      Builds.push_back({.Directory = Folder, .Source = Entry, .File = canonicalPath(Entry)});
  std::ranges::sort(Builds, {}, &Command::File);
  return Includers(std::move(Builds));
}

const Command *Includers::of(const std::string &File) {
  if (Saved.empty() || any_of(Saved, [](const auto &Each) { return lastSaved(Each.first) != Each.second; }))
    read();
  const auto [Answer, New] = Answers.try_emplace(File);
  // Following each build's includes takes long in a large project, and hardly any source is named by one.
  if (New && Saved.contains(File) &&
      (Scan.hasIncluded(File) || !is_contained(map_range(Builds, std::mem_fn(&Command::File)), File) ||
       Forced.contains(sys::path::filename(File)))) {
    const auto Found =
        find_if(Builds, [&](const Command &Each) { return Each.File != File && Scan.filesOf(Each).contains(File); });
    Answer->second = Found == Builds.end() ? nullptr : &*Found;
  }
  return Answer->second;
}

void Includers::read() {
  Scan = {};
  Saved.clear();
  Forced.clear();
  Answers.clear();
  // Builds that search the same folders are scanned as one, which forces all their sources in.
  std::map<std::vector<std::string>, Command> Groups;
  for (const Command &Each : Builds) {
    std::vector<std::string> Key{Each.Directory};
    for (const Flag &Given : Each.Flags) {
      if (Given.Use != Flag::Role::Include)
        continue;
      Key.push_back(Given.Value);
      Forced.insert(sys::path::filename(Given.Value));
    }
    std::vector<Flag> &Flags = Groups.try_emplace(Key, Each).first->second.Flags;
    Flags.push_back({Flag::Role::Include, "-include", absolutePath(Each.Directory, Each.Source)});
    copy_if(Each.Flags, std::back_inserter(Flags), [](const Flag &Given) { return Given.Name == "-D"; });
  }
  for (const Command &Group : make_second_range(Groups))
    for (const std::string &File : Scan.filesOf(Group))
      Saved.try_emplace(File, lastSaved(File));
}

} // namespace memlift
