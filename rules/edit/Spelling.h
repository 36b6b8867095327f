// Expressions that are edited where they stand, also in a macro's argument or in a function that the kernel calls.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/model/SourceText.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {

/// An expression as the user wrote it, perhaps as a macro's argument.
struct Spelling {
  const Expr *Written;
  TextRange Range;
  bool InParentheses, InMacro;
};

std::optional<Spelling> spellingOf(const Expr &Value, const SourceText &Source, const ASTContext &Context);

/// Whether a macro of the user's has made the token with `#` or `##`, so that an edit of its argument would change it.
bool isMadeByMacro(SourceLocation Token, const SourceManager &Sources);

/// Where the function has another expansion of a macro's argument that is edited.
std::optional<SourceLocation> findOtherExpansion(ArrayRef<Spelling> Edited, const FunctionDecl &Function);

/// The edits that one frame needs.
struct FrameEdits {
  void add(const Spelling &Old, const std::string &Text) {
    Edited.push_back(Old);
    Texts[{Old.Range.Begin, Old.Range.End}] = Text;
  }

  std::vector<Spelling> Edited;
  std::map<std::pair<unsigned, unsigned>, std::string> Texts;
};

/// Why the edits would change more than these frames: other calls of their functions, or other expansions of a macro's
/// argument. What starts the reason, as in "the row length is spelled", and WayOut ends it.
std::optional<Reason> checkOtherUses(Program &Unit, const llvm::MapVector<const Frame *, FrameEdits> &ByFrame,
                                     StringRef What, StringRef WayOut);

/// Whether the text is on the one line of the access's statement in that frame, where the check can see it run.
bool isOnLineOf(const Node &Access, const Frame &In, TextRange Edited, const SourceText &Source);

} // namespace memlift
