#include "tool/tidy/Includers.h"

#include "support/Paths.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift {
namespace {

sys::TimePoint<> timeOf(const std::string &File) {
  sys::fs::file_status Status;
  return sys::fs::status(File, Status) ? sys::TimePoint<>::min() : Status.getLastModificationTime();
}

} // namespace

std::string includedBy(const Command &Other) {
  return (sys::path::filename(Other.File) + " includes this file, and may use the kernel in another way").str();
}

Includers Includers::beside(StringRef File) {
  std::vector<Command> Builds;
  const std::string Folder = folderOf(File);
  std::error_code Failure;
  for (sys::fs::directory_iterator Entry(Folder, Failure), End; !Failure && Entry != End; Entry.increment(Failure))
    if (sys::path::extension(Entry->path()) == ".cu" && sys::fs::is_regular_file(Entry->path()))
      Builds.push_back({.Directory = Folder, .Source = Entry->path(), .File = canonicalPath(Entry->path())});
  std::ranges::sort(Builds, {}, &Command::File);
  return Includers(std::move(Builds));
}

const Command *Includers::of(const std::string &File) {
  if (Saved.empty() || any_of(Saved, [](const auto &Each) { return timeOf(Each.first) != Each.second; }))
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
      Saved.try_emplace(File, timeOf(File));
}

} // namespace memlift
