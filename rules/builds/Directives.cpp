// Which preprocessor directives a rewrite can live with, and which uses of a tile in text that this build leaves out.
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/builds/OtherText.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/model/Names.h"

namespace memlift {
namespace {

bool meet(TextRange One, TextRange Other) {
  return One.File == Other.File && One.Begin < Other.End && Other.Begin < One.End;
}

/// The names outside all brackets that the words may declare. Nothing if the brackets do not pair up.
std::optional<SmallVector<StringRef>> declarableIn(ArrayRef<Word> Words) {
  SmallVector<StringRef> Names;
  int Depth = 0;
  bool InValue = false;
  for (const auto &[At, Each] : llvm::enumerate(Words)) {
    Depth += Each.opens() - Each.closes();
    if (Depth < 0)
      return std::nullopt;
    if (Depth)
      continue;
    if (Each.isName() && !Each.IsMember && !InValue && At && Words[At - 1].Kind != tok::semi)
      Names.push_back(Each.Text);
    InValue = Each.Kind != tok::semi && Each.Kind != tok::comma && (InValue || Each.Text.ends_with("="));
  }
  return Depth ? std::nullopt : std::optional(Names);
}

/// Whether an arm in a loop is a part of a statement that stays, or else whole statements that mean nothing to the text
/// which moves.
bool standsAlone(const SourceText &Source, TextRange Arm, const Node &Loop, ArrayRef<TextRange> Rearranged) {
  const std::vector<Word> Words = Source.wordsOf(Arm);
  const std::optional<SmallVector<StringRef>> Declared = declarableIn(Words);
  if (!Declared || llvm::any_of(Rearranged, [&](TextRange Each) { return meet(Arm, Each); }))
    return false;
  if (llvm::any_of(Loop.body().Children,
                   [&](const Node *Each) { return Source.extent(Each->Source->getSourceRange()).contains(Arm); }))
    return true;
  // A pragma at its end is for the next statement.
  if (Source.text(Words.empty() ? Arm : Words.back().Range.upTo(Arm.back())).contains("pragma"))
    return false;
  if (Words.empty())
    return true;
  const bool BringsNames =
      llvm::any_of(Words, [](const Word &Each) { return Each.Text == "using" || Each.Text == "enum"; });
  const auto MayBeHidden = [&](const Word &Each) {
    return Each.isName() && !Each.IsMember && (BringsNames || llvm::is_contained(*Declared, Each.Text));
  };
  return Words.front().Text != "else" && (Words.back().Kind == tok::semi || Words.back().Kind == tok::r_brace) &&
         llvm::none_of(Rearranged, [&](TextRange Later) {
           return Later.Begin > Arm.Begin && llvm::any_of(Source.wordsOf(Later), MayBeHidden);
         });
}

/// Whether a word before a bracket is the language's or the toolkit's, so that an element in there is only read.
bool takesValues(const ASTContext &Context, const Word &Before) {
  if (!Before.isName())
    return !llvm::is_contained({tok::greater, tok::greatergreater, tok::r_square}, Before.Kind);
  const IdentifierInfo &Name = Context.Idents.get(Before.Text);
  const DeclContextLookupResult Declared = Context.getTranslationUnitDecl()->lookup(&Name);
  if (Name.isKeyword(Context.getLangOpts()))
    return !Before.Text.contains("decltype") && !Before.Text.contains("typeof");
  return !Before.IsMember && !Name.hadMacroDefinition() && !Declared.empty() &&
         llvm::all_of(Declared, [&](const NamedDecl *Each) {
           return Each->isImplicit() || Context.getSourceManager().isInSystemHeader(Each->getLocation());
         });
}

/// The subscripts that lead to an element which holds no array. 0 if there is no such element.
unsigned rankOf(const ASTContext &Context, QualType Type) {
  const RecordDecl *Class = Context.getBaseElementType(Type)->getAsRecordDecl();
  if (Class &&
      !llvm::all_of(Class->fields(), [](const FieldDecl *Each) { return Each->getType()->isArithmeticType(); }))
    return 0;
  unsigned Rank = 0;
  for (; const ArrayType *Array = Context.getAsArrayType(Type); Type = Array->getElementType())
    ++Rank;
  return Rank;
}

unsigned subscriptsAtStartOf(ArrayRef<Word> Words) {
  unsigned Count = 0;
  int Depth = 0;
  for (const Word &Each : Words) {
    if (!Depth && Each.Kind != tok::l_square)
      break;
    Count += !Depth;
    Depth += Each.opens() - Each.closes();
  }
  return Count;
}

bool isVolatile(const NamedDecl *Declared) {
  const auto *Variable = dyn_cast<VarDecl>(Declared);
  return Variable &&
         (Variable->getType().getNonReferenceType().isVolatileQualified() ||
          (Variable->getType()->isPointerType() && Variable->getType()->getPointeeType().isVolatileQualified()));
}

/// Text that does may wait for another block.
bool namesVolatile(const Frame &In, const WordEffects &Does) {
  const ASTContext &Context = In.Function->getASTContext();
  return llvm::any_of(
             declarationsIn(In),
             [&](const NamedDecl *Each) { return isVolatile(Each) && Does.Named.contains(Each->getName()); }) ||
         llvm::any_of(Does.Named.keys(), [&](StringRef Name) {
           return llvm::any_of(Context.getTranslationUnitDecl()->lookup(&Context.Idents.get(Name)), isVolatile);
         });
}

/// Whether the text uses what may go to the loader alone. The loop keeps only the variables that such text names by
/// itself: no type, and nothing that a macro names.
bool needsWhatMoves(const SourceText &Source, const KernelModel &Model, const Node &Loop, ArrayRef<TextRange> Moved,
                    const OtherText &Text, const llvm::StringSet<> &InMacros) {
  const auto IsNamed = [&](const NamedDecl *Each) {
    return Each->getIdentifier() && Text.Does.Named.contains(Each->getName());
  };
  return llvm::any_of(declarationsIn(*Loop.In), [&](const NamedDecl *Declared) {
    const auto *Enumeration = dyn_cast<EnumDecl>(Declared);
    if (!IsNamed(Declared) && !(Enumeration && llvm::any_of(Enumeration->enumerators(), IsNamed)))
      return false;
    const TextRange Place = Source.extent(Declared->getLocation());
    if (!isa<VarDecl>(Declared))
      return !Text.Range.contains(Place) && llvm::any_of(Moved, [&](TextRange Each) { return Each.contains(Place); });
    const auto Names = [&](TextRange Part) {
      return llvm::any_of(Source.wordsOf(Part), [&](const Word &Each) { return Each.Text == Declared->getName(); });
    };
    return InMacros.contains(Declared->getName()) && llvm::any_of(Moved, Names) &&
           isAssignedIn(Model, Loop.span(), *Declared);
  });
}

/// Whether the word at this place may be a user's type, in a declaration or a cast. It may bind a reference.
bool beginsOwnType(const ASTContext &Context, ArrayRef<Word> Words, size_t At) {
  if (At + 2 >= Words.size() || takesValues(Context, Words[At]))
    return false;
  if (Words[At + 1].isName())
    return Words[At + 2].Kind == tok::equal;
  return Words[At + 1].Kind == tok::r_paren && Words[At].isName() && At && Words[At - 1].Kind == tok::l_paren &&
         (At < 2 || !Words[At - 2].isName()) && (Words[At + 2].isName() || Words[At + 2].opens());
}

} // namespace

/// An edit must not depend on one that another build leaves out, and text must not move across a `#define`.
std::optional<Reason> OtherTexts::checkDirectives(const KernelModel &Model, const Frame &Host, const Grounds &Why,
                                                  const EditList &Edits) {
  const TextRange Body = Source.extent(Host.Function->getBody()->getSourceRange());
  std::optional<TextRange> Window;
  for (const Node &Step : Model.nodes(Why.Window))
    if (Step.In == &Host && Step.Statement && Step.Source && Step.Source != Host.Function->getBody() &&
        Step.End <= Why.Window.End) {
      const TextRange Own = Source.extent(Step.Source->getSourceRange());
      Window = Window ? TextRange{Own.File, Window->Begin, std::max(Window->End, Own.End)} : Own;
    }
  if (Window && !Why.OnlyAddresses) {
    for (const TextRange Each : Why.Rearranged.empty() ? ArrayRef(*Window) : ArrayRef(Why.Rearranged))
      if (const auto Directive = Source.findDirective(Each))
        return dependsOnDirective(*Directive);
    if (const auto Directive = Source.findDefinition(*Window))
      return dependsOnDirective(*Directive);
    for (const Conditional &Group : Why.Rearranged.empty() ? SmallVector<Conditional>() : Source.conditionalsIn(Body))
      for (const TextRange Arm : Group)
        if (meet(Arm, *Window) && !Arm.contains(*Window) &&
            !standsAlone(Source, Arm, Model.node(Why.Window.Begin), Why.Rearranged))
          return dependsOnDirective(Source.findDirective(Window->front().through(Arm)).value_or(Source.location(Arm)));
  }
  const Node *First = Window ? &Model.node(Why.Window.Begin) : nullptr;
  const bool HasLoader = First && First->What == Node::Loop && llvm::is_contained(Why.Changed, First);
  for (const OtherText &Text : HasLoader ? in(Host) : ArrayRef<OtherText>()) {
    if (Text.What != OtherText::LeftOut || Text.Range.contains(*Window))
      continue;
    llvm::StringSet<> InMacros;
    bool MakesNames = false, Mutates = false;
    for (const StringRef Name : Text.Does.Named.keys()) {
      if (!Unit.isMacro(Name))
        continue;
      InMacros.insert_range(effectsOfCalling(Name, Mutates).Named.keys());
      for (const TextRange Definition : definitionsOf(Name, Body.File))
        MakesNames |= Source.text(Definition).contains("##");
    }
    if ((meet(Text.Range, *Window) && (MakesNames || namesVolatile(Host, Text.Does))) ||
        needsWhatMoves(Source, Model, *First, Why.Rearranged.empty() ? ArrayRef(*Window) : ArrayRef(Why.Rearranged),
                       Text, InMacros))
      return dependsOnDirective(Source.location(Text.Range));
  }
  SmallVector<TextRange> Places;
  llvm::copy_if(Edits.places(), std::back_inserter(Places), [&](TextRange Each) { return Body.contains(Each); });
  if (Places.empty())
    return std::nullopt;
  const TextRange All = Places.front().through(Places.back());
  if (const auto Directive = Source.findDefinition(All))
    return dependsOnDirective(*Directive);
  for (const Conditional &Group : Source.conditionalsIn(Body))
    for (const TextRange Arm : Group)
      if (llvm::any_of(Places, [&](TextRange Each) { return Arm.contains(Each); }) && !Arm.contains(All) &&
          !(Window && Arm.contains(*Window)))
        return dependsOnDirective(Source.location(Arm));
  return std::nullopt;
}

bool OtherTexts::onlyReadsElements(const KernelModel &Model, const OtherText &Text, const Object &Tile) {
  const ASTContext &Context = Model.context();
  const StringRef Name = Tile.Decl->getName();
  const unsigned Rank = rankOf(Context, Tile.Decl->getType());
  if (!Rank || Tile.Dynamic || llvm::any_of(holdersOf(Model, Tile), [&](const Object *Holder) {
        return Holder->Decl && Holder->Decl->getIdentifier() && Text.Does.Named.contains(Holder->Decl->getName());
      }))
    return false;
  // A macro may be a part of an operator, and the operators of a user's class may take references.
  for (const StringRef Used : Text.Does.Named.keys())
    for (const TextRange Definition : definitionsOf(Used, Text.Range.File))
      if (llvm::any_of(ArrayRef<StringRef>{"&", "=", "++", "--"},
                       [&](StringRef Part) { return Source.text(Definition).contains(Part); }))
        return false;
  for (const Object &Each : Model.objects())
    if (const auto *Class =
            Each.Decl && Each.Decl->getIdentifier() && Text.Does.Named.contains(Each.Decl->getName())
                ? Context.getBaseElementType(Each.Decl->getType().getNonReferenceType())->getAsRecordDecl()
                : nullptr;
        Class && &Each != &Tile && !Context.getSourceManager().isInSystemHeader(Class->getLocation()))
      return false;
  const std::vector<Word> Words = Source.wordsOf(Text.Range);
  SmallVector<bool> Open; // For each bracket that is open, whether it takes only values.
  for (const auto &[At, Now] : llvm::enumerate(Words)) {
    const ArrayRef<Word> Rest = ArrayRef(Words).drop_front(At + 1);
    const tok::TokenKind Next = Rest.empty() ? tok::eof : Rest.front().Kind;
    if (Now.opens())
      Open.push_back(Now.Kind == tok::l_square || !At || takesValues(Context, Words[At - 1]));
    if (Now.closes() && !Open.empty())
      Open.pop_back();
    // An address or a reference could outlive the stage, or need an alignment that the stage lacks.
    if ((Now.Kind == tok::amp && Next != tok::numeric_constant) || (Now.Text == "auto" && Next == tok::ampamp) ||
        (Now.Kind == tok::ampamp && (Next == tok::r_paren || Next == tok::greater)))
      return false;
    if (llvm::is_contained({"bitand", "and_eq", "or_eq", "xor_eq", "decltype"}, Now.Text) ||
        beginsOwnType(Context, Words, At))
      return false;
    if (!Now.isName() || Now.IsMember)
      continue;
    bool Mutates = false;
    if (Now.Text == Name ? subscriptsAtStartOf(Rest) != Rank || llvm::is_contained(Open, false)
                         : effectsOfCalling(Now.Text, Mutates).Named.contains(Name))
      return false;
  }
  return true;
}

} // namespace memlift
