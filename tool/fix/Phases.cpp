#include "tool/fix/Phases.h"

#include "rules/device/Header.h"
#include "tool/fix/Survey.h"
#include "tool/project/Format.h"
#include "tool/project/Parse.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace memlift {
namespace {

unsigned endOf(const Edit &Change) { return Change.Offset + Change.Length; }

/// Kernels that share a finding, such as one in a function that both call, change plans together.
IntEqClasses groupByKernel(ArrayRef<Finding> Findings) {
  IntEqClasses Groups(Findings.size());
  StringMap<unsigned> FirstWith;
  for (const auto &[Index, Found] : enumerate(Findings))
    for (const std::string &Symbol : Found.Symbols)
      Groups.join(Index, FirstWith.try_emplace(Symbol, Index).first->second);
  Groups.compress();
  return Groups;
}

} // namespace

LaidOutText::LaidOutText(ArrayRef<Finding> Findings, const FileTexts &Sources) : Sources(Sources) {
  std::vector<Edit> Edits;
  for (const Finding &Found : make_filter_range(Findings, std::mem_fn(&Finding::changesLayout)))
    for (const Edit &Change : Found.Edits)
      if (Sources.contains(Change.File) && !is_contained(Edits, Change))
        Edits.push_back(Change);

  for (const Edit &Change : inOrder(Edits)) {
    std::string &Text = Files[Change.File];
    std::vector<Span> &Known = Spans[Change.File];
    unsigned Copied = Known.empty() ? 0 : Known.back().OriginalEnd;
    if (Known.empty() || Change.Offset > Copied) {
      Text += StringRef(Sources.at(Change.File)).slice(Copied, Change.Offset);
      Known.push_back({.Begin = unsigned(Text.size()), .OriginalBegin = Change.Offset});
    }
    Text += Change.Text;
    Known.back().End = Text.size();
    Known.back().OriginalEnd = endOf(Change);
  }
  for (auto &[File, Text] : Files)
    Text += StringRef(Sources.at(File)).substr(Spans[File].back().OriginalEnd);
  // Where the header will lie is not settled yet, and a copy that the unit includes may lack these parts.
  if (const HeaderParts Parts = partsNamedBy(Edits); !Parts.empty())
    Files[ImpliedHeaderPath.str()] = deviceHeader(Parts);
}

unsigned LaidOutText::lineOf(const std::string &File, unsigned Line) const {
  unsigned Moved = Line;
  if (Files.contains(File))
    for (const Span &Each : Spans.at(File))
      if (StringRef(Sources.at(File)).take_front(Each.OriginalBegin).rtrim().count('\n') + 1 < Line)
        Moved += StringRef(Files.at(File)).slice(Each.Begin, Each.End).count('\n');
  return Moved;
}

MutableArrayRef<LaidOutText::Span> LaidOutText::spansTouching(const std::string &File, unsigned Begin, unsigned End) {
  return MutableArrayRef(Spans[File])
      .drop_while([&](const Span &Each) { return Each.End < Begin; })
      .take_while([&](const Span &Each) { return Each.Begin <= End; });
}

unsigned LaidOutText::originalOffset(const std::string &File, unsigned Offset) {
  ArrayRef<Span> Before = spansTouching(File, 0, Offset);
  if (Before.empty())
    return Offset;
  const Span &Last = Before.back();
  return Offset >= Last.End ? Last.OriginalEnd + (Offset - Last.End)
                            : std::min(Last.OriginalBegin + (Offset - Last.Begin), Last.OriginalEnd);
}

void LaidOutText::mapBack(Location &Where) {
  if (!Files.contains(Where.File) || Where.File == ImpliedHeaderPath)
    return;
  auto InLine = [&](StringRef Text) { return Where.Offset - (Text.rfind('\n', Where.Offset) + 1); };
  Where.Column -= InLine(Files.at(Where.File));
  // A layout change may add lines, such as a static_assert.
  for (const Span &Each : spansTouching(Where.File, 0, Where.Offset))
    Where.Line -= StringRef(Files.at(Where.File)).slice(Each.Begin, std::min(Each.End, Where.Offset)).count('\n');
  Where.Offset = originalOffset(Where.File, Where.Offset);
  Where.Column += InLine(Sources.at(Where.File));
}

