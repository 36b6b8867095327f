#include "tool/ci/Excerpts.h"

#include "support/Paths.h"

#include "clang/Basic/CharInfo.h"
#include "clang/Lex/Lexer.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;
using namespace clang;

namespace memlift::ci {
namespace {

/// Spells the tokens from Offset on as SiteKey::Code has them, and calls Takes before each with what it has so far.
std::string codeFrom(const std::string &Text, size_t Offset, function_ref<bool(const Token &, StringRef)> Takes) {
  LangOptions Language;
  Language.CPlusPlus = Language.CPlusPlus11 = Language.CPlusPlus14 = Language.LineComment = true;
  Lexer Words(SourceLocation(), Language, Text.data(), Text.data() + std::min(Offset, Text.size()),
              Text.data() + Text.size());
  std::string Code;
  for (Token Next; Words.LexFromRawLexer(Next), Next.isNot(tok::eof) && Takes(Next, Code);) {
    std::string Word(Words.getBufferLocation() - Next.getLength(), Next.getLength());
    llvm::erase_if(Word, [](char Letter) { return StringRef("\\\r\n").contains(Letter); }); // Continued lines.
    if (Word.empty() || Next.isOneOf(tok::l_brace, tok::r_brace))
      continue;
    if (!Code.empty() && isAsciiIdentifierContinue(Code.back()) && isAsciiIdentifierContinue(Word.front()))
      Code += ' ';
    Code += Word;
  }
  return Code;
}

/// A loop is known by its header, so that work on its body does not make it new.
std::string statementAt(const std::string &Text, size_t Offset) {
  bool IsHeader = false;
  int Depth = 0;
  return codeFrom(Text, Offset, [&](const Token &Next, StringRef Code) {
    IsHeader |= is_contained({"for", "while", "if"}, Code);
    if (IsHeader && !Depth && Code.ends_with(")"))
      return false;
    Depth += Next.is(tok::l_paren) - Next.is(tok::r_paren);
    return Depth > 0 || (!Depth && Next.isNot(tok::semi));
  });
}

} // namespace

const std::string &Excerpts::textOf(const std::string &File) {
  if (auto Known = Parsed.find(File); Known != Parsed.end())
    return Known->second;
  auto [Text, Unread] = Read.try_emplace(File);
  if (Unread)
    Text->second = readOrEmpty(File);
  return Text->second;
}

ArrayRef<size_t> Excerpts::lineStartsOf(const std::string &File) {
  std::vector<size_t> &Starts = LineStarts[File];
  StringRef Text = textOf(File);
  if (Starts.empty())
    do
      Starts.push_back(Starts.empty() ? 0 : Text.find('\n', Starts.back()) + 1);
    while (Text.find('\n', Starts.back()) != StringRef::npos);
  return Starts;
}

Position Excerpts::positionOf(const std::string &File, size_t Offset) {
  ArrayRef<size_t> Starts = lineStartsOf(File);
  unsigned Line = upper_bound(Starts, Offset) - Starts.begin();
  StringRef Before = StringRef(textOf(File)).slice(Starts[Line - 1], Offset);
  if (Line == 1)
    Before.consume_front("\xEF\xBB\xBF");
  SmallVector<UTF16> Units;
  return {Line, unsigned(convertUTF8ToUTF16String(Before, Units) ? Units.size() : Before.size()) + 1};
}

unsigned Excerpts::columnOf(const Location &Where) {
  ArrayRef<size_t> Starts = lineStartsOf(Where.File);
  if (Where.Line > Starts.size())
    return Where.Column;
  return positionOf(Where.File, Starts[Where.Line - 1] + Where.Column - 1).Column;
}

SiteKey Excerpts::keyOf(const Finding &Site, StringRef Folder) {
  return {asUtf8(pathFrom(Folder, Site.Where.File)), asUtf8(Site.Kernel), Site.Rule,
          asUtf8(statementAt(textOf(Site.Where.File), Site.Where.Offset))};
}

bool Excerpts::hasCode(const std::string &File, StringRef Code) {
  auto [Whole, New] = Codes.try_emplace(File);
  if (New)
    Whole->second = asUtf8(codeFrom(textOf(File), 0, [](const Token &, StringRef) { return true; }));
  return StringRef(Whole->second).contains(Code);
}

} // namespace memlift::ci
