// An expression that is all of one use of a macro, written out by one level, so that its parts can be edited.
#pragma once

#include "rules/model/SourceText.h"

#include "llvm/ADT/StringMap.h"

namespace memlift {

class MacroUse {
public:
  /// Null if the macro pastes or quotes tokens, takes any number of arguments, or is a default that a build may
  /// replace.
  static std::optional<MacroUse> of(const SourceText &Source, const SourceManager &Sources, const Expr &Whole);

  /// The words of the definition that make the part, with the use's arguments in them. Null if no such words do.
  std::optional<std::string> textOf(const Expr &Part) const;

private:
  MacroUse(const SourceText &Source, const SourceManager &Sources) : Source(&Source), Sources(&Sources) {}
  std::optional<TextRange> wordInDefinition(SourceLocation Token, bool IsLast) const;

  const SourceText *Source;
  const SourceManager *Sources;
  llvm::StringMap<StringRef> Arguments;
};

} // namespace memlift
