#include "rules/edit/MacroUse.h"

#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

/// What lies between the commas of `NAME(a, b)`. As for the preprocessor, only parentheses hide a comma.
SmallVector<StringRef> listedIn(const SourceText &Source, TextRange Text) {
  SmallVector<StringRef> Items;
  std::optional<TextRange> Item;
  int Depth = 0;
  for (const std::vector<Word> Words = Source.wordsOf(Text); const Word &Each : llvm::drop_begin(Words, 2)) {
    Depth += (Each.Kind == tok::l_paren) - (Each.Kind == tok::r_paren);
    if (Depth < 0 || (!Depth && Each.Kind == tok::comma))
      Items.push_back(Item ? Source.text(*std::exchange(Item, std::nullopt)) : "");
    else
      Item = Item ? Item->through(Each.Range) : Each.Range;
  }
  return Items;
}

/// Whether the macros within a use mean the same when it is written out. A use expands its arguments before it hands
/// them on, which shows if another macro pastes or quotes them, or if one comes to a list.
bool expandsInAnyOrder(const SourceText &Source, const SourceManager &Sources, SourceLocation Token, TextRange Use) {
  while (Sources.getImmediateExpansionRange(Token).getBegin().isMacroID())
    Token = Sources.getImmediateExpansionRange(Token).getBegin();
  for (unsigned Index = Sources.getFileID(Token).getHashValue() + 1; Index < Sources.local_sloc_entry_size(); ++Index) {
    const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Index);
    if (!Entry.isExpansion())
      continue;
    const SrcMgr::ExpansionInfo &Expansion = Entry.getExpansion();
    const TextRange Place = Source.extent(Expansion.getExpansionLocStart());
    if (!Use.contains(Place))
      break;
    const SourceLocation Spelled = Sources.getSpellingLoc(Expansion.getSpellingLoc());
    if (Sources.isWrittenInScratchSpace(Spelled))
      return false;
    if (Expansion.isMacroArgExpansion() || Place.Begin == Use.Begin)
      continue;
    int Depth = 0;
    const StringRef Body(
        Sources.getCharacterData(Spelled),
        Sources.getFileIDSize(Sources.getFileID(SourceLocation::getFromRawEncoding(Entry.getOffset()))));
    if (llvm::any_of(Body, [&](char Letter) { return !(Depth += (Letter == '(') - (Letter == ')')) && Letter == ','; }))
      return false;
  }
  return true;
}

/// Whether the file, or one through which it is included, asks if the macro is defined.
bool isDefault(const SourceManager &Sources, FileID File, StringRef Name) {
  const llvm::Regex Test(("(ifn?def|defined)[ \t(]+" + Name + "[[:>:]]").str());
  for (; File.isValid(); File = Sources.getFileID(Sources.getIncludeLoc(File)))
    if (Test.match(Sources.getBufferData(File)))
      return true;
  return false;
}

} // namespace

/// The word of the outermost macro's definition that the token is the first or the last of the expansion of.
std::optional<TextRange> MacroUse::wordInDefinition(SourceLocation Token, bool IsLast) const {
  while (Token.isMacroID()) {
    const TextRange Spelled = Source->extent(Sources->getSpellingLoc(Token));
    if (Sources->getImmediateExpansionRange(Token).getBegin().isFileID())
      return Spelled;
    if (!(IsLast ? Sources->isAtEndOfImmediateMacroExpansion(Token.getLocWithOffset(int(Spelled.End - Spelled.Begin)),
                                                             &Token)
                 : Sources->isAtStartOfImmediateMacroExpansion(Token, &Token)))
      break;
  }
  return std::nullopt;
}

std::optional<MacroUse> MacroUse::of(const SourceText &Source, const SourceManager &Sources, const Expr &Whole) {
  MacroUse Found(Source, Sources);
  const std::optional<TextRange> Use = Source.range(Whole), First = Found.wordInDefinition(Whole.getBeginLoc(), false),
                                 Last = Found.wordInDefinition(Whole.getEndLoc(), true);
  if (!Use || !First || !Last || !Source.isUserCode(Source.location(*First)) || Source.findDirective(*Use) ||
      Sources.getExpansionLoc(Whole.getBeginLoc()) != Sources.getExpansionLoc(Whole.getEndLoc()))
    return std::nullopt;
  const auto Definitions = Source.definitionsIn(First->File);
  const auto *Own = llvm::find_if(Definitions, [&](const auto &Each) { return Each.second.contains(*First); });
  if (Own == Definitions.end() || !Own->second.contains(*Last))
    return std::nullopt;
  const auto [Name, Body] = *Own;
  const StringRef File = Source.buffer(Body.File);
  const auto IsObscure = [&](const Word &Each) {
    return Each.Kind == tok::hash || Each.Kind == tok::hashhash || Each.Text == Name || Each.Text.contains('\n');
  };
  const TextRange Head = {Body.File, unsigned(Name.data() - File.data()), Body.Begin};
  if (llvm::any_of(Source.wordsOf(Body), IsObscure) || Source.text(Head).contains("...") ||
      isDefault(Sources, Body.File, Name) || !expandsInAnyOrder(Source, Sources, Whole.getBeginLoc(), *Use))
    return std::nullopt;
  if (Source.text(Head) == Name)
    return Source.text(*Use) == Name ? std::optional(Found) : std::nullopt;
  for (const auto [Parameter, Argument] : llvm::zip(listedIn(Source, Head), listedIn(Source, *Use)))
    Found.Arguments[Parameter] = Argument;
  return Found;
}

std::optional<std::string> MacroUse::textOf(const Expr &Part) const {
  const std::optional<TextRange> First = wordInDefinition(Part.getBeginLoc(), false),
                                 Last = wordInDefinition(Part.getEndLoc(), true);
  if (!First || !Last)
    return std::nullopt;
  std::string Text;
  unsigned End = First->Begin;
  bool WasArgument = false;
  for (const Word &Each : Source->wordsOf(First->through(*Last))) {
    const auto Argument = Arguments.find(Each.Text);
    const StringRef Next = Argument == Arguments.end() ? Each.Text : Argument->second;
    // `-x` with `-1` for x is two signs, and no decrement.
    const bool MayFuse = (WasArgument || Argument != Arguments.end()) && !Text.empty() && !Next.empty() &&
                         llvm::all_of(ArrayRef<char>{Text.back(), Next.front()},
                                      [](char Letter) { return StringRef("+-*/&|<>=:").contains(Letter); });
    Text += Each.Range.Begin > End || MayFuse ? " " : "";
    Text += Next;
    End = Each.Range.End;
    WasArgument = Argument != Arguments.end();
  }
  return Text;
}

} // namespace memlift
