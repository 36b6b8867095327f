#include "tool/project/Format.h"

#include "support/LineEnding.h"
#include "support/Paths.h"

#include "clang/Format/Format.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"

#include <fnmatch.h>

using namespace llvm;
using clang::format::FormatStyle;

namespace memlift {
namespace {

/// As in `.clang-format-ignore`: `*` stays within a name, and `**` stands for any number of them.
bool matches(StringRef Pattern, StringRef Path) {
  if (Pattern.empty() || Path.empty())
    return Pattern.empty() && Path.empty();
  auto [Glob, LaterGlobs] = Pattern.split('/');
  auto [Name, LaterNames] = Path.split('/');
  if (Glob == "**")
    return LaterGlobs.empty() || matches(LaterGlobs, Path) || matches(Pattern, LaterNames);
  return !fnmatch(Glob.str().c_str(), Name.str().c_str(), 0) && matches(LaterGlobs, LaterNames);
}

/// The Format library leaves this file to the clang-format program.
bool isIgnored(const std::string &File) {
  for (std::string Folder = folderOf(File); !Folder.empty(); Folder = folderOf(Folder))
    if (std::optional<std::string> List = expectedToOptional(readFile(absolutePath(Folder, ".clang-format-ignore"))))
      return any_of(split(*List, '\n'), [&](StringRef Line) {
        Line = Line.trim();
        if (Line.empty() || Line.starts_with("#"))
          return false;
        bool Negated = Line.consume_front("!");
        Line = Line.ltrim();
        return Negated != (Line.consume_front("/") ? matches(Line, StringRef(File).drop_front())
                                                   : matches(Line, pathFrom(Folder, File)));
      });
  return false;
}

struct Span {
  size_t Begin = 0, End = 0;
  StringRef in(StringRef Text) const { return Text.slice(Begin, End); }
  bool holds(const Edit &Change) const { return Begin <= Change.Offset && Change.Offset + Change.Length <= End; }
};

/// Without the last line's ending.
Span wholeLines(StringRef Text, Span Part) {
  return {Text.take_front(Part.Begin).rfind('\n') + 1, std::min(Text.find('\n', Part.End), Text.size())};
}

bool isBlank(StringRef Text) { return Text.trim().empty(); }

/// A stretch of a file up to a `}` that has a line to itself, as a rule one function.
struct Definition {
  Span Lines;
  bool Balanced = true; ///< In its braces, parentheses and `#if`s.
};

std::vector<Definition> definitionsIn(const std::string &Text) {
  namespace tok = clang::tok;
  clang::LangOptions Language = clang::format::getFormattingLangOpts();
  clang::Lexer Words(clang::SourceLocation(), Language, Text.data(), Text.data(), Text.data() + Text.size());
  std::vector<Definition> Found(1);
  int Brackets = 0, Conditions = 0;
  for (clang::Token Next; Words.LexFromRawLexer(Next), Next.isNot(tok::eof);) {
    size_t End = Words.getBufferLocation() - Text.data();
    StringRef Rest = StringRef(Text).substr(End);
    bool Directive = Next.is(tok::hash) && Next.isAtStartOfLine();
    Brackets += Next.isOneOf(tok::l_brace, tok::l_paren) - Next.isOneOf(tok::r_brace, tok::r_paren);
    if (Directive)
      Conditions += Rest.ltrim().starts_with("if") - Rest.ltrim().starts_with("endif");
    if (Brackets < 0 || Conditions < 0 || (Directive && !Conditions && Rest.ltrim().starts_with("el")))
      Found.back().Balanced = false;
    if (Next.is(tok::r_brace) && End > 1 && Text[End - 2] == '\n' && Rest.ltrim('\r').starts_with("\n")) {
      Found.back().Lines.End = End;
      Found.back().Balanced &= !Brackets && !Conditions;
      Found.push_back({{End, Text.size()}});
      Brackets = Conditions = 0;
    }
  }
  Found.back().Lines.End = Text.size();
  return Found;
}

/// A file with its edits made.
class EditedText {
public:
  EditedText(StringRef Original, ArrayRef<Edit> Edits) {
    std::vector<std::pair<Span, Span>> Hunks; // Before and after.
    AppliedEdits Made = applyEdits(Original, Edits);
    Text = std::move(Made.Text);
    for (const auto &[Change, Start] : zip_equal(Edits, Made.Starts)) {
      for (const Edit::Site &Marked : Change.Sites)
        Sites.push_back({Start + Marked.Offset, Start + Marked.Offset + Marked.Length});
      Span Old = wholeLines(Original, {Change.Offset, Change.Offset + Change.Length});
      if (Hunks.empty() || Hunks.back().first.End < Old.Begin)
        Hunks.push_back({Old, {Start, 0}});
      Hunks.back().first.End = Old.End;
      Hunks.back().second.End = Start + Change.Text.size();
    }
    llvm::sort(Sites, [](Span One, Span Other) { return One.Begin < Other.Begin; });
    for (auto [Old, New] : Hunks)
      findChangedLines(Old.in(Original), wholeLines(Text, New));
  }

