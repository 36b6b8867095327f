#include "tool/ci/Suggestions.h"

#include "support/Paths.h"
#include "tool/fix/Draft.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace memlift::ci {
namespace {

using Sites = std::vector<const Finding *>;

auto siteOf(const Finding &Found) { return std::tie(Found.Where, Found.Kernel, Found.Rule); }

/// With their endings, and without a byte order mark, which no edit may touch.
std::vector<StringRef> linesOf(StringRef Text) {
  Text.consume_front("\xEF\xBB\xBF");
  std::vector<StringRef> Lines;
  for (; !Text.empty(); Text = Text.drop_front(Lines.back().size()))
    Lines.push_back(Text.take_front(Text.split('\n').first.size() + 1));
  return Lines;
}

/// A line of After stays if it is the same as the one that it comes from. What lies between such lines is an edit.
std::vector<Edit> editsBetween(const std::string &File, StringRef Before, StringRef After, ArrayRef<unsigned> Origins) {
  std::vector<StringRef> Old = linesOf(Before);
  std::vector<Edit> Edits;
  auto OffsetOf = [&](size_t Line) {
    return unsigned((Line < Old.size() ? Old[Line].begin() : Before.end()) - Before.begin());
  };
  size_t Next = 0;
  std::string Inserted;
  auto ReplaceUpTo = [&](size_t Line) {
    if (Line > Next || !Inserted.empty())
      Edits.push_back({File, OffsetOf(Next), OffsetOf(Line) - OffsetOf(Next), std::exchange(Inserted, "")});
    Next = Line + 1;
  };
  for (const auto &[Index, Line] : enumerate(linesOf(After)))
    if (size_t From = Index < Origins.size() ? Origins[Index] - 1 : Old.size();
        From >= Next && From < Old.size() && Old[From] == Line)
      ReplaceUpTo(From);
    else
      Inserted += Line;
  ReplaceUpTo(Old.size());
  return Edits;
}

/// Site and what has to go with it. A kernel's second plan was proved on its new layout, and its first plan may be
/// wrong once the layout changes, so only the former are ever offered.
Sites inseparableFrom(const Finding &Site, const std::list<Finding> &InForce) {
  auto IsFixable = [](const Finding &Each) { return Each.State == Status::Fixable; };
  auto Tied = find_if(InForce, [&](const Finding &Each) {
    return IsFixable(Each) && (Site.changesLayout() ? is_contained(Each.RestsOn, Site.Where)
                                                    : !Each.RestsOn.empty() && Each.RestsOn == Site.GivesWayTo &&
                                                          Each.Where == Site.Where);
  });
  Sites Group;
  for (const Finding &Each : make_filter_range(InForce, IsFixable))
    if (Tied == InForce.end()
            ? Each.RestsOn.empty() && siteOf(Each) == siteOf(Site)
            : Each.RestsOn == Tied->RestsOn || (Each.changesLayout() && is_contained(Tied->RestsOn, Each.Where)))
      Group.push_back(&Each);
  return Group;
}

} // namespace

Suggester::Suggester(const Selection &Files, const Survey &Found) : InForce(Found.Findings), Sources(Found.Sources) {
  // What is wrong with the header costs the fixes, and neither findings nor the exit code.
  Survey Scratch = Found;
  Problems Ignored;
  Header = planHeader(Files, Scratch, Ignored);
}

Suggestion Suggester::suggest(const Finding &Site) const {
  Sites Group = inseparableFrom(Site, InForce);
  if (Group.empty())
    return {.Obstacle = "on their kernel's new layout they need another rewrite, or none; take the layout's fix"};
  for (const Finding *Each : Group)
    if (const std::optional<Problem> Failure = Header.obstacleTo(*Each))
      return {.Obstacle = shownPath(Failure->Where.File) + ": " + Failure->Message};
  // Two fixes could not both change the header.
  for (const auto &[File, Text] : Header.textsFor(Group)) {
    if (!Header.Replaced.contains(File))
      return {.Obstacle = "rewritten code includes memlift.cuh, and a fix cannot add a file; run `memlift init`, and "
                          "commit that header"};
    return {.Obstacle = shownPath(File) + (Header.Copies.at(File).Has.IsOlder
                                               ? " is from an older memlift; `memlift fix` updates it"
                                               : " lacks a part that they need; `memlift fix` adds it")};
  }
  Expected<Draft> Made = draft(Group, Sources, Header);
  if (!Made)
    return {.Obstacle = toString(Made.takeError())};

  Suggestion Result{.Sites = Group.size()};
  for (const auto &[File, Text] : Made->Files)
    if (std::vector<Edit> Edits = editsBetween(File, Sources.at(File), Text, Made->OriginalLines[File]); !Edits.empty())
      Result.ByFile[File] = std::move(Edits);
  return Result;
}

void dropSecondPlans(Survey &Found) {
  Found.Findings.splice(Found.Findings.end(), Found.Reserve);
  Found.Findings.remove_if([](const Finding &Site) { return !Site.RestsOn.empty(); });
  Found.Findings.sort([](const Finding &One, const Finding &Other) { return siteOf(One) < siteOf(Other); });
}

} // namespace memlift::ci
