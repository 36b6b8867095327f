#include "tool/fix/DeviceHeader.h"

#include "rules/HeaderVersion.h"
#include "support/Paths.h"
#include "tool/project/IncludeScan.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr StringLiteral HeaderName = "memlift.cuh", StampStart = "// Written by memlift ";

std::string stamped(StringRef Text, StringRef Version) {
  return (Text + StampStart + Version + ", which keeps it up to date unless you edit it. Checksum: " +
          utohexstr(xxh3_64bits(Text), /*LowerCase=*/true) + "\n")
      .str();
}

/// The folder above which a copy is neither looked for nor put.
std::string projectOf(const std::string &File, const Selection &Files) {
  for (std::string Folder = folderOf(File); Folder != "/"; Folder = folderOf(Folder))
    if (sys::fs::exists(Folder + "/.git"))
      return Folder;
  std::string Root = folderOf(File);
  for (const std::string &Folder : {Files.Root, canonicalPath(".")})
    if (Folder.size() > 1 && isWithin(Folder, Root))
      Root = Folder;
  for (const std::string &Folder : Files.Paths)
    if (isWithin(Folder, Root))
      Root = Folder;
  return Root;
}

bool isCopy(StringRef File) { return sys::path::filename(File) == HeaderName; }

/// A copy that the project's other files include, or that lies above the edited ones; else the place for a new one.
std::string placeFor(const std::string &Root, ArrayRef<std::string> Edited, const Selection &Files) {
  std::vector<const Command *> Commands;
  Commands.reserve(Files.Chosen.size() + Files.Others.size());
  for (const Selection::Entry &Entry : Files.Chosen)
    Commands.push_back(&Entry.Build);
  for (const Command &Other : Files.Others)
    Commands.push_back(&Other);
  IncludeScan Scan;
  for (const Command *Build : Commands)
    for (const std::string &File : Scan.filesOf(*Build))
      if (isCopy(File) && isWithin(Root, File))
        return File;
  for (const std::string &File : Edited)
    for (std::string Folder = folderOf(File); !Folder.empty() && isWithin(Root, Folder); Folder = folderOf(Folder))
      if (std::string Place = absolutePath(Folder, HeaderName); sys::fs::exists(Place))
        return canonicalPath(Place);
  return absolutePath(commonFolder(Edited), HeaderName);
}

/// A quoted include starts from the folder that the file was reached in, which for a link is not the file's own.
std::vector<std::string> directivesFor(const std::string &Header, const std::set<std::string> &Folders) {
  std::vector<std::string> Ways;
  Ways.reserve(Folders.size());
  for (const std::string &Folder : Folders)
    Ways.push_back(pathFrom(Folder, Header));
  for (const std::string &Way : Ways)
    if (all_of(Folders, [&](const std::string &Folder) { return canonicalPath(absolutePath(Folder, Way)) == Header; }))
      return {"#include \"" + Way + "\""};
  std::vector<std::string> Lines;
  for (const std::string &Way : drop_end(Ways))
    append_values(Lines, (Lines.empty() ? "#if" : "#elif") + (" __has_include(\"" + Way + "\")"),
                  "#include \"" + Way + "\"");
  append_values(Lines, "#else", "#include \"" + Ways.back() + "\"", "#endif");
  return Lines;
}

/// Returns whether rewritten code can use what is at Path, or will be there.
bool prepareCopy(const std::string &Path, HeaderPlan &Plan, Problems &Trouble) {
  std::string Current = stampedHeader();
  if (!sys::fs::exists(Path)) {
    Plan.Texts[Path] = Current;
    return true;
  }
  Expected<std::string> Text = readFile(Path);
  if (!Text) {
    Trouble.error(Path, toString(Text.takeError()));
    return false;
  }
  switch (classifyHeader(*Text)) {
  case HeaderCopy::Usable:
    return true;
  case HeaderCopy::Outdated:
    Plan.Texts[Path] = Current;
    Plan.Replaced[Path] = std::move(*Text);
    return true;
  case HeaderCopy::Edited:
    Trouble.warn(Path, std::string("this copy has been edited, so it is used as it is") +
                           (isCurrentHeader(*Text) ? "" : ", though it is out of date") +
                           "; delete it to get memlift's current one");
    return true;
  case HeaderCopy::Foreign:
    Trouble.error(Path, "this is not memlift's header, and rewritten code needs the name; rename the file");
    return false;
  }
  llvm_unreachable("every kind of copy is handled");
}

} // namespace

std::string stampedHeader() {
  // Release 0.1.0 replaces any copy whose stamp is not above its own, so the header's version ends the stamp's.
  return stamped(deviceHeader(), MEMLIFT_VERSION "." + utostr(headerVersion(deviceHeader())));
}

HeaderCopy classifyHeader(std::string Text) {
  erase(Text, '\r'); // As git checks it out on Windows.
  auto [Body, Stamp] = StringRef(Text).rsplit(StampStart);
  if (Body != deviceHeader() && Text != stamped(Body, Stamp.split(',').first))
    return Body.contains("namespace memlift") ? HeaderCopy::Edited : HeaderCopy::Foreign;
  return isCurrentHeader(Body) ? HeaderCopy::Usable : HeaderCopy::Outdated;
}

HeaderPlan planHeader(const Selection &Files, Survey &Found, Problems &Trouble) {
  HeaderPlan Plan;
  std::set<std::string> Lacking;
  for (const Finding &Site : concat<Finding>(Found.Findings, Found.Reserve)) {
    for (const Edit &Change : Site.Edits)
      Plan.ByFile[Change.File];
    for (const Location &Place : Site.IncludeAt)
      Lacking.insert(Place.File);
  }

  std::map<std::string, std::set<std::string>> ReachedIn;
  std::map<std::string, std::vector<std::string>> HomelessByProject;
  for (auto &[File, Use] : Plan.ByFile) {
    Use.Style = ProjectStyle(File, Trouble);
    ReachedIn[File].insert(folderOf(File));
    for (const Unit &Parsed : Found.Units) {
      if (!Parsed.reads(File))
        continue;
      for (const std::string &Spelled : Parsed.Reads.at(File))
        ReachedIn[File].insert(canonicalPath(folderOf(Spelled)));
      copy_if(make_first_range(Parsed.Reads), std::inserter(Use.Copies, Use.Copies.end()), isCopy);
    }
    if (Use.Copies.empty() && Lacking.contains(File))
      HomelessByProject[projectOf(File, Files)].push_back(File);
  }
  for (const auto &[Root, Edited] : HomelessByProject) {
    std::string Place = placeFor(Root, Edited, Files);
    for (const std::string &File : Edited)
      Plan.ByFile[File].Copies.insert(Place);
  }

  std::map<std::string, bool> Usable;
  for (auto &[File, Use] : Plan.ByFile) {
    for (const std::string &Path : Use.Copies)
      if (!Usable.contains(Path))
        Usable[Path] = prepareCopy(Path, Plan, Trouble);
    if (!Use.Copies.empty())
      Use.Directives = directivesFor(*Use.Copies.begin(), ReachedIn[File]);
  }
  for (Finding &Site : concat<Finding>(Found.Findings, Found.Reserve))
    if (Site.When != Phase::Layout && any_of(Site.Edits, [&](const Edit &Change) {
          return any_of(Plan.ByFile[Change.File].Copies, [&](const std::string &Path) { return !Usable[Path]; });
        }))
      withdraw(Site, "another file is in the place of memlift.cuh");
  return Plan;
}

} // namespace memlift