  /// clang-format takes as long for one line as for the whole file, and SARIF asks it once for each site. So it gets
  /// blanks in place of the definitions that neither hold a change nor lie next to one.
  void blankOutTheRest() {
    std::vector<Definition> All = definitionsIn(Text);
    for (size_t Index = 1; Index + 1 < All.size(); ++Index) {
      auto [Lines, Balanced] = All[Index];
      Span Near{All[Index - 1].Lines.Begin, All[Index + 1].Lines.End};
      if (Balanced && !Lines.in(Text).contains("clang-format o") &&
          none_of(Changed, [&](Span Run) { return Run.Begin <= Near.End && Near.Begin <= Run.End; }))
        std::replace_if(&Text[Lines.Begin], &Text[Lines.End], [](char Letter) { return !isSpace(Letter); }, ' ');
    }
  }

  /// What clang-format would do to the changed lines. If it would change words in others too, such as one of a pair of
  /// braces, there is no result, unless only white space is wanted.
  std::optional<std::vector<Edit>> format(const FormatStyle &Style, bool OnlySpace) const {
    std::vector<clang::tooling::Range> Ranges;
    Ranges.reserve(Changed.size());
    for (Span Lines : Changed)
      Ranges.emplace_back(Lines.Begin, Lines.End - Lines.Begin);
    std::vector<Edit> Result;
    for (const clang::tooling::Replacement &Asked : clang::format::reformat(Style, Text, Ranges)) {
      Edit Change = narrowed(Asked);
      bool IsSpace = isBlank(replacedBy(Change)) && isBlank(Change.Text);
      bool Allowed = any_of(Changed, [&](Span Lines) { return Lines.holds(Change); });
      if (Allowed && (IsSpace || !OnlySpace))
        Result.push_back(std::move(Change));
      else if (!IsSpace && !OnlySpace)
        return std::nullopt;
    }
    keepSitesApart(Result);
    return Result;
  }

private:
  StringRef replacedBy(const Edit &Change) const { return StringRef(Text).substr(Change.Offset, Change.Length); }

  void findChangedLines(StringRef Old, Span New) {
    bool Continues = false;
    for (StringRef Line : split(New.in(Text), '\n')) {
      size_t Begin = Line.data() - Text.data(), End = Begin + Line.rtrim('\r').size();
      // Such a comment covers one line, so it would miss whatever moved to another.
      bool Suppressed = Line.contains("NOLINT") ||
                        (Begin && wholeLines(Text, {Begin - 1, Begin - 1}).in(Text).contains("NOLINTNEXTLINE"));
      bool Open = !Suppressed && !is_contained(split(Old, '\n'), Line);
      if (Open && Continues)
        Changed.back().End = End;
      else if (Open)
        Changed.push_back({Begin, End});
      Continues = Open;
    }
  }

  /// With the line ending that is in use there, and without what it leaves as it is, which may be another line's.
  Edit narrowed(const clang::tooling::Replacement &Asked) const {
    std::string Whole = Asked.getReplacementText().str();
    erase(Whole, '\r');
    SmallVector<StringRef> Lines(split(Whole, '\n'));
    Whole = join(Lines, lineEndingAt(Text, Asked.getOffset()));

    StringRef Old = StringRef(Text).substr(Asked.getOffset(), Asked.getLength()), New = Whole;
    while (!Old.empty() && New.consume_back(Old.take_back()))
      Old = Old.drop_back();
    while (!Old.empty() && New.consume_front(Old.take_front()))
      Old = Old.drop_front();
    return {"", unsigned(Old.data() - Text.data()), unsigned(Old.size()), New.str()};
  }

  /// The check tells sites apart by their lines, so one that ran would vouch for another that had joined it.
  void keepSitesApart(std::vector<Edit> &Changes) const {
    for (auto [One, Next] : zip(Sites, drop_begin(Sites, !Sites.empty()))) {
      Span Gap{wholeLines(Text, One).End - 1, Next.Begin};
      size_t Breaks = Gap.in(Text).count('\n');
      for (const Edit &Change : Changes)
        if (Gap.holds(Change))
          Breaks += StringRef(Change.Text).count('\n') - replacedBy(Change).count('\n');
      if (!Breaks)
        erase_if(Changes, [&](const Edit &Change) { return Gap.holds(Change); });
    }
  }

