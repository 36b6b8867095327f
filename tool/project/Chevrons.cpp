#include "tool/project/Chevrons.h"

#include "clang/Lex/Preprocessor.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

std::string withChevronsJoined(StringRef Text, const LangOptions &Language) {
  std::string Result = Text.str();
  Lexer Raw({}, Language, Text.begin(), Text.begin(), Text.end());
  bool InLaunch = false, NamesOperator = false; // As in `operator<< <T>`.
  Token Last{};
  size_t LastEnd = 0;
  for (Token Next; Raw.LexFromRawLexer(Next), Next.isNot(tok::eof); Last = Next) {
    const size_t End = Raw.getBufferLocation() - Text.begin();
    const bool Opens = Last.is(tok::lessless) && Next.is(tok::less) && !NamesOperator;
    const bool Closes = InLaunch && Last.is(tok::greatergreater) && Next.is(tok::greater);
    if (Opens || Closes)
      std::rotate(Result.begin() + LastEnd, Result.begin() + End - 1, Result.begin() + End);
    // The chevrons of one launch may be in two macros, so a semicolon does not end it.
    InLaunch |= Opens || Next.is(tok::lesslessless);
    NamesOperator = Last.is(tok::raw_identifier) && Last.getRawIdentifier() == "operator";
    LastEnd = End;
  }
  return Result;
}

class Joiner : public PPCallbacks {
public:
  Joiner(Preprocessor &Macros, OriginalTexts *Originals) : Macros(Macros), Originals(Originals) {}

  void InclusionDirective(SourceLocation, const Token &, StringRef, bool, CharSourceRange, OptionalFileEntryRef File,
                          StringRef, StringRef, const clang::Module *, bool, SrcMgr::CharacteristicKind Kind) override {
    if (!SrcMgr::isSystem(Kind))
      join(File);
  }

  void join(OptionalFileEntryRef File) {
    SourceManager &Sources = Macros.getSourceManager();
    if (!File || !Seen.insert(*File).second)
      return;
    const std::optional<MemoryBufferRef> Buffer = Sources.getMemoryBufferForFileOrNone(*File);
    if (!Buffer || !Buffer->getBuffer().contains("<<"))
      return;
    const std::string Joined = withChevronsJoined(Buffer->getBuffer(), Macros.getLangOpts());
    if (Joined == Buffer->getBuffer())
      return;
    if (Originals)
      (*Originals)[*File] = Buffer->getBuffer();
    Sources.overrideFileContents(*File, MemoryBuffer::getMemBufferCopy(Joined, File->getName()));
  }

private:
  Preprocessor &Macros;
  OriginalTexts *Originals;
  DenseSet<const FileEntry *> Seen;
};

} // namespace

void joinChevrons(Preprocessor &Macros, OriginalTexts *Originals) {
  auto Callbacks = std::make_unique<Joiner>(Macros, Originals);
  Callbacks->join(Macros.getSourceManager().getFileEntryRefForID(Macros.getSourceManager().getMainFileID()));
  Macros.addPPCallbacks(std::move(Callbacks));
}

} // namespace memlift
