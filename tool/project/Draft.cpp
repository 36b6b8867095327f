#include "tool/project/Draft.h"

#include "tool/project/Paths.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memlift {
namespace {

struct PendingEdit {
  Edit Change;
  std::vector<const Finding *> From; ///< Findings that share a helper ask for the same edit, which is made once.
};

Edit includeEdit(const Location &Place, StringRef Text, ArrayRef<std::string> Directives) {
  constexpr StringLiteral ByteOrderMark = "\xEF\xBB\xBF";
  unsigned Offset = !Place.Offset && Text.starts_with(ByteOrderMark) ? ByteOrderMark.size() : Place.Offset;
  StringRef Ending = Text.detectEOL();
  StringRef NextLine = Text.substr(Offset).split('\n').first.trim();
  bool SetApart = !NextLine.empty() && !NextLine.starts_with("#include");
  return {Place.File, Offset, 0, (join(Directives, Ending) + Ending + (SetApart ? Ending : "")).str()};
}

Error apply(const std::string &File, StringRef Original, ArrayRef<PendingEdit> Edits, Draft &Result) {
  // Insertions at one offset keep their order, and come before a replacement there.
  std::multimap<std::pair<unsigned, unsigned>, PendingEdit> InOrder;
  for (const PendingEdit &Pending : Edits)
    InOrder.emplace(std::pair(Pending.Change.Offset, Pending.Change.Length), Pending);
  std::string &Text = Result.Files[File];
  auto LineAt = [&](size_t Offset) { return unsigned(StringRef(Text).take_front(Offset).count('\n') + 1); };
  size_t Copied = 0;
  for (const auto &[Change, From] : make_second_range(InOrder)) {
    if (Change.Offset < Copied || Change.Offset + Change.Length > Original.size())
      return createStringError("two edits collide in " + shownPath(File) +
                               "; rewrite one kernel at a time with --kernel");
    Text += Original.slice(Copied, Change.Offset);
    size_t Start = Text.size();
    Text += Change.Text;
    Copied = Change.Offset + Change.Length;
    for (const Edit::Site &Copy : Change.Sites)
      for (const Finding *Found : From)
        Result.Sites.push_back({Found, File, LineAt(Start + Copy.Offset),
                                LineAt(Start + Copy.Offset + std::max(Copy.Length, 1u) - 1), Copy.Kind});
  }
  Text += Original.substr(Copied);
  return Error::success();
}

} // namespace

Expected<Draft> draft(ArrayRef<const Finding *> Findings, const FileTexts &Sources, const HeaderPlan &Header) {
  std::map<std::string, Location> Includes;
  for (const Finding *Found : Findings)
    for (const Location &Place : Found->IncludeAt)
      if (auto [Known, New] = Includes.try_emplace(Place.File, Place); Place.Offset < Known->second.Offset)
        Known->second = Place;

  std::map<std::string, std::vector<PendingEdit>> ByFile;
  for (const Finding *Found : Findings)
    for (const Edit &Change : Found->Edits) {
      std::vector<PendingEdit> &Edits = ByFile[Change.File];
      auto Same = find_if(
          Edits, [&](const PendingEdit &Known) { return Known.Change == Change && !is_contained(Known.From, Found); });
      (Same == Edits.end() ? Edits.emplace_back(PendingEdit{Change}) : *Same).From.push_back(Found);
    }

  Draft Result;
  for (auto &[File, Edits] : ByFile) {
    const HeaderPlan::Use &Use = Header.ByFile.at(File);
    if (auto Place = Includes.find(File); Place != Includes.end())
      Edits.insert(Edits.begin(), {includeEdit(Place->second, Sources.at(File), Use.Directives)});
    if (Error Failure = apply(File, Sources.at(File), Edits, Result))
      return Failure;
    for (const std::string &Copy : Use.Copies)
      if (auto Text = Header.Texts.find(Copy); Text != Header.Texts.end())
        Result.Files.insert(*Text);
  }
  return Result;
}

} // namespace memlift