  std::string Text;
  std::vector<Span> Changed; ///< Runs of lines.
  std::vector<Span> Sites;
};

clang::tooling::Replacements asReplacements(ArrayRef<Edit> Edits) {
  // Unlike `add`, merging takes edits that touch. From the back, the offsets stay right.
  clang::tooling::Replacements All;
  for (const Edit &Change : reverse(Edits))
    All = All.merge(clang::tooling::Replacements({"", Change.Offset, Change.Length, Change.Text}));
  return All;
}

} // namespace

std::vector<Edit> inOrder(ArrayRef<Edit> Edits) {
  std::multimap<std::tuple<std::string, unsigned, unsigned>, Edit> Sorted;
  for (const Edit &Change : Edits)
    Sorted.emplace(std::tuple(Change.File, Change.Offset, Change.Length), Change);
  return {make_second_range(Sorted).begin(), make_second_range(Sorted).end()};
}

Edit includeEdit(const Location &Place, StringRef Text, ArrayRef<std::string> Directives) {
  StringRef Ending = lineEndingAt(Text, Place.Offset);
  StringRef NextLine = Text.substr(Place.Offset).split('\n').first.trim();
  bool SetApart = !NextLine.empty() && !NextLine.starts_with("#include");
  return {Place.File, Place.Offset, 0, (join(Directives, Ending) + Ending + (SetApart ? Ending : "")).str()};
}

AppliedEdits applyEdits(StringRef Original, ArrayRef<Edit> Edits) {
  AppliedEdits Result;
  size_t Copied = 0;
  for (const Edit &Change : Edits) {
    Result.Text += Original.slice(Copied, Change.Offset);
    Result.Starts.push_back(Result.Text.size());
    Result.Text += Change.Text;
    Copied = Change.Offset + Change.Length;
  }
  Result.Text += Original.substr(Copied);
  return Result;
}

ProjectStyle::ProjectStyle(const std::string &File, Problems &Trouble) {
  if (isIgnored(File))
    return;
  static thread_local std::string Detail; // The handler gets no context.
  Detail.clear();
  auto Note = [](const SMDiagnostic &Fault, void *) {
    if (Detail.empty())
      Detail = formatv("{0}:{1}: {2}", shownPath(Fault.getFilename()), Fault.getLineNo(), Fault.getMessage());
  };
  Expected<FormatStyle> Found =
      clang::format::getStyle("file", File, "none", "", nullptr, /*AllowUnknownOptions=*/false, Note);
  if (!Found) {
    std::string Message = toString(Found.takeError());
    Problem Warning{{},
                    formatv("new code is only indented like the code round it, because clang-format {0} cannot use the "
                            "project's style: {1}",
                            LLVM_VERSION_MAJOR, Detail.empty() ? StringRef(Message).trim() : Detail)};
    if (!is_contained(Trouble.Warnings, Warning))
      Trouble.Warnings.push_back(std::move(Warning));
    return;
  }
  if (Found->DisableFormat)
    return;
  // Comments and strings are the user's words, and clang-format warns that its removals can change the meaning.
  Found->ReflowComments = FormatStyle::RCS_Never;
  Found->BreakStringLiterals = Found->RemoveBracesLLVM = Found->RemoveSemicolon = false;
  Found->RawStringFormats.clear();
  Found->RemoveParentheses = FormatStyle::RPS_Leave;
  Style = std::make_shared<FormatStyle>(std::move(*Found));
}

std::vector<Edit> ProjectStyle::layOut(StringRef Original, ArrayRef<Edit> Edits) const {
  if (!Style)
    return {};
  EditedText Edited(Original, Edits);
  if (!Style->DerivePointerAlignment)
    Edited.blankOutTheRest();
  if (std::optional<std::vector<Edit>> Full = Edited.format(*Style, /*OnlySpace=*/false))
    return std::move(*Full);
  FormatStyle Plain = *Style;
  Plain.InsertBraces = false;
  Plain.QualifierAlignment = FormatStyle::QAS_Leave;
  return Edited.format(Plain, /*OnlySpace=*/true).value_or(std::vector<Edit>());
}

std::vector<Edit> ProjectStyle::laidOut(StringRef Original, ArrayRef<Edit> Edits) const {
  std::vector<Edit> Result;
  for (const clang::tooling::Replacement &Both : asReplacements(Edits).merge(asReplacements(layOut(Original, Edits))))
    Result.push_back({Edits.front().File, Both.getOffset(), Both.getLength(), Both.getReplacementText().str()});
  return Result;
}

} // namespace memlift
