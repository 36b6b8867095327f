#include "tool/fix/DeviceHeader.h"

#include "support/LineEnding.h"
#include "support/Paths.h"
#include "tool/project/IncludeScan.h"

#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr StringLiteral StampStart = "// Written by memlift ";
constexpr StringLiteral WayToOwnCopy = "replace it with share/memlift/memlift.cuh from where memlift is installed";

std::string stamped(StringRef Text, StringRef Version) {
  return (Text + StampStart + Version + ", which keeps it up to date unless you edit it. Checksum: " +
          utohexstr(xxh3_64bits(Text), /*LowerCase=*/true) + "\n")
      .str();
}

/// The folder above which a copy is neither looked for nor put.
std::string projectOf(const std::string &File, const Selection &Files) {
  if (std::string Checkout = checkoutAround(folderOf(File)); Checkout.size() > 1)
    return Checkout;
  std::string Root = folderOf(File);
  for (const std::string &Folder : {Files.Root, canonicalPath(".")})
    if (Folder.size() > 1 && isWithin(Folder, Root))
      Root = Folder;
  for (const std::string &Folder : Files.Paths)
    if (isWithin(Folder, Root))
      Root = Folder;
  return Root;
}

bool isUpToDate(const std::string &Copy) { return !HeaderContents(readOrEmpty(Copy)).IsOlder; }

/// A part that is added in another checkout would not be committed with File. An older copy there has to be replaced
/// all the same, since whichever copy comes first in a source gives the parts.
bool isLibrarys(const std::string &Copy, const std::string &File) {
  return checkoutAround(Copy) != checkoutAround(File) && isUpToDate(Copy);
}

/// Leaves out the libraries' copies if File has one of its own, or may be given one.
void keepOwn(std::set<std::string> &Copies, const std::string &File, bool MayGetOne) {
  const auto IsLibrarys = [&](const std::string &Copy) { return isLibrarys(Copy, File); };
  const auto IsOwn = [&](const std::string &Copy) { return !IsLibrarys(Copy) && isUpToDate(Copy); };
  if (MayGetOne || (Copies.size() > 1 && any_of(Copies, IsOwn)))
    std::erase_if(Copies, IsLibrarys);
}

/// A copy that the project's other files include, or that lies above the edited ones; else the place for a new one.
std::string placeFor(const std::string &Root, ArrayRef<std::string> Edited, const Selection &Files, IncludeScan &Scan) {
  for (const Command &Build : concat<const Command>(Files.chosenBuilds(), Files.Others))
    for (const std::string &File : Scan.filesOf(Build))
      if (isHeaderCopy(File) && isWithin(Root, File) && !isLibrarys(File, Edited.front()))
        return File;
  for (const std::string &File : Edited)
    for (std::string Folder = folderOf(File); !Folder.empty() && isWithin(Root, Folder); Folder = folderOf(Folder))
      if (std::string Place = absolutePath(Folder, HeaderFileName); sys::fs::exists(Place))
        return canonicalPath(Place);
  return absolutePath(commonFolder(Edited), HeaderFileName);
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

HeaderCopy readCopy(const std::string &Path, Problems &Trouble) {
  if (!sys::fs::exists(Path))
    return HeaderCopy();
  std::string Text;
  if (Error Failure = readFile(Path).moveInto(Text))
    Trouble.error(Path, toString(std::move(Failure)));
  return HeaderCopy(std::move(Text));
}

} // namespace

HeaderCopy::HeaderCopy(std::optional<std::string> Found) : Text(Found.value_or("")), Has(Text) {
  if (!Found) {
    Has.Parts.clear();
    return;
  }
  erase(*Found, '\r'); // As git checks it out on Windows.
  auto [Body, Stamp] = StringRef(*Found).rsplit(StampStart);
  State = *Found == stamped(Body, Stamp.split(',').first) ? Untouched
          : Body.contains("namespace memlift")            ? Edited
                                                          : Foreign;
}

std::string HeaderCopy::with(HeaderParts Needed) const {
  if (!mayReplace() || (!Has.IsOlder && set_is_subset(Needed, Has.Parts)))
    return Text;
  set_union(Needed, Has.Parts);
  const std::string Body = deviceHeader(Needed);
  // Release 0.1.0 replaces any copy whose stamp is not above its own, so the header's version ends the stamp's.
  const std::string Whole = stamped(Body, MEMLIFT_VERSION "." + utostr(HeaderContents(Body).Version));
  return join(to_vector(split(Whole, '\n')), lineEndingAt(Text, 0));
}

std::string HeaderCopy::obstacleTo(const HeaderParts &Needed) const {
  if (State == Foreign)
    return "this is not memlift's header, and rewritten code needs the name; rename the file";
  const HeaderParts Lacking = set_difference(Needed, Has.Parts);
  if (mayReplace() || Lacking.empty())
    return "";
  return "this copy lacks " + join(Lacking, ", ") +
         (Has.IsNewer ? ", and is from a later memlift; use that one" : ", and has been edited; " + WayToOwnCopy.str());
}

