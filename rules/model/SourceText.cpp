#include "rules/model/SourceText.h"

#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"

namespace memlift {
namespace {

constexpr StringRef Blanks = " \t", ByteOrderMark = "\xEF\xBB\xBF";

bool isBlank(StringRef Text) { return Text.trim().empty(); }

unsigned firstLineStart(StringRef Text) { return Text.starts_with(ByteOrderMark) ? ByteOrderMark.size() : 0; }

/// The statement whose last token ends this one.
const Stmt *lastStatement(const Stmt *Source) {
  if (const auto *If = dyn_cast<IfStmt>(Source))
    return lastStatement(If->getElse() ? If->getElse() : If->getThen());
  if (isa<ForStmt, WhileStmt, CXXForRangeStmt, SwitchStmt, AttributedStmt, LabelStmt, SwitchCase>(Source)) {
    const Stmt *Last = nullptr;
    for (const Stmt *Child : Source->children())
      Last = Child ? Child : Last;
    return lastStatement(Last);
  }
  return Source;
}

/// Whether the text after a NOLINT word, such as "(memlift-*, other)", covers the rule.
bool coversRule(StringRef List, StringRef Rule) {
  if (!List.consume_front("("))
    return true;
  return llvm::any_of(llvm::split(List.split(')').first, ','), [&](StringRef Glob) {
    const auto Pattern = llvm::expectedToOptional(llvm::GlobPattern::create(Glob.trim()));
    return Pattern && Pattern->match(Rule);
  });
}

} // namespace

TextRange SourceText::extent(SourceRange Tokens) const {
  const CharSourceRange Whole = Lexer::getAsCharRange(Sources.getExpansionRange(Tokens), Sources, Language);
  const auto [File, Begin] = Sources.getDecomposedLoc(Whole.getBegin());
  const auto [EndFile, End] = Sources.getDecomposedLoc(Whole.getEnd());
  return {File, Begin, EndFile == File ? End : Begin};
}

std::optional<TextRange> SourceText::range(SourceRange Tokens) const {
  if (Tokens.isInvalid() ||
      (Tokens.getBegin().isMacroID() && !Lexer::isAtStartOfMacroExpansion(Tokens.getBegin(), Sources, Language)) ||
      (Tokens.getEnd().isMacroID() && !Lexer::isAtEndOfMacroExpansion(Tokens.getEnd(), Sources, Language)))
    return std::nullopt;
  const TextRange Whole = extent(Tokens);
  if (Whole.End <= Whole.Begin || !isUserCode(location(Whole)))
    return std::nullopt;
  return Whole;
}

std::optional<TextRange> SourceText::start(const Node &Statement) const {
  const SourceLocation First = Statement.Source->getBeginLoc();
  if (First.isMacroID() && !Lexer::isAtStartOfMacroExpansion(First, Sources, Language))
    return std::nullopt;
  TextRange Start = extent(First).front();
  // The use of a macro that is empty in this build belongs to the `;` after it.
  if (const auto *Null = dyn_cast<NullStmt>(Statement.Source);
      Null && Null->hasLeadingEmptyMacro() && First.isFileID()) {
    const TextRange Round = extent(Statement.Parent->Source->getBeginLoc());
    int Depth = 0;
    for (const std::vector<Word> Words = wordsOf(Round.File == Start.File ? Round.through(Start) : Start);
         const Word &Each : llvm::reverse(Words)) {
      Depth += Each.closes() - Each.opens();
      if (!Depth && Each.isName()) {
        Start = Each.Range.front();
        break;
      }
    }
  }
  if (const auto *Attributed = dyn_cast<AttributedStmt>(Statement.Statement)) {
    for (const Attr *Attribute : Attributed->getAttrs()) {
      TextRange Written = extent(Attribute->getLocation()).front();
      if (!isa<LoopHintAttr>(Attribute) || Written.File != Start.File)
        return std::nullopt;
      const unsigned Line = lineStart(Written.File, Written.Begin) + indentation(Written).size();
      Start.Begin = Start.End = std::min(Start.Begin, buffer(Written.File)[Line] == '#' ? Line : Written.Begin);
    }
  }
  return isUserCode(location(Start)) ? std::optional(Start) : std::nullopt;
}

std::optional<TextRange> SourceText::statement(const Node &Statement) const {
  const std::optional<TextRange> Start = start(Statement);
  const Stmt &Last = *lastStatement(Statement.Source);
  const SourceLocation End = Last.getEndLoc();
  if (!Start || (End.isMacroID() && !Lexer::isAtEndOfMacroExpansion(End, Sources, Language)))
    return std::nullopt;
  TextRange Tail = extent(End);
  if (!isa<CompoundStmt, DeclStmt, NullStmt>(Last)) {
    const auto Next = Lexer::findNextToken(Sources.getExpansionRange(End).getEnd(), Sources, Language);
    if (!Next || Next->isNot(tok::semi))
      return std::nullopt;
    Tail = extent(Next->getLocation());
  }
  return Tail.File == Start->File ? std::optional(Start->through(Tail)) : std::nullopt;
}

unsigned SourceText::lineStart(FileID File, unsigned Offset) const {
  const StringRef Before = buffer(File).take_front(Offset);
  return std::max<unsigned>(Before.rfind('\n') + 1, firstLineStart(Before));
}

StringRef SourceText::indentation(TextRange Range) const {
  const StringRef Line = buffer(Range.File).drop_front(lineStart(Range.File, Range.Begin));
  return Line.take_front(Line.find_first_not_of(Blanks));
}

StringRef SourceText::indentation(const Stmt &Source) const { return indentation(extent(Source.getBeginLoc())); }

std::string SourceText::levelOf(const FunctionDecl &Function) const {
  const auto &Body = *cast<CompoundStmt>(Function.getBody());
  StringRef Inner = indentation(*Body.body_front());
  return Inner.consume_front(indentation(extent(Body.getEndLoc()))) && !Inner.empty() ? Inner.str() : "  ";
}

bool SourceText::startsLine(TextRange Range) const {
  return isBlank(buffer(Range.File).slice(lineStart(Range.File, Range.Begin), Range.Begin));
}

TextRange SourceText::commentsAbove(TextRange Range) const {
  const StringRef Text = buffer(Range.File);
  unsigned Begin = lineStart(Range.File, Range.Begin);
  while (Begin > firstLineStart(Text)) {
    unsigned Above = lineStart(Range.File, Begin - 1);
    const StringRef Line = Text.slice(Above, Begin).trim();
    if (Line.ends_with("*/")) {
      const size_t Open = Text.take_front(Begin).rfind("/*");
      if (Open == StringRef::npos || !startsLine({Range.File, unsigned(Open), unsigned(Open)}))
        break;
      Above = lineStart(Range.File, Open);
    } else if (!Line.starts_with("//") || Line.contains("*/")) {
      break;
    }
    if (Text.take_front(Above).rtrim("\r\n").ends_with("\\"))
      break;
    Begin = Above;
  }
  return {Range.File, Begin, Begin};
}

std::optional<TextRange> SourceText::ownLines(TextRange Range) const {
  const StringRef Rest = buffer(Range.File).drop_front(Range.End).split('\n').first;
  const StringRef Behind = Rest.trim();
  const bool IsComment = (Behind.starts_with("//") && !Behind.ends_with("\\")) ||
                         (Behind.starts_with("/*") && Behind.find("*/") == Behind.size() - 2);
  if (!startsLine(Range) || !(Behind.empty() || IsComment))
    return std::nullopt;
  return TextRange{Range.File, commentsAbove(Range).Begin, unsigned(Range.End + Rest.size() + 1)};
}

const SourceText::Outline &SourceText::outline(FileID File) const {
  const auto [Entry, Added] = Outlines.try_emplace(File);
  Outline &Found = Entry->second;
  if (!Added)
    return Found;
  const StringRef Text = buffer(File);
  Lexer Raw(Sources.getLocForStartOfFile(File), Language, Text.begin(), Text.begin(), Text.end());
  Raw.SetCommentRetentionState(true);
  bool InDirective = false;
  for (Token Next; Raw.LexFromRawLexer(Next), Next.isNot(tok::eof);) {
    const unsigned Offset = Sources.getFileOffset(Next.getLocation());
    const TextRange Where = {File, Offset, Offset + Next.getLength()};
    InDirective &= !Next.isAtStartOfLine();
    if (InDirective) {
      auto &[Name, Line] = Found.Directives.back();
      Line.End = Where.End;
      Name = Name.empty() && Next.is(tok::raw_identifier) ? text(Where) : Name;
    } else if (Next.is(tok::hash)) {
      InDirective = true;
      Found.Directives.emplace_back("", Where);
    } else if (Next.isNot(tok::comment) && !Found.FirstCode) {
      Found.FirstCode = Offset;
    }
    const StringRef Comment = Next.is(tok::comment) ? text(Where) : "";
    for (size_t At = Comment.find("NOLINT"); At != StringRef::npos; At = Comment.find("NOLINT", At + 1))
      Found.Suppressions.push_back(Offset + At);
  }
  // Pragmas in the code matter to nobody here, and every finding would have to walk past them.
  llvm::erase_if(Found.Directives, [&](const auto &Each) {
    return Each.first == "pragma" && Found.FirstCode && Each.second.Begin > *Found.FirstCode;
  });
  return Found;
}

void SourceText::directives(TextRange Range, llvm::function_ref<void(StringRef, TextRange)> Visit) const {
  const auto &All = outline(Range.File).Directives;
  auto Next = llvm::partition_point(All, [&](const auto &Each) { return Each.second.Begin < Range.Begin; });
  for (; Next != All.end() && Next->second.Begin < Range.End; ++Next)
    Visit(Next->first, Next->second);
}

std::optional<SourceLocation> SourceText::findDirective(TextRange Range) const {
  std::optional<SourceLocation> First;
  directives(Range, [&](StringRef Name, TextRange Line) {
    if (!First && Name != "pragma")
      First = location(Line);
  });
  return First;
}

std::optional<SourceLocation> SourceText::findDefinition(TextRange Range) const {
  std::optional<SourceLocation> First;
  directives(Range, [&](StringRef Name, TextRange Line) {
    if (!First && llvm::is_contained({"define", "undef", "include"}, Name))
      First = location(Line);
  });
  return First;
}

SmallVector<Conditional> SourceText::conditionalsIn(TextRange Range) const {
  SmallVector<Conditional> All;
  SmallVector<std::pair<size_t, std::optional<TextRange>>> Open; // Each with the directive of its arm, if that counts.
  directives({Range.File, Range.Begin, unsigned(buffer(Range.File).size())}, [&](StringRef Name, TextRange Line) {
    const bool Begins = Name.starts_with("if"), Ends = Name == "endif";
    if ((Open.empty() && !(Begins && Line.Begin < Range.End)) || !(Begins || Ends || Name.starts_with("el")))
      return;
    if (Begins) {
      Open.push_back({All.size(), std::nullopt});
      All.emplace_back();
    }
    auto &[Group, Head] = Open.back();
    if (Head)
      All[Group].push_back(Head->upTo(Line));
    const StringRef Condition = text(Line).split(Name).second.split('/').first.trim();
    Head = Condition == "0" ? std::nullopt : std::optional(Line);
    if (Ends)
      Open.pop_back();
  });
  return All;
}

SmallVector<std::pair<StringRef, TextRange>> SourceText::definitionsIn(FileID File) const {
  SmallVector<std::pair<StringRef, TextRange>> All;
  for (const auto &[Directive, Line] : outline(File).Directives) {
    if (Directive != "define")
      continue;
    StringRef Rest = text(Line).split(Directive).second.ltrim();
    const StringRef Name = Rest.take_while([](char Letter) { return isAsciiIdentifierContinue(Letter); });
    Rest = Rest.drop_front(Name.size());
    Rest = Rest.starts_with('(') && Rest.contains(')') ? Rest.split(')').second : Rest;
    All.push_back({Name, {File, unsigned(Line.End - Rest.size()), Line.End}});
  }
  return All;
}

std::vector<Word> SourceText::wordsOf(TextRange Range) const {
  const StringRef Text = buffer(Range.File);
  Lexer Raw(Sources.getLocForStartOfFile(Range.File), Language, Text.begin(), Text.begin() + Range.Begin, Text.end());
  std::vector<Word> Words;
  bool InDirective = false;
  for (Token Next; Raw.LexFromRawLexer(Next), Next.isNot(tok::eof);) {
    const unsigned Offset = Sources.getFileOffset(Next.getLocation());
    if (Offset >= Range.End)
      break;
    const TextRange Where = {Range.File, Offset, Offset + Next.getLength()};
    if (Next.isAtStartOfLine())
      InDirective = Next.is(tok::hash) && startsLine(Where);
    const bool IsMember = !Words.empty() && (Words.back().Kind == tok::period || Words.back().Kind == tok::arrow);
    if (!InDirective)
      Words.push_back({Next.getKind(), text(Where), Where, IsMember});
  }
  return Words;
}

TextRange SourceText::includePoint(TextRange Use) const {
  // The header goes behind the last #include of the file's opening directives, in a branch that Use is in too.
  const StringRef Text = buffer(Use.File);
  const unsigned First = firstLineStart(Text);
  const unsigned Code = std::min(Use.Begin, outline(Use.File).FirstCode.value_or(Use.Begin));

  SmallVector<std::optional<unsigned>> Branches(1);
  directives({Use.File, First, Use.Begin}, [&](StringRef Name, TextRange Line) {
    const unsigned Next = Text.find('\n', Line.End) + 1;
    const bool Opening = Line.Begin < Code;
    if (Name.starts_with("if"))
      Branches.emplace_back();
    else if (Name == "endif" && Branches.size() > 1)
      Branches.pop_back();
    else if (Name.starts_with("el"))
      Branches.back().reset();
    else if (Opening && (Name == "include" || (!Branches.back() && text(Line).ends_with("once"))))
      Branches.back() = Next;
  });
  for (const std::optional<unsigned> &Offset : llvm::reverse(Branches))
    if (Offset)
      return {Use.File, *Offset, *Offset};

  // With no #include to follow, it goes above the first directive or code, and below the file's opening comment.
  unsigned Top = Code;
  directives({Use.File, First, Code}, [&](StringRef, TextRange Line) { Top = std::min(Top, Line.Begin); });
  const TextRange Start = {Use.File, Top, Top};
  const unsigned Offset = startsLine(Start) && Top != Code ? lineStart(Use.File, Top) : commentsAbove(Start).Begin;
  return {Use.File, std::max(Offset, First), std::max(Offset, First)};
}

bool SourceText::includesDeviceHeader(TextRange Use) const {
  SmallVector<bool> Branches(1);
  directives({Use.File, 0, Use.Begin}, [&](StringRef Name, TextRange Line) {
    if (Name.starts_with("if"))
      Branches.push_back(false);
    else if (Name == "endif" && Branches.size() > 1)
      Branches.pop_back();
    else if (Name.starts_with("el"))
      Branches.back() = false;
    else if (Name == "include" && text(Line).contains("memlift.cuh"))
      Branches.back() = true;
  });
  return llvm::is_contained(Branches, true);
}

bool SourceText::isSuppressed(SourceLocation Where, StringRef Rule) const {
  const auto [File, Offset] = Sources.getDecomposedLoc(Sources.getFileLoc(Where));
  const StringRef Text = buffer(File);
  const unsigned Line = Sources.getLineNumber(File, Offset);
  int Depth = 0;
  for (const unsigned At : outline(File).Suppressions) {
    const StringRef Word = Text.drop_front(At).take_while(llvm::isAlnum);
    const unsigned Comment = Sources.getLineNumber(File, At);
    if (Comment > Line || !coversRule(Text.drop_front(At + Word.size()), Rule))
      continue;
    if ((Word == "NOLINT" && Comment == Line) || (Word == "NOLINTNEXTLINE" && Comment + 1 == Line))
      return true;
    Depth += (Word == "NOLINTBEGIN") - (Word == "NOLINTEND");
  }
  return Depth > 0;
}

Location SourceText::locate(SourceLocation Where) const {
  const auto [File, Offset] = Sources.getDecomposedLoc(Sources.getFileLoc(Where));
  const OptionalFileEntryRef Entry = Sources.getFileEntryRefForID(File);
  if (!Entry)
    return {};
  return {Sources.getFileManager().getCanonicalName(*Entry).str(), Sources.getLineNumber(File, Offset),
          Sources.getColumnNumber(File, Offset), Offset};
}

bool SourceText::isUserCode(SourceLocation Where) const {
  return Where.isValid() && !Sources.isInSystemHeader(Sources.getExpansionLoc(Where));
}

bool SourceText::testsArchitecture() const {
  if (!TestsArchitecture)
    TestsArchitecture = llvm::any_of(llvm::seq(1U, Sources.local_sloc_entry_size()), [&](unsigned Index) {
      const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Index);
      if (!Entry.isFile() || SrcMgr::isSystem(Entry.getFile().getFileCharacteristic()))
        return false;
      const SrcMgr::ContentCache &File = Entry.getFile().getContentCache();
      return File.OrigEntry && !File.OrigEntry->getName().ends_with("memlift.cuh") &&
             File.getBufferDataIfLoaded().value_or("").contains("__CUDA_ARCH");
    });
  return *TestsArchitecture;
}

} // namespace memlift
