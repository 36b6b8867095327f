// In: AST nodes. Out: the bytes that the user wrote for them, where those can be edited.
// A node that a macro produced has a range only if it is the whole of that macro's expansion.
#pragma once

#include "rules/Finding.h"
#include "rules/model/Model.h"

namespace memlift {

struct TextRange {
  FileID File;
  unsigned Begin = 0, End = 0;
  TextRange front() const { return {File, Begin, Begin}; }
  TextRange back() const { return {File, End, End}; }
  TextRange upTo(TextRange Later) const { return {File, End, Later.Begin}; }
  TextRange through(TextRange Later) const { return {File, Begin, Later.End}; }
  bool contains(TextRange Other) const { return File == Other.File && Begin <= Other.Begin && Other.End <= End; }
  bool operator==(const TextRange &) const = default;
};

/// A token as it is written, before any macro is expanded.
struct Word {
  tok::TokenKind Kind;
  StringRef Text;
  TextRange Range;
  bool IsMember = false; ///< It follows `.` or `->`.

  bool isName() const { return Kind == tok::raw_identifier; }
  bool opens() const { return Kind == tok::l_paren || Kind == tok::l_square || Kind == tok::l_brace; }
  bool closes() const { return Kind == tok::r_paren || Kind == tok::r_square || Kind == tok::r_brace; }
};

/// The arms of an `#if`, without their directives.
using Conditional = SmallVector<TextRange, 2>;

class SourceText {
public:
  explicit SourceText(const ASTContext &Context)
      : Sources(Context.getSourceManager()), Language(Context.getLangOpts()) {}

  std::optional<TextRange> range(SourceRange Tokens) const;
  std::optional<TextRange> range(const Stmt &Source) const { return range(Source.getSourceRange()); }
  /// With its pragmas and its semicolon.
  std::optional<TextRange> statement(const Node &Statement) const;
  /// The empty range before a statement and its pragmas.
  std::optional<TextRange> start(const Node &Statement) const;
  /// All the text that the tokens came from, whatever macros are in it.
  TextRange extent(SourceRange Tokens) const;

  StringRef text(TextRange Range) const { return buffer(Range.File).slice(Range.Begin, Range.End); }
  StringRef buffer(FileID File) const { return Sources.getBufferData(File); }
  /// The white space that starts the line on which Range begins.
  StringRef indentation(TextRange Range) const;
  StringRef indentation(const Stmt &Source) const;
  /// One level of indentation, as the function has it.
  std::string levelOf(const FunctionDecl &Function) const;
  bool startsLine(TextRange Range) const;
  /// The start of the comment lines above a range that starts a line, or of its own line.
  TextRange commentsAbove(TextRange Range) const;
  /// The whole lines of a range that has them to itself, with the comments above and behind it.
  std::optional<TextRange> ownLines(TextRange Range) const;

  /// The first directive in the range that can make its text mean something else in another build or place.
  std::optional<SourceLocation> findDirective(TextRange Range) const;
  /// The first that defines, undefines or includes something.
  std::optional<SourceLocation> findDefinition(TextRange Range) const;
  /// The conditionals that begin in the range, but for arms that no build has: those under `#if 0`.
  SmallVector<Conditional> conditionalsIn(TextRange Range) const;
  /// The name and the body of each `#define`, in whichever arm.
  SmallVector<std::pair<StringRef, TextRange>> definitionsIn(FileID File) const;
  /// Without comments, and without the directives in the range.
  std::vector<Word> wordsOf(TextRange Range) const;
  /// Where an #include can go that serves the code at Use.
  TextRange includePoint(TextRange Use) const;
  bool includesDeviceHeader(TextRange Use) const;
  /// Whether a NOLINT comment switches the rule off for this line.
  bool isSuppressed(SourceLocation Where, StringRef Rule) const;

  SourceLocation location(TextRange Range) const { return Sources.getComposedLoc(Range.File, Range.Begin); }
  Location locate(SourceLocation Where) const;
  bool isUserCode(SourceLocation Where) const;
  /// Whether any of the user's files names `__CUDA_ARCH__` or one of its like.
  bool testsArchitecture() const;

private:
  unsigned lineStart(FileID File, unsigned Offset) const;
  /// What one pass over a file's tokens finds.
  struct Outline {
    std::vector<std::pair<StringRef, TextRange>> Directives; ///< Each with its name.
    std::vector<unsigned> Suppressions;                      ///< The offsets of the NOLINT words in comments.
    std::optional<unsigned> FirstCode;
  };
  const Outline &outline(FileID File) const;
  /// Calls Visit with the name and the whole text of each directive.
  void directives(TextRange Range, llvm::function_ref<void(StringRef, TextRange)> Visit) const;

  const SourceManager &Sources;
  const LangOptions &Language;
  mutable std::map<FileID, Outline> Outlines;
  mutable std::optional<bool> TestsArchitecture;
};

} // namespace memlift
