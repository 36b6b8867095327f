#include "rules/model/MacroUses.h"

#include "clang/Lex/Lexer.h"
#include "llvm/Support/Regex.h"

namespace memlift {

SmallVector<MacroUse, 2> macrosBehind(SourceLocation Token, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  SmallVector<MacroUse, 2> All;
  llvm::SmallSetVector<SourceLocation, 4> Places;
  Places.insert(Token);
  for (size_t Next = 0; Next < Places.size(); ++Next) {
    const SourceLocation Where = Places[Next];
    if (!Where.isMacroID())
      continue;
    const CharSourceRange Use = Sources.getImmediateExpansionRange(Where);
    Places.insert(Use.getBegin());
    const SourceLocation Spelled = Sources.getImmediateSpellingLoc(Where);
    if (Sources.isMacroArgExpansion(Where))
      Places.insert(Spelled);
    else if (!Sources.isWrittenInScratchSpace(Spelled))
      All.push_back({Lexer::getSourceText(CharSourceRange::getTokenRange(Sources.getSpellingLoc(Use.getBegin())),
                                          Sources, Context.getLangOpts()),
                     Spelled, Use.getBegin() != Use.getEnd()});
  }
  return All;
}

bool isSetByBuild(const MacroUse &Use, const SourceManager &Sources) {
  if (Use.TakesArguments || Use.Name.starts_with("__") || !isValidAsciiIdentifier(Use.Name))
    return false;
  const auto [File, Offset] = Sources.getDecomposedLoc(Use.InDefinition);
  if (!Sources.getFileEntryRefForID(File))
    return true;
  const llvm::Regex Asks(("#[ \t]*(el)?if(n?def[ \t]+|[^\n]*defined[ \t(]+)" + Use.Name + "[^A-Za-z0-9_]").str());
  return !Sources.isInSystemHeader(Use.InDefinition) && Asks.match(Sources.getBufferData(File).take_front(Offset));
}

} // namespace memlift