std::map<std::string, HeaderParts> HeaderPlan::needsOf(ArrayRef<const Finding *> Findings) const {
  std::map<std::string, HeaderParts> ByCopy;
  for (const Finding *Site : Findings)
    if (const HeaderParts Needed = partsNamedBy(Site->Edits); !Needed.empty())
      for (const Edit &Change : Site->Edits)
        for (const std::string &Path : ByFile.at(Change.File).Copies)
          set_union(ByCopy[Path], Needed);
  return ByCopy;
}

FileTexts HeaderPlan::textsFor(ArrayRef<const Finding *> Findings) const {
  FileTexts Texts;
  for (const auto &[Path, Needed] : needsOf(Findings))
    if (std::string Text = Copies.at(Path).with(Needed); Text != Copies.at(Path).Text)
      Texts[Path] = std::move(Text);
  return Texts;
}

std::optional<Problem> HeaderPlan::obstacleTo(const Finding &Site) const {
  for (const auto &[Path, Needed] : needsOf(&Site))
    if (std::string Why = Copies.at(Path).obstacleTo(Needed); !Why.empty())
      return Problem{{Path}, std::move(Why)};
  return std::nullopt;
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

  IncludeScan Scan;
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
      copy_if(make_first_range(Parsed.Reads), std::inserter(Use.Copies, Use.Copies.end()), isHeaderCopy);
      if (Use.Copies.empty() && !Lacking.contains(File)) // It may include one from a system folder.
        copy_if(Scan.filesOf(Parsed.Build), std::inserter(Use.Copies, Use.Copies.end()), isHeaderCopy);
    }
    keepOwn(Use.Copies, File, Lacking.contains(File));
    if (Use.Copies.empty() && Lacking.contains(File))
      HomelessByProject[projectOf(File, Files)].push_back(File);
  }
  for (const auto &[Root, Edited] : HomelessByProject) {
    std::string Place = placeFor(Root, Edited, Files, Scan);
    for (const std::string &File : Edited)
      Plan.ByFile[File].Copies.insert(Place);
  }

  for (auto &[File, Use] : Plan.ByFile) {
    for (const std::string &Path : Use.Copies)
      if (!Plan.Copies.contains(Path))
        Plan.Copies.emplace(Path, readCopy(Path, Trouble));
    if (!Use.Copies.empty())
      Use.Directives = directivesFor(*Use.Copies.begin(), ReachedIn[File]);
  }
  for (const auto &[Path, Copy] : Plan.Copies)
    if (Copy.State == HeaderCopy::Edited)
      Trouble.warn(Path, std::string("this copy has been edited, so it is used as it is") +
                             (Copy.Has.IsOlder ? ", though it is out of date" : "") + "; to get memlift's own, " +
                             WayToOwnCopy.str());
    else if (Copy.State == HeaderCopy::Untouched)
      Plan.Replaced[Path] = Copy.Text;
  for (Finding &Site : concat<Finding>(Found.Findings, Found.Reserve))
    if (const std::optional<Problem> Obstacle = Plan.obstacleTo(Site)) {
      if (!is_contained(Trouble.Errors, *Obstacle))
        Trouble.Errors.push_back(*Obstacle);
      withdraw(Site, shownPath(Obstacle->Where.File) + ": " + Obstacle->Message);
    }
  return Plan;
}

void findMissingParts(const Selection &Files, FileTexts &Before, FileTexts &After, Problems &Trouble) {
  IncludeScan Scan;
  std::map<std::string, std::map<std::string, bool>> UsersByCopy; // With whether each is a header.
  for (const Selection::Entry &Entry : Files.Chosen) {
    std::set<std::string> Read = Scan.filesOf(Entry.Build), Copies;
    copy_if(Read, std::inserter(Copies, Copies.end()), isHeaderCopy);
    std::map<std::string, std::set<std::string>> ByCheckout;
    for (const std::string &File : set_difference(Read, Copies)) {
      const auto [Own, New] = ByCheckout.try_emplace(Copies.size() > 1 ? checkoutAround(File) : "", Copies);
      if (New)
        keepOwn(Own->second, File, /*MayGetOne=*/false);
      for (const std::string &Path : Own->second)
        UsersByCopy[Path][File] = File != Entry.Build.File;
    }
  }
  for (const auto &[Path, Users] : UsersByCopy) {
    const HeaderCopy Copy(expectedToOptional(readFile(Path)));
    const bool IsOpen =
        any_of(Users, [&](const auto &User) { return User.second && opensNamespace(readOrEmpty(User.first)); });
    HeaderParts Lacking;
    for (const std::string &File : make_first_range(Users))
      set_union(Lacking, partsNamedBy(readOrEmpty(File), IsOpen));
    set_subtract(Lacking, Copy.Has.Parts);
    if (Lacking.empty() || Copy.State == HeaderCopy::Absent)
      continue;
    Trouble.warn(Path, Copy.mayReplace() ? "it gains parts that your code names: " + join(Lacking, ", ")
                                         : Copy.obstacleTo(Lacking));
    if (Copy.mayReplace()) {
      Before[Path] = Copy.Text;
      After[Path] = Copy.with(Lacking);
    }
  }
}

} // namespace memlift
