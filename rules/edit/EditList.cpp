#include "rules/edit/EditList.h"

#include "support/LineEnding.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace memlift {
namespace {

Snippet withCarriageReturns(const Snippet &Text) {
  Snippet Converted;
  std::vector<unsigned> Moved;
  for (const char Next : Text.Text) {
    Moved.push_back(Converted.Text.size());
    if (Next == '\n' && !Converted.Text.ends_with('\r'))
      Converted.Text += '\r';
    Converted.Text += Next;
  }
  Moved.push_back(Converted.Text.size());
  for (const Edit::Site &Site : Text.Sites)
    Converted.Sites.push_back({Moved[Site.Offset], Moved[Site.Offset + Site.Length] - Moved[Site.Offset], Site.Needs});
  return Converted;
}

auto orderOf(TextRange Range) { return std::tuple(Range.File, Range.Begin, Range.End); }
constexpr auto OrderOfChange = [](const auto &Each) { return orderOf(Each.Range); };

/// The changes that begin in the range, or at its end.
template <class List> auto beginningIn(List &Changes, TextRange Range) {
  const auto From = [&](TextRange Place) {
    return std::ranges::lower_bound(Changes, orderOf(Place), {}, OrderOfChange);
  };
  return llvm::make_range(From(Range.front()), From({Range.File, Range.End + 1, 0}));
}

} // namespace

Snippet &Snippet::operator+=(const Snippet &Tail) {
  for (Edit::Site Site : Tail.Sites) {
    Site.Offset += Text.size();
    Sites.push_back(Site);
  }
  Text += Tail.Text;
  return *this;
}

void EditList::replace(TextRange Range, Snippet Text) {
  Change Added = {Range, std::move(Text)};
  const auto Alike = std::ranges::equal_range(Changes, orderOf(Range), {}, OrderOfChange);
  if (!llvm::is_contained(Alike, Added))
    Changes.insert(Alike.end(), std::move(Added));
}

void EditList::insertStatementBefore(TextRange Statement, StringRef Indentation, const Snippet &Text) {
  if (Source->startsLine(Statement))
    insertBefore(Source->commentsAbove(Statement), Snippet(Indentation) + Text + "\n");
  else
    insertBefore(Statement, Text + " ");
}

void EditList::insertStatementAfter(TextRange Statement, StringRef Indentation, const Snippet &Text) {
  if (const std::optional<TextRange> Lines = Source->ownLines(Statement))
    insertAfter(*Lines, Snippet(Indentation) + Text + "\n");
  else
    insertAfter(Statement, " " + Text);
}

TextRange EditList::insertLinesBefore(TextRange Statement, StringRef Indentation, const Snippet &Lines) {
  const bool StartsLine = Source->startsLine(Statement);
  const TextRange At = StartsLine ? Source->commentsAbove(Statement) : Statement.front();
  insertBefore(At, StartsLine ? Lines : "\n" + Lines + Indentation);
  return At;
}

bool EditList::touches(TextRange Range) const {
  return llvm::any_of(Changes, [&](const Change &Each) {
    return Each.Range.File == Range.File && Each.Range.Begin < Range.End && Range.Begin < Each.Range.End;
  });
}

void EditList::removeStatement(TextRange Statement, bool WithComments) {
  const std::optional<TextRange> Lines = Source->ownLines(Statement);
  const StringRef Behind = Source->buffer(Statement.File).drop_front(Statement.End);
  TextRange Removed = Statement;
  if (Lines && WithComments) {
    Removed = *Lines;
  } else if (Lines && Behind.split('\n').first.trim().empty()) {
    Removed = {Statement.File, unsigned(Statement.Begin - Source->indentation(Statement).size()), Lines->End};
  } else {
    Removed.End += Behind.find_first_not_of(" \t");
  }
  replace(Removed, {});
}

Snippet EditList::render(TextRange Range) const {
  Snippet Text;
  TextRange Done = Range.front();
  for (const Change &Each : beginningIn(Changes, Range)) {
    if (!Range.contains(Each.Range))
      continue;
    Text += Source->text(Done.upTo(Each.Range));
    Text += Each.Text;
    Done = Each.Range;
  }
  return Text + Source->text(Done.upTo(Range.back()));
}

void EditList::indent(TextRange Range, StringRef Level) {
  const StringRef Text = Source->buffer(Range.File).take_front(Range.End);
  for (size_t At = Text.find('\n', Range.Begin); At != StringRef::npos; At = Text.find('\n', At + 1)) {
    const TextRange Start = {Range.File, unsigned(At + 1), unsigned(At + 1)};
    if (!StringRef("#\r\n").contains(Text[At + 1]) && !touches(Start))
      insertBefore(Start, Level);
  }
}

void EditList::markSite(TextRange Range, const SiteProof &Needs) {
  Snippet Text = render(Range);
  if (const Edit::Site Whole = {0, unsigned(Text.Text.size()), Needs}; !llvm::is_contained(Text.Sites, Whole))
    Text.Sites.push_back(Whole);
  erase(Range);
  replace(Range, std::move(Text));
}

void EditList::revise(TextRange Range, llvm::function_ref<Snippet(const Snippet &)> Revised) {
  for (Change &Each : beginningIn(Changes, Range))
    if (Range.contains(Each.Range))
      Each.Text = Revised(Each.Text);
}

void EditList::erase(TextRange Range) {
  const auto Near = beginningIn(Changes, Range);
  Changes.erase(
      std::remove_if(Near.begin(), Near.end(), [&](const Change &Each) { return Range.contains(Each.Range); }),
      Near.end());
}

void EditList::append(const EditList &Other) {
  for (const Change &Each : Other.Changes)
    replace(Each.Range, Each.Text);
}

SmallVector<TextRange> EditList::places() const {
  return llvm::map_to_vector(Changes, [](const Change &Each) { return Each.Range; });
}

std::vector<Edit> EditList::finish() const {
  // Edits that touch become one, so that their order does not depend on who applies them.
  std::vector<Change> Joined;
  for (const Change &Each : Changes) {
    if (Joined.empty() || Joined.back().Range.back() != Each.Range.front()) {
      Joined.push_back(Each);
      continue;
    }
    Joined.back().Range.End = Each.Range.End;
    Joined.back().Text += Each.Text;
  }

  std::vector<Edit> Edits;
  for (const auto &[Range, Text] : Joined) {
    const bool UsesReturns = lineEndingAt(Source->buffer(Range.File), Range.Begin) != "\n";
    Snippet Final = UsesReturns ? withCarriageReturns(Text) : Text;
    Edits.push_back({Source->locate(Source->location(Range)).File, Range.Begin, Range.End - Range.Begin,
                     std::move(Final.Text), std::move(Final.Sites)});
  }
  return Edits;
}

} // namespace memlift
