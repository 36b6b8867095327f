// What words that Clang has not parsed may do. In doubt they do more.
#include "rules/builds/OtherText.h"

namespace memlift {
namespace {

bool assigns(tok::TokenKind Kind) {
  return llvm::is_contained({tok::equal, tok::plusequal, tok::minusequal, tok::starequal, tok::slashequal,
                             tok::percentequal, tok::ampequal, tok::pipeequal, tok::caretequal, tok::lesslessequal,
                             tok::greatergreaterequal, tok::plusplus, tok::minusminus},
                            Kind);
}

bool orders(StringRef Name) {
  return llvm::is_contained({"asm", "__asm", "__asm__", "wait", "arrive", "arrive_and_wait", "volatile"}, Name) ||
         llvm::any_of(ArrayRef<StringRef>{"sync", "atomic", "fence", "barrier", "shfl", "ballot", "__pipeline_"},
                      [&](StringRef Part) { return Name.contains_insensitive(Part); });
}

/// Words that may stand before a name or a parenthesis without declaring or calling it.
bool isKeyword(StringRef Name) {
  return llvm::is_contained({"if",     "else",   "for",       "while",  "do",       "switch",  "case",
                             "return", "goto",   "constexpr", "sizeof", "decltype", "alignof", "static_assert",
                             "assert", "printf", "defined",   "not",    "and",      "or",      "xor",
                             "compl",  "not_eq", "bitand",    "bitor"},
                            Name);
}

} // namespace

void WordEffects::add(const WordEffects &Other) {
  Named.insert_range(Other.Named.keys());
  Assigned.insert_range(Other.Assigned.keys());
  Stored.insert_range(Other.Stored.keys());
  Jumps |= Other.Jumps;
  Synchronises |= Other.Synchronises;
  DeclaresShared |= Other.DeclaresShared;
  Prints |= Other.Prints;
  Branches |= Other.Branches;
}

/// What the user's functions or macros of this name do besides returning a value. Mutates says whether they may write
/// to their arguments, or through them.
WordEffects OtherTexts::effectsOfCalling(StringRef Function, bool &Mutates) {
  if (ByName.try_emplace(Function).second) {
    WordEffects All;
    bool Writes = false;
    for (const FunctionDecl *Each : Unit.functionsNamed(Function)) {
      const auto IsWay = [](const ParmVarDecl *Parameter) {
        return Parameter->getType()->isReferenceType() &&
               !Parameter->getType().getNonReferenceType().isConstQualified();
      };
      Writes |= llvm::any_of(Each->parameters(), IsWay) || isa<CXXMethodDecl>(Each);
      All.Synchronises |= !Each->hasBody();
      if (Each->doesThisDeclarationHaveABody() && Each->getBody())
        All.add(effectsOf(Source.extent(Each->getBody()->getSourceRange()), true));
    }
    const FileID Main = Unit.context().getSourceManager().getMainFileID();
    for (const TextRange Body : SmallVector<TextRange>(definitionsOf(Function, Main))) {
      const WordEffects Does = effectsOf(Body, false);
      Writes |= !Does.Assigned.empty();
      All.add(Does);
    }
    // Of its names, only those outside any function mean anything to a caller.
    WordEffects Outside = {.Jumps = All.Jumps && Unit.functionsNamed(Function).empty(),
                           .Synchronises = All.Synchronises,
                           .DeclaresShared = All.DeclaresShared,
                           .Prints = All.Prints,
                           .Branches = All.Branches};
    for (const StringRef Name : All.Named.keys()) {
      if (Unit.functionsNamed(Function).empty() || Unit.isGlobalVariable(Name)) {
        Outside.Named.insert(Name);
        if (All.Stored.contains(Name) || All.Assigned.contains(Name)) {
          Outside.Stored.insert(Name);
          Outside.Assigned.insert(Name);
        }
      }
    }
    ByName[Function] = {std::move(Outside), Writes || !All.Stored.empty()};
  }
  Mutates = ByName[Function].second;
  return ByName[Function].first;
}

/// With HasOwnScope, or within braces, what the words declare is their own.
WordEffects OtherTexts::effectsOf(TextRange Text, bool HasOwnScope) {
  const std::vector<Word> Words = Source.wordsOf(Text);
  const auto KindAt = [&](size_t At) { return At < Words.size() ? Words[At].Kind : tok::eof; };
  const bool HasLoop = llvm::any_of(
      Words, [](const Word &Each) { return llvm::is_contained({"for", "while", "do", "switch"}, Each.Text); });
  WordEffects Does;
  llvm::StringSet<> Own, OwnWays;
  /// The brackets that are open, each with whether a call may write to what is named in it.
  SmallVector<bool> Open;
  bool WritesThroughOwn = false, NextCallMutates = false;
  for (size_t At = 0; At < Words.size(); ++At) {
    const Word &Now = Words[At];
    if (Now.opens())
      Open.push_back(Now.Kind == tok::l_paren &&
                     (std::exchange(NextCallMutates, false) || (!Open.empty() && Open.back())));
    if (Now.closes() && !Open.empty())
      Open.pop_back();
    if (!Now.isName())
      continue;
    const StringRef Name = Now.Text;
    Does.Jumps |= Name == "return" || Name == "goto" || (!HasLoop && (Name == "break" || Name == "continue"));
    Does.DeclaresShared |= Name == "__shared__";
    Does.Branches |= HasLoop || Name == "if" || Name == "goto";
    Does.Prints |= Name == "printf";
    const bool IsCalled =
        KindAt(At + 1) == tok::l_paren || (KindAt(At + 1) == tok::less && !Unit.functionsNamed(Name).empty());
    if ((IsCalled || Name.contains("asm") || Name == "volatile") && orders(Name))
      Does.Synchronises = NextCallMutates = true;
    if (!isKeyword(Name) && (IsCalled || Unit.isMacro(Name))) {
      bool Mutates = false;
      Does.add(effectsOfCalling(Name, Mutates));
      NextCallMutates |= IsCalled && (Mutates || Name.contains("store") || Name.contains("mem") ||
                                      Name.starts_with("__st") || Name.contains("swap"));
    }
    if (Now.IsMember || isKeyword(Name))
      continue;

    // What is done to the name, or to what its subscripts and members lead to.
    size_t Last = At, First = At;
    bool Reaches = false, CallsMember = false;
    for (int Depth = 0; Last + 1 < Words.size(); ++Last) {
      const Word &Next = Words[Last + 1];
      Reaches |= !Depth && (Next.Kind == tok::l_square || Next.Kind == tok::arrow);
      CallsMember |= !Depth && Next.Kind == tok::l_paren && Words[Last].IsMember;
      if (!Depth && Next.Kind != tok::l_square && !Next.IsMember && Next.Kind != tok::period && Next.Kind != tok::arrow)
        break;
      Depth += Next.opens() - Next.closes();
    }
    while (First && (Words[First - 1].Kind == tok::star || Words[First - 1].Kind == tok::amp))
      --First;
    const Word *Before = First ? &Words[First - 1] : nullptr;
    const auto IsOperator = [&](TextRange Definition) {
      const std::vector<Word> Parts = Source.wordsOf(Definition);
      return !Parts.empty() && llvm::none_of(Parts, [](const Word &Each) { return Each.isName(); });
    };
    const bool FollowsOperand =
        Before &&
        ((Before->isName() && !isKeyword(Before->Text) &&
          !(Unit.isMacro(Before->Text) && llvm::any_of(definitionsOf(Before->Text, Text.File), IsOperator))) ||
         Before->Kind == tok::greater);
    const bool Declares = FollowsOperand && (First == At ? Before->isName() : KindAt(At + 1) == tok::equal);
    if (Declares && (HasOwnScope || !Open.empty())) {
      Own.insert(Name);
      if (First != At || Before->Text == "auto")
        OwnWays.insert(Name);
      continue;
    }
    const bool IsUnary =
        First != At && !FollowsOperand && !(Before && (Before->closes() || Before->Kind == tok::numeric_constant));
    const bool Changes = assigns(KindAt(Last + 1)) || CallsMember || (!Open.empty() && Open.back()) ||
                         (Before && (Before->Kind == tok::plusplus || Before->Kind == tok::minusminus));
    // `*(p + i) = x` and `cast<T &>(a[i]) = x` assign to what closes a parenthesis.
    size_t Closed = Last + 1;
    for (int Depth = 0; Closed < Words.size() && Depth >= 0 && KindAt(Closed) != tok::semi; ++Closed)
      Depth += Words[Closed].opens() - Words[Closed].closes();
    const bool InPlace =
        KindAt(Closed - 1) == tok::r_paren &&
        (KindAt(Closed) == tok::l_square || KindAt(Closed) == tok::arrow ||
         (assigns(KindAt(Closed)) && KindAt(Closed) != tok::plusplus && KindAt(Closed) != tok::minusminus));
    if (Own.contains(Name)) {
      WritesThroughOwn |= OwnWays.contains(Name) && (Changes || InPlace);
      continue;
    }
    Does.Named.insert(Name);
    if (InPlace || (Changes && (Reaches || IsUnary || !assigns(KindAt(Last + 1)))))
      Does.Stored.insert(Name);
    if ((Changes && !Reaches && !(IsUnary && Words[First].Kind == tok::star)) || Declares ||
        (IsUnary && Words[First].Kind == tok::amp && !Reaches))
      Does.Assigned.insert(Name);
  }
  if (WritesThroughOwn) {
    Does.Stored.insert_range(Does.Named.keys());
    Does.Assigned.insert_range(Does.Named.keys());
  }
  return Does;
}

} // namespace memlift
