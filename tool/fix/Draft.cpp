#include "tool/fix/Draft.h"

#include "support/Paths.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memlift {
namespace {

struct PendingEdit {
  Edit Change;
  std::vector<const Finding *> From; ///< Findings that share a helper ask for the same edit, which is made once.
};

/// For each line that the edits give, the line of Text that it comes from: where its last unchanged word does.
std::vector<unsigned> lineOrigins(StringRef Text, ArrayRef<Edit> Edits) {
  unsigned Line = 1, Copied = 0;
  std::vector<unsigned> Origins{Line};
  auto CopyUpTo = [&](size_t End) {
    for (char Letter : Text.slice(Copied, End))
      if (Letter == '\n')
        Origins.push_back(++Line);
      else if (!isSpace(Letter))
        Origins.back() = Line;
  };
  for (const Edit &Change : Edits) {
    CopyUpTo(Change.Offset);
    const unsigned Last = Line + Text.substr(Change.Offset, Change.Length).count('\n');
    for (size_t Added = count(Change.Text, '\n'); Added; --Added)
      Origins.push_back(Line = std::min(Line + 1, Last));
    Line = Last;
    Copied = Change.Offset + Change.Length;
  }
  CopyUpTo(Text.size());
  return Origins;
}

/// An edit that rests on a new layout has taken in the layout's edits that it touches.
bool isTakenIn(const Edit &Inner, ArrayRef<const Finding *> Findings) {
  return any_of(Findings, [&](const Finding *Found) {
    return !Found->RestsOn.empty() && any_of(Found->Edits, [&](const Edit &Outer) {
      return Outer.File == Inner.File && Outer.Offset <= Inner.Offset &&
             Inner.Offset + Inner.Length <= Outer.Offset + Outer.Length;
    });
  });
}

Error checkLayouts(ArrayRef<const Finding *> Findings) {
  auto IsApplied = [&](const Location &Where) {
    return any_of(Findings, [&](const Finding *Found) { return Found->changesLayout() && Found->Where == Where; });
  };
  for (const Finding *Found : Findings)
    if (!all_of(Found->RestsOn, IsApplied) || any_of(Found->GivesWayTo, IsApplied))
      return createStringError("the rewrite of '" + Found->Kernel + "' was planned for another layout than it gets");
  return Error::success();
}

void markKernel(const Finding &Found, Draft &Result) {
  unsigned Line = Found.Where.Line;
  if (auto Origins = Result.OriginalLines.find(Found.Where.File); Origins != Result.OriginalLines.end())
    Line = lower_bound(Origins->second, Line) - Origins->second.begin() + 1;
  Result.Sites.push_back({&Found, Found.Where.File, Line, Line, *Found.InKernel});
}

unsigned lineAt(StringRef Text, size_t Offset) { return Text.take_front(Offset).count('\n') + 1; }

/// Makes the edits of ProjectStyle::layOut. Each of the file's sites keeps the lines that its own lines turn into.
void applyLayout(const std::string &File, ArrayRef<Edit> Layout, Draft &Result) {
  if (Layout.empty())
    return;
  std::string &Text = Result.Files[File];
  const std::string Whole = std::exchange(Text, applyEdits(Text, Layout).Text);
  StringRef Before = Whole;
  std::vector<unsigned> Origins = lineOrigins(Before, Layout);
  for (unsigned &Line : Origins)
    Line = Result.OriginalLines[File][Line - 1];
  Result.OriginalLines[File] = std::move(Origins);

  auto NewLineOf = [&](const char *Letter) {
    size_t Offset = Letter - Before.data();
    unsigned Line = lineAt(Before, Offset);
    for (const Edit &Change : Layout)
      if (Change.Offset + Change.Length <= Offset)
        Line += StringRef(Change.Text).count('\n') - Before.substr(Change.Offset, Change.Length).count('\n');
    return Line;
  };
  SmallVector<StringRef> OldLines(split(Before, '\n'));
  for (Draft::Site &Marked : Result.Sites)
    if (Marked.File == File) {
      StringRef Last = OldLines[Marked.LastLine - 1].rtrim();
      Marked.FirstLine = NewLineOf(OldLines[Marked.FirstLine - 1].ltrim().begin());
      Marked.LastLine = NewLineOf(Last.end() - !Last.empty());
    }
}

Error apply(const std::string &File, StringRef Original, ArrayRef<PendingEdit> Edits, const ProjectStyle &Style,
            Draft &Result) {
  // Insertions at one offset keep their order, and come before a replacement there.
  std::multimap<std::pair<unsigned, unsigned>, PendingEdit> InOrder;
  for (const PendingEdit &Pending : Edits)
    InOrder.emplace(std::pair(Pending.Change.Offset, Pending.Change.Length), Pending);
  std::vector<Edit> Made;
  for (const auto &[Change, From] : make_second_range(InOrder)) {
    if ((!Made.empty() && Change.Offset < Made.back().Offset + Made.back().Length) ||
        Change.Offset + Change.Length > Original.size())
      return createStringError("two edits collide in " + shownPath(File) +
                               "; rewrite one kernel at a time with --kernel");
    Made.push_back(Change);
  }
  const auto [Text, Starts] = applyEdits(Original, Made);
  for (const auto &[Pending, Start] : zip_equal(make_second_range(InOrder), Starts))
    for (const Edit::Site &Copy : Pending.Change.Sites)
      for (const Finding *Found : Pending.From)
        Result.Sites.push_back({Found, File, lineAt(Text, Start + Copy.Offset),
                                lineAt(Text, Start + Copy.Offset + std::max(Copy.Length, 1u) - 1), Copy.Needs});
  Result.Files[File] = Text;
  Result.OriginalLines[File] = lineOrigins(Original, Made);
  applyLayout(File, Style.layOut(Original, Made), Result);
  return Error::success();
}

} // namespace

Expected<Draft> draft(ArrayRef<const Finding *> Findings, const FileTexts &Sources, const HeaderPlan &Header,
                      ArrayRef<Edit> Extra) {
  if (Error Failure = checkLayouts(Findings))
    return Failure;
  std::map<std::string, Location> Includes;
  for (const Finding *Found : Findings)
    for (const Location &Place : Found->IncludeAt)
      if (auto [Known, New] = Includes.try_emplace(Place.File, Place); Place.Offset < Known->second.Offset)
        Known->second = Place;

  std::map<std::string, std::vector<PendingEdit>> ByFile;
  for (const Finding *Found : Findings)
    for (const Edit &Change : Found->Edits) {
      if (Found->changesLayout() && isTakenIn(Change, Findings))
        continue;
      std::vector<PendingEdit> &Edits = ByFile[Change.File];
      auto Same = find_if(
          Edits, [&](const PendingEdit &Known) { return Known.Change == Change && !is_contained(Known.From, Found); });
      (Same == Edits.end() ? Edits.emplace_back(PendingEdit{Change}) : *Same).From.push_back(Found);
    }
  for (const Edit &Change : Extra)
    ByFile[Change.File].push_back({Change});

  Draft Result{Header.textsFor(Findings)};
  for (auto &[File, Edits] : ByFile) {
    const HeaderPlan::Use &Use = Header.ByFile.at(File);
    if (auto Place = Includes.find(File); Place != Includes.end())
      Edits.insert(Edits.begin(), {includeEdit(Place->second, Sources.at(File), Use.Directives)});
    if (Error Failure = apply(File, Sources.at(File), Edits, Use.Style, Result))
      return Failure;
  }
  for (const Finding *Found : Findings)
    if (Found->InKernel)
      markKernel(*Found, Result);
  return Result;
}

} // namespace memlift
