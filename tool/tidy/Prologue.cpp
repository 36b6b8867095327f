#include "tool/tidy/Prologue.h"

#include "support/Paths.h"

#include "clang/Lex/Lexer.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

/// Appends the text before the first include that Follows takes, with its open conditionals closed.
bool takeOpening(const std::string &Whole, function_ref<bool(StringRef)> Follows, std::string &Into) {
  StringRef Text = Whole;
  Text.consume_front("\xEF\xBB\xBF");
  LangOptions Language;
  Language.CPlusPlus = Language.CPlusPlus11 = Language.CPlusPlus14 = Language.LineComment = true;
  Language.RawStringLiterals = true;
  Lexer Raw({}, Language, Text.begin(), Text.begin(), Text.end());
  int Braces = 0, Conditionals = 0;
  for (Token Next; !Raw.LexFromRawLexer(Next);) {
    Braces += Next.is(tok::l_brace) - Next.is(tok::r_brace);
    if (Next.isNot(tok::hash) || !Next.isAtStartOfLine())
      continue;
    const size_t Hash = Raw.getBufferLocation() - Next.getLength() - Text.begin();
    StringRef Line = Text.substr(Hash + Next.getLength()).split('\n').first.ltrim();
    Conditionals += Line.starts_with("if") - Line.starts_with("endif");
    if (!Line.consume_front("include") ||
        !Follows(Line.ltrim().substr(1).take_until([](char Letter) { return Letter == '"' || Letter == '>'; })))
      continue;
    Into += Text.take_front(Hash);
    for (Into += '\n'; Conditionals > 0; --Conditionals)
      Into += "#endif\n";
    return Braces == 0;
  }
  return false;
}

} // namespace

Prologue prologueOf(const std::string &Header, Command Build, IncludeScan &Scan) {
  Prologue Result;
  std::set<std::string> Unvisited = Scan.filesOf(Build);
  for (std::string File = Build.File; File != Header;) {
    Unvisited.erase(File);
    Result.Folders.push_back(folderOf(File));
    auto LeadsThere = [&](StringRef Name) {
      return any_of(Unvisited, [&](const std::string &Candidate) {
        if (sys::path::filename(Candidate) != sys::path::filename(Name))
          return false;
        File = Build.Source = Candidate;
        return Scan.filesOf(Build).contains(Header);
      });
    };
    if (!takeOpening(readOrEmpty(File), LeadsThere, Result.Text))
      return {};
  }
  return Result;
}

} // namespace memlift
