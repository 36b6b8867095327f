#include "tool/ci/Scope.h"

#include "support/Paths.h"
#include "tool/ci/Changes.h"
#include "tool/project/IncludeScan.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift::ci {
namespace {

/// A source that has several commands keeps them all, or none.
void keepOnly(Selection &Files, const std::set<std::string> &Kept) {
  std::set<std::string> Dropped;
  for (Selection::Entry &Entry : std::exchange(Files.Chosen, {}))
    if (Kept.contains(Entry.Build.File)) {
      Files.Chosen.push_back(std::move(Entry));
    } else {
      Dropped.insert(Entry.Build.File);
      Files.Others.push_back(std::move(Entry.Build));
    }
  Files.LeftOut += Dropped.size();
}

/// A submodule, or a link to a folder, changes as a whole.
bool liesInAny(const std::set<std::string> &Paths, StringRef File) {
  for (; !File.empty(); File = sys::path::parent_path(File))
    if (Paths.contains(File.str()))
      return true;
  return false;
}

} // namespace

std::string repositoryOf(const Selection &Files) {
  std::string Here = checkoutAround(canonicalPath("."));
  bool HasSubmodules = !Here.empty() && sys::fs::exists(Here + "/.gitmodules");
  std::map<std::string, size_t> Sources;
  for (const Selection::Entry &Entry : Files.Chosen)
    ++Sources[HasSubmodules && isWithin(Here, Entry.Build.File) ? Here : checkoutAround(Entry.Build.File)];
  Sources.erase("");
  if (Files.Chosen.empty() || Sources.contains(Here))
    return Here;
  // As from a build folder elsewhere. Fetched dependencies are checkouts too, and are taken to have fewer sources.
  return Sources.empty() ? "" : max_element(Sources, less_second())->first;
}

Error keepChanged(Selection &Files, const std::string &Repository, StringRef Ref, Problems &Trouble) {
  if (Repository.empty())
    return createStringError("--changed-since needs git's history, and the sources are in no git repository; clone "
                             "the project with git, or leave the flag out");
  Expected<std::vector<std::string>> Names = changedFiles(Repository, Ref);
  if (!Names)
    return Names.takeError();
  std::set<std::string> Changed, Deleted, Reconfigured;
  for (const std::string &Name : *Names) {
    std::string Path = absolutePath(Repository, StringRef(Name).rtrim('/')), Real = canonicalPath(Path);
    Changed.insert(Real);
    if (!sys::fs::exists(Real))
      Deleted.insert(Real);
    if (sys::path::filename(Path) == ".clang-tidy")
      Reconfigured.insert(folderOf(Path));
  }

  IncludeScan Scan(std::move(Deleted));
  std::set<std::string> Touched;
  for (const Selection::Entry &Entry : Files.Chosen)
    if (liesInAny(Reconfigured, Entry.Build.File) ||
        any_of(Scan.filesOf(Entry.Build), [&](const std::string &File) { return liesInAny(Changed, File); }))
      Touched.insert(Entry.Build.File);
  auto Unseen = find_if(Files.Chosen, [&](const Selection::Entry &Entry) {
    return !isWithin(Repository, Entry.Build.File) && !Touched.contains(Entry.Build.File);
  });
  if (Unseen != Files.Chosen.end())
    Trouble.warn("", "--changed-since sees no changes outside " + Repository + ", so it leaves out sources such as " +
                         shownPath(Unseen->Build.File) + "; name the paths of one checkout at a time");
  keepOnly(Files, Touched);
  return Error::success();
}

ShardedSources keepShard(Selection &Files, Shard Share) {
  ShardedSources Result;
  if (Share.Count == 1)
    return Result;
  // By name first, so that it does not matter where a machine has its checkout and its build folder.
  std::set<std::pair<std::string, std::string>> InOrder;
  for (const Selection::Entry &Entry : Files.Chosen) {
    InOrder.emplace(sys::path::filename(Entry.Build.File), Entry.Build.File);
    Result.ByFile[Entry.Build.File].Named |= Entry.Named;
  }
  std::set<std::string> Mine;
  for (const auto &[Rank, File] : enumerate(make_second_range(InOrder))) {
    ShardedSources::Source &Each = Result.ByFile[File];
    Each.Rank = Rank;
    Each.Mine = Rank % Share.Count == Share.Index - 1;
    if (Each.Mine)
      Mine.insert(File);
  }
  keepOnly(Files, Mine);
  return Result;
}

void leaveToOtherShards(const ShardedSources &Sources, const Selection &Files, Survey &Found) {
  // The survey has parsed every source that includes a file to be edited, so all shards see the same candidates.
  Found.Findings.remove_if([&](const Finding &Site) {
    const ShardedSources::Source *First = nullptr;
    for (const Unit &Parsed : Found.Units) {
      auto Known = Sources.ByFile.find(Parsed.Build.File);
      if (Known == Sources.ByFile.end() || (First && First->Rank < Known->second.Rank))
        continue;
      if ((Known->second.Named || Files.holds(Site.Where.File)) && Parsed.reads(Site.Where.File) &&
          findingIn(Parsed, Site))
        First = &Known->second;
    }
    return First && !First->Mine;
  });
}

} // namespace memlift::ci
