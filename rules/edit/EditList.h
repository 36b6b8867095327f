// The one place where rewritten text is put together. Lines end in "\n" until the edits leave the rules.
#pragma once

#include "rules/model/SourceText.h"

namespace memlift {

/// Text that remembers where the rewritten copies in it are.
struct Snippet {
  Snippet() = default;
  Snippet(const llvm::Twine &Plain) : Text(Plain.str()) {}
  Snippet(const char *Plain) : Text(Plain) {}
  Snippet(std::string Plain) : Text(std::move(Plain)) {}
  Snippet(StringRef Plain) : Text(Plain) {}

  Snippet &operator+=(const Snippet &Tail);
  friend Snippet operator+(Snippet Head, const Snippet &Tail) { return Head += Tail; }
  bool operator==(const Snippet &) const = default;

  std::string Text;
  std::vector<Edit::Site> Sites;
};

/// Edits that do not overlap. One that is asked for twice is made once.
class EditList {
public:
  explicit EditList(const SourceText &Source) : Source(&Source) {}

  void replace(TextRange Range, Snippet Text);
  void insertBefore(TextRange Range, Snippet Text) { replace(Range.front(), std::move(Text)); }
  void insertAfter(TextRange Range, Snippet Text) { replace(Range.back(), std::move(Text)); }
  /// Puts a statement on a line of its own before a statement and its comments, where the layout allows that.
  void insertStatementBefore(TextRange Statement, StringRef Indentation, const Snippet &Text);
  void insertStatementAfter(TextRange Statement, StringRef Indentation, const Snippet &Text);
  /// Inserts whole lines before a statement and its comments, and says where.
  TextRange insertLinesBefore(TextRange Statement, StringRef Indentation, const Snippet &Lines);
  /// Removes a statement, with its lines if it has them to itself.
  void removeStatement(TextRange Statement, bool WithComments);
  /// Joins the edits within Range into one, which is a site for the check. The sites that it holds stay.
  void markSite(TextRange Range, const SiteProof &Needs);
  /// Indents the lines of Range after its first, except blank ones, directives in the first column, and edited text.
  void indent(TextRange Range, StringRef Level);
  /// Changes the text of each edit within Range.
  void revise(TextRange Range, llvm::function_ref<Snippet(const Snippet &)> Revised);
  /// Takes back the edits within Range.
  void erase(TextRange Range);
  void append(const EditList &Other);

  /// The text of Range with the edits inside it made.
  Snippet render(TextRange Range) const;
  /// The edits as the rules report them, with each file's own line endings.
  std::vector<Edit> finish() const;
  SmallVector<TextRange> places() const; ///< In source order.
  bool touches(TextRange Range) const;
  bool insertsAt(TextRange Place) const { return llvm::is_contained(places(), Place); }
  bool operator==(const EditList &Other) const { return Changes == Other.Changes; }

private:
  struct Change {
    TextRange Range;
    Snippet Text;
    bool operator==(const Change &) const = default;
  };

  const SourceText *Source;
  std::vector<Change> Changes; ///< In source order.
};

} // namespace memlift
