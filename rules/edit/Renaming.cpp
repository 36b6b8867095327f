#include "rules/edit/Renaming.h"

#include "clang/Lex/Lexer.h"

namespace memlift {
namespace {

struct Renamed {
  unsigned Begin, End;
  StringRef To;
};

/// The last first.
SmallVector<Renamed> findNames(const std::string &Text, const Renames &Names) {
  LangOptions Language;
  Language.CPlusPlus = Language.CPlusPlus11 = Language.CPlusPlus14 = Language.LineComment = true;
  Lexer Raw(SourceLocation(), Language, Text.c_str(), Text.c_str(), Text.c_str() + Text.size());
  SmallVector<Token> Tokens;
  for (Token Next; Raw.LexFromRawLexer(Next), Next.isNot(tok::eof);)
    Tokens.push_back(Next);

  SmallVector<Renamed> Found;
  for (size_t At = Tokens.size(); At--;) {
    if (Tokens[At].isNot(tok::raw_identifier) ||
        (At && Tokens[At - 1].isOneOf(tok::period, tok::arrow, tok::coloncolon)))
      continue;
    const StringRef First = Tokens[At].getRawIdentifier();
    StringRef Last = First;
    auto Entry = Names.find(First);
    if (Entry == Names.end() && At + 2 < Tokens.size() && Tokens[At + 1].is(tok::period) &&
        Tokens[At + 2].is(tok::raw_identifier)) {
      Last = Tokens[At + 2].getRawIdentifier();
      Entry = Names.find((First + "." + Last).str());
    }
    if (Entry != Names.end())
      Found.push_back({unsigned(First.begin() - Text.c_str()), unsigned(Last.end() - Text.c_str()), Entry->second});
  }
  return Found;
}

} // namespace

Snippet renamed(const Snippet &Text, const Renames &Names) {
  Snippet Result = Text;
  for (const auto [Begin, End, To] : findNames(Text.Text, Names)) {
    Result.Text.replace(Begin, End - Begin, To);
    for (Edit::Site &Site : Result.Sites)
      if (Site.Offset + Site.Length >= End)
        (Site.Offset >= End ? Site.Offset : Site.Length) += To.size() - (End - Begin);
  }
  return Result;
}

void rename(const SourceText &Source, TextRange Range, const Renames &Names, EditList &Edits) {
  Edits.revise(Range, [&](const Snippet &Text) { return renamed(Text, Names); });
  for (const auto [Begin, End, To] : findNames(Source.text(Range).str(), Names))
    if (const TextRange Old = {Range.File, Range.Begin + Begin, Range.Begin + End}; !Edits.touches(Old))
      Edits.replace(Old, To);
}

} // namespace memlift
