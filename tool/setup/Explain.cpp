#include "tool/setup/Setup.h"

#include "rules/Planner.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memlift {

StringRef rulePage(StringRef Rule) {
  static const StringMap<StringRef> Pages{
#include "RulePages.inc"
  };
  return Pages.lookup((Rule + ".md").str());
}

std::string withoutRelativeLinks(std::string Markdown) {
  // Code such as `table[i](0)` names no page and no heading.
  static const Regex Link(R"(\[([^][]*)\]\(([^():#]*\.md|\.\./[^():#]*|#[^()]*)(#[^()]*)?\))");
  while (Link.match(Markdown))
    Markdown = Link.sub("\\1", Markdown);
  return Markdown;
}

std::string ruleSummary(StringRef Rule) {
  SmallVector<StringRef> Words;
  SplitString(rulePage(Rule).split("\n\n").second.split("\n\n").first, Words);
  std::string Paragraph = withoutRelativeLinks(join(Words, " "));
  return StringRef(Paragraph).split(". ").first.rtrim('.').str() + ".";
}

Error explain(StringRef Rule, raw_ostream &Out) {
  size_t Width = 0;
  for (StringRef Name : ruleNames()) {
    if (Rule == Name || Rule == Name.split('-').second) {
      Out << rulePage(Name);
      return Error::success();
    }
    Width = std::max(Width, Name.size());
  }
  if (!Rule.empty())
    return createStringError("there is no rule named '" + Rule + "'; the rules are " + join(ruleNames(), ", "));
  for (StringRef Name : ruleNames())
    Out << left_justify(Name, Width + 2) << ruleSummary(Name) << '\n';
  return Error::success();
}

} // namespace memlift