/// Makes one edit of some that follow each other, with the laid-out text in between and the spans that they touch.
Edit LaidOutText::mapBack(ArrayRef<Edit> Neighbours) {
  const std::string &File = Neighbours.front().File;
  unsigned Begin = Neighbours.front().Offset, End = endOf(Neighbours.back());
  ArrayRef<Span> Touched = spansTouching(File, Begin, End);
  if (Touched.empty()) {
    Edit Moved = Neighbours.front();
    Moved.Offset = originalOffset(File, Begin);
    return Moved;
  }
  bool StartsInSpan = Touched.front().Begin <= Begin;
  Edit Whole{File, StartsInSpan ? Touched.front().OriginalBegin : originalOffset(File, Begin)};
  Begin = std::min(Begin, Touched.front().Begin);
  End = std::max(End, Touched.back().End);
  Whole.Length = originalOffset(File, End) - Whole.Offset;
  StringRef LaidOut = Files.at(File);
  for (const Edit &Change : Neighbours) {
    Whole.Text += LaidOut.slice(Begin, Change.Offset);
    for (const Edit::Site &Marked : Change.Sites)
      Whole.Sites.emplace_back(Marked).Offset += Whole.Text.size();
    Whole.Text += Change.Text;
    Begin = endOf(Change);
  }
  Whole.Text += LaidOut.slice(Begin, End);
  return Whole;
}

void LaidOutText::mapBack(Finding &Found) {
  mapBack(Found.Where);
  for (Note &Remark : Found.Notes)
    mapBack(Remark.Where);
  for (Location &Place : Found.IncludeAt)
    mapBack(Place);
  if (Found.Gain)
    for (Alternative &Other : Found.Gain->Alternatives)
      mapBack(Other.Where);

  auto Apart = [&](const Edit &One, const Edit &Next) {
    return One.File != Next.File || none_of(spansTouching(One.File, endOf(One), endOf(One)),
                                            [&](const Span &Each) { return Each.End >= Next.Offset; });
  };
  std::vector<Edit> Edits = inOrder(std::exchange(Found.Edits, {}));
  std::vector<std::pair<Span *, size_t>> Claims;
  for (ArrayRef<Edit> Left = Edits; !Left.empty();) {
    size_t Count = 1;
    while (Count < Left.size() && !Apart(Left[Count - 1], Left[Count]))
      ++Count;
    for (Span &Each : spansTouching(Left.front().File, Left.front().Offset, endOf(Left[Count - 1])))
      Claims.emplace_back(&Each, Found.Edits.size());
    Found.Edits.push_back(mapBack(Left.take_front(Count)));
    Left = Left.drop_front(Count);
  }
  for (auto [Claimed, Index] : Claims)
    if (Claimed->Within && *Claimed->Within != Found.Edits[Index])
      return withdraw(Found, "it and another rewrite change the same text of a new layout; run `memlift fix` again");
  for (auto [Claimed, Index] : Claims)
    Claimed->Within = Found.Edits[Index];
}

void LaidOutText::merge(std::vector<Finding> Replanned, std::vector<Finding> &Findings) {
  size_t FirstPlan = Findings.size();
  std::vector<Finding> All = std::exchange(Findings, {});
  append_range(All, Replanned);
  IntEqClasses Groups = groupByKernel(All);
  std::vector<std::vector<Location>> Layouts(Groups.getNumClasses());
  for (const auto &[Index, Found] : enumerate(All))
    if (Found.changesLayout())
      Layouts[Groups[Index]].push_back(Found.Where);

  for (auto [Index, Found] : enumerate(All)) {
    if (Index >= FirstPlan) {
      Found.RestsOn = Layouts[Groups[Index]];
      if (Found.RestsOn.empty())
        continue;
      mapBack(Found);
    } else if (Found.When != Phase::Layout) {
      Found.GivesWayTo = Layouts[Groups[Index]];
    }
    Findings.push_back(std::move(Found));
  }
}

} // namespace memlift
