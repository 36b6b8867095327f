#include "rules/builds/OtherText.h"

#include "rules/analysis/Lookup.h"
#include "rules/model/MacroUses.h"
#include "rules/model/TemplateArguments.h"

#include "clang/AST/ASTLambda.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"

namespace memlift {
namespace {

/// The bracket that closes the one at Open, or the last word.
size_t closing(ArrayRef<Word> Words, size_t Open) {
  int Depth = 0;
  for (; Open + 1 < Words.size(); ++Open) {
    Depth += Words[Open].opens() - Words[Open].closes();
    if (!Depth)
      break;
  }
  return Open;
}

/// Finds the statement or the name of a template that is written at a place.
struct Finder : ConstDynamicRecursiveASTVisitor {
  explicit Finder(SourceLocation Where) : Where(Where) {}
  bool VisitIfStmt(const IfStmt *Each) override { return !(If = Each->getIfLoc() == Where ? Each : nullptr); }
  bool VisitCallExpr(const CallExpr *Each) override { return !(Call = Each->getRParenLoc() == Where ? Each : nullptr); }

  SourceLocation Where;
  const IfStmt *If = nullptr;
  const CallExpr *Call = nullptr;
};

/// A lambda's text is instantiated with the function round it.
const FunctionDecl *templateRound(const FunctionDecl &Function) {
  for (const DeclContext *Outer = &Function; Outer; Outer = Outer->getParent())
    if (const auto *Each = dyn_cast<FunctionDecl>(Outer); Each && Each->getTemplateInstantiationPattern())
      return Each->getTemplateInstantiationPattern();
  return nullptr;
}

/// A macro's definition, without a `__ldg` that only some of All have.
std::string essenceOf(const SourceText &Source, TextRange Definition, ArrayRef<TextRange> All) {
  const bool Loads =
      llvm::any_of(All, [&](TextRange Each) { return Source.text(Each).ltrim(" \t(").starts_with("__ldg"); });
  std::string Text;
  for (const Word &Each : Source.wordsOf(Definition))
    if (!Loads || !llvm::is_contained({"__ldg", "(", ")", "&", "*"}, Each.Text))
      Text += Each.Text.str() + " ";
  return Text;
}

/// Whether a macro is nothing in one build, and an operator with its operand in another.
bool isFragment(const SourceText &Source, ArrayRef<TextRange> Definitions) {
  const auto IsOperator = [](const Word &Each) {
    return tok::getPunctuatorSpelling(Each.Kind) && !Each.opens() && !Each.closes();
  };
  return llvm::any_of(Definitions, [&](TextRange Each) { return Source.wordsOf(Each).empty(); }) &&
         llvm::any_of(Definitions, [&](TextRange Each) {
           const std::vector<Word> Words = Source.wordsOf(Each);
           return !Words.empty() && (IsOperator(Words.front()) || IsOperator(Words.back()));
         });
}

/// The uses of macros that a build may set, and that name a variable in this one. A constant is known by its macro.
SmallVector<TextRange> usesOfSettings(const SourceText &Source, const Frame &In) {
  const ASTContext &Context = In.Function->getASTContext();
  SmallVector<TextRange> Uses;
  for (const Mention &Use : mentionsIn(In)) {
    const auto *Variable = Use.Where.isMacroID() ? dyn_cast<VarDecl>(Use.Decl) : nullptr;
    if (Variable && !Variable->isUsableInConstantExpressions(Context) &&
        llvm::any_of(macrosBehind(Use.Where, Context),
                     [&](const MacroUse &Each) { return isSetByBuild(Each, Context.getSourceManager()); }))
      Uses.push_back(Source.extent(Context.getSourceManager().getFileLoc(Use.Where)));
  }
  return Uses;
}

/// Whether a call in a template may mean the function in some instantiation.
bool mayMean(const CallExpr &Call, const FunctionDecl &Function) {
  const Expr *Callee = Call.getCallee()->IgnoreParenImpCasts();
  const auto *Overloads = dyn_cast<OverloadExpr>(Callee);
  if (!Overloads)
    return Callee->isTypeDependent() && isa<CXXMethodDecl>(Function);
  const auto IsBeside = [&](const NamedDecl *Found) {
    return Found->getUnderlyingDecl()->getDeclContext()->getRedeclContext()->Equals(
        Function.getDeclContext()->getRedeclContext());
  };
  // An argument's type may lead to a function of its namespace that is declared for it.
  const auto NamesClass = [&](const ParmVarDecl *Parameter) {
    const Type *Element = Parameter->getType().getNonReferenceType()->getPointeeOrArrayElementType();
    const auto *Instance = Element->getAs<TemplateSpecializationType>();
    const Decl *Class =
        Instance ? Instance->getTemplateName().getAsTemplateDecl() : static_cast<Decl *>(Element->getAsTagDecl());
    return Class &&
           Class->getDeclContext()->getEnclosingNamespaceContext()->Equals(Function.getEnclosingNamespaceContext());
  };
  const auto *Lookup = dyn_cast<UnresolvedLookupExpr>(Overloads);
  return llvm::any_of(Overloads->decls(), IsBeside) ||
         (Lookup && Lookup->requiresADL() && !isa<CXXMethodDecl>(Function) &&
          Expr::hasAnyTypeDependentArguments(ArrayRef(const_cast<CallExpr &>(Call).getArgs(), Call.getNumArgs())) &&
          llvm::any_of(Function.parameters(), NamesClass));
}

} // namespace

void OtherTexts::findConditionals(TextRange Body, std::vector<OtherText> &Found) {
  for (const Conditional &Group : Source.conditionalsIn(Body))
    for (const TextRange Arm : Group)
      Found.push_back({OtherText::LeftOut, Arm, Group, effectsOf(Arm, false), "code under a preprocessor directive"});
}

void OtherTexts::findDiscarded(const Stmt *Code, const Frame &In, std::vector<OtherText> &Found) {
  if (!Code || isa<LambdaExpr>(Code))
    return;
  const auto *If = dyn_cast<IfStmt>(Code);
  const FunctionDecl *Pattern = If && If->isConstexpr() ? templateRound(*In.Function) : nullptr;
  if (Finder Written(Code->getBeginLoc()); Pattern && !Written.TraverseStmt(Pattern->getBody())) {
    const bool Holds = If->getCond()->EvaluateKnownConstInt(Unit.context()).getBoolValue();
    const Stmt *Kept = Holds ? Written.If->getThen() : Written.If->getElse();
    if (const Stmt *Discarded = Holds ? Written.If->getElse() : Written.If->getThen()) {
      const TextRange Arm = Source.extent(Discarded->getSourceRange());
      Found.push_back({OtherText::LeftOut, Arm, {Arm}, effectsOf(Arm, true), "a discarded branch of 'if constexpr'"});
      if (Kept && Source.extent(Kept->getSourceRange()) != Arm)
        Found.back().Arms.push_back(Source.extent(Kept->getSourceRange()));
    }
  }
  for (const Stmt *Child : Code->children())
    findDiscarded(Child, In, Found);
}

ArrayRef<TextRange> OtherTexts::definitionsOf(StringRef Macro, FileID Also) {
  const SourceManager &Sources = Unit.context().getSourceManager();
  const auto ReadFile = [&](FileID File) {
    if (Read.insert(File).second)
      for (const auto &[Name, Body] : Source.definitionsIn(File))
        Definitions[Name].push_back(Body);
  };
  // A file that is included twice has its definitions once.
  llvm::DenseSet<const SrcMgr::ContentCache *> Files = {&Sources.getSLocEntry(Also).getFile().getContentCache()};
  for (unsigned Index = 1, End = Read.empty() ? Sources.local_sloc_entry_size() : 0; Index < End; ++Index) {
    const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Index);
    if (Entry.isFile() && !SrcMgr::isSystem(Entry.getFile().getFileCharacteristic()) &&
        Entry.getFile().getContentCache().OrigEntry && Files.insert(&Entry.getFile().getContentCache()).second)
      ReadFile(Sources.getFileID(SourceLocation::getFromRawEncoding(Entry.getOffset())));
  }
  ReadFile(Also);
  const auto Known = Definitions.find(Macro);
  return Known == Definitions.end() ? ArrayRef<TextRange>() : Known->second;
}

void OtherTexts::findMacros(const Frame &In, TextRange Body, std::vector<OtherText> &Found) {
  const SourceManager &Sources = Unit.context().getSourceManager();
  llvm::DenseSet<SourceLocation> Seen;
  llvm::StringSet<> Variables;
  for (const Mention &Use : mentionsIn(In)) {
    Seen.insert(Sources.getSpellingLoc(Use.Where));
    if (isa<VarDecl>(Use.Decl) && Use.Decl->getIdentifier() && !cast<VarDecl>(Use.Decl)->isConstexpr())
      Variables.insert(Use.Decl->getName());
  }
  for (const NamedDecl *Declared : declarationsIn(In)) {
    Seen.insert(Sources.getSpellingLoc(Declared->getLocation()));
    if (isa<VarDecl>(Declared) && Declared->getIdentifier())
      Variables.insert(Declared->getName());
  }
  const SmallVector<TextRange> Settings = usesOfSettings(Source, In);
  const std::vector<Word> Words = Source.wordsOf(Body);
  for (size_t At = 0; At + 1 < Words.size(); ++At) {
    if (!Words[At].isName() || !Unit.isMacro(Words[At].Text) || Words[At].Text.starts_with("__"))
      continue;
    const size_t End = Words[At + 1].Kind == tok::l_paren ? closing(Words, At + 1) : At;
    const TextRange Use = Words[At].Range.through(Words[End].Range), Arguments = Words[At].Range.back().through(Use);
    // The macros that its definitions use count too.
    llvm::SetVector<StringRef> Macros;
    Macros.insert(Words[At].Text);
    WordEffects Bodies;
    bool Differs = false;
    for (unsigned Next = 0; Next < Macros.size(); ++Next) {
      const SmallVector<TextRange, 2> Own(definitionsOf(Macros[Next], Body.File));
      Differs |=
          llvm::any_of(
              Own, [&](TextRange Each) { return essenceOf(Source, Each, Own) != essenceOf(Source, Own[0], Own); }) &&
          (End != At || isFragment(Source, Own) || llvm::any_of(Own, [&](TextRange Each) {
             WordEffects Does = effectsOf(Each, false);
             // The macros that use this one may hand it a variable.
             Does.Named.insert_range(Bodies.Named.keys());
             return Does.Jumps || Does.Synchronises || llvm::any_of(Does.Named.keys(), [&](StringRef Name) {
                      return Variables.contains(Name) && Name != "warpSize";
                    });
           }));
      for (const TextRange Definition : Own) {
        Bodies.add(effectsOf(Definition, false));
        for (const Word &Each : Source.wordsOf(Definition))
          if (Each.isName() && Unit.isMacro(Each.Text))
            Macros.insert(Each.Text);
      }
    }
    const bool Drops = llvm::any_of(ArrayRef(Words).slice(At + 1, End - At), [&](const Word &Each) {
      return Each.isName() && !Each.IsMember && Variables.contains(Each.Text) &&
             !Seen.contains(Source.location(Each.Range));
    });
    const bool IsUnseen = !Differs && llvm::is_contained(Settings, Words[At].Range);
    Differs |= IsUnseen;
    if (!Differs && !Drops && !(Macros.contains("assert") && !Bodies.Named.empty()))
      continue;
    WordEffects Does = effectsOf(Arguments, false);
    // Which argument a definition writes to is not followed.
    if (!Bodies.Assigned.empty() || !Bodies.Stored.empty())
      for (const StringRef Name : Does.Named.keys()) {
        Does.Assigned.insert(Name);
        Does.Stored.insert(Name);
      }
    Does.add(Bodies);
    Found.push_back(
        {Differs ? OtherText::Alternative : OtherText::LeftOut,
         Use,
         {},
         std::move(Does),
         ((Differs ? "another definition of '" : "what this build leaves out of '") + Words[At].Text + "'").str(),
         IsUnseen});
  }
}

std::optional<WordEffects> OtherTexts::alternativesOf(const Frame &Called, bool IsChosen, bool ByType) {
  const FunctionDecl &Written = writtenFormOf(Called.Function);
  const auto *Call = dyn_cast<CallExpr>(Called.Call);
  if (!Call || !Source.isUserCode(Written.getLocation()))
    return std::nullopt;
  SmallVector<TextRange> Bodies;
  // Another instantiation of the caller may choose another overload or specialisation, as may another constant.
  const FunctionDecl *Pattern = templateRound(*Called.Caller->Function);
  Finder InPattern(Call->getRParenLoc());
  const bool IsDependent =
      Pattern && !InPattern.TraverseStmt(Pattern->getBody()) && InPattern.Call->isInstantiationDependent();
  const auto TemplateOf = [](const FunctionDecl &Function) -> const Decl * {
    if (const auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(Function.getParent()))
      return Class->getSpecializedTemplate()->getCanonicalDecl();
    if (const auto *Class = dyn_cast<CXXRecordDecl>(Function.getParent()); Class && Class->getDescribedClassTemplate())
      return Class->getDescribedClassTemplate()->getCanonicalDecl();
    const FunctionTemplateDecl *Own = Function.getDescribedFunctionTemplate();
    Own = Own ? Own : Function.getPrimaryTemplate();
    return Own ? Own->getCanonicalDecl() : nullptr;
  };
  const auto IsRival = [&](const FunctionDecl &Other) {
    // A type that is pinned settles which class it is, but not a function template's other arguments.
    if (TemplateOf(Written) && TemplateOf(Written) == TemplateOf(Other))
      return ByType == (IsChosen && isa<CXXMethodDecl>(Other) && !isa<FunctionTemplateDecl>(TemplateOf(Other)));
    if (!IsChosen)
      return !ByType && IsDependent && Written.getIdentifier() && !isLambdaCallOperator(&Other) &&
             mayMean(*InPattern.Call, Other) && !isOfFixedClass(Called);
    const bool IsBeside =
        Other.getDeclContext()->getRedeclContext()->Equals(Written.getDeclContext()->getRedeclContext());
    return ByType && !isLambdaCallOperator(&Other) &&
           (IsBeside || (isa<CXXMethodDecl>(Other) && isa<CXXMethodDecl>(Written)) ||
            (IsDependent && mayMean(*InPattern.Call, Other)));
  };
  for (const FunctionDecl *Other : Unit.functionsNamed(Written.getNameAsString()))
    if (Other->getLocation() != Written.getLocation() && Other->doesThisDeclarationHaveABody() && Other->getBody() &&
        (Other->hasAttr<CUDADeviceAttr>() || Other->isConstexpr()) && IsRival(*Other))
      Bodies.push_back(Source.extent(Other->getSourceRange()));

  // So may an `#if` round its definition.
  const TextRange Own = Source.extent(Written.getLocation());
  const unsigned Searched = ByType || !Written.getIdentifier() ? 0 : Source.buffer(Own.File).size();
  for (const Conditional &Group : Source.conditionalsIn({Own.File, 0, Searched})) {
    const auto Holds = [&](TextRange Arm) { return Arm.contains(Own); };
    for (const TextRange Arm : llvm::any_of(Group, Holds) ? Group : Conditional()) {
      const std::vector<Word> Words = Holds(Arm) ? std::vector<Word>() : Source.wordsOf(Arm);
      for (size_t At = 0; At + 1 < Words.size(); ++At) {
        if (Words[At].Text != Written.getName() || Words[At + 1].Kind != tok::l_paren)
          continue;
        size_t Open = closing(Words, At + 1) + 1;
        while (Open < Words.size() && Words[Open].isName())
          ++Open;
        if (Open < Words.size() && Words[Open].Kind == tok::l_brace)
          Bodies.push_back(Words[At + 1].Range.through(Words[closing(Words, Open)].Range));
      }
    }
  }
  if (Bodies.empty())
    return std::nullopt;
  WordEffects All;
  for (const TextRange Body : Bodies)
    All.add(effectsOf(Body, false));
  return All;
}

/// Adds what the lambdas and function objects that the text names may do.
void OtherTexts::addCallables(const Frame &In, WordEffects &Does) {
  // A lambda can call only those that are declared before it.
  for (const NamedDecl *Declared : llvm::reverse(declarationsIn(In))) {
    const auto *Variable = dyn_cast<VarDecl>(Declared);
    const CXXRecordDecl *Class = Variable && Variable->getIdentifier() && Does.Named.contains(Variable->getName())
                                     ? Variable->getType().getNonReferenceType()->getAsCXXRecordDecl()
                                     : nullptr;
    if (!Class || !Class->hasDefinition())
      continue;
    for (const NamedDecl *Operator : Class->lookup(Unit.context().DeclarationNames.getCXXOperatorName(OO_Call))) {
      const FunctionDecl *Function = Operator->getAsFunction();
      if (!Function || !Source.isUserCode(Function->getLocation()))
        continue;
      const WordEffects Own =
          effectsOf(Source.extent(Class->isLambda() && Function->getBody() ? Function->getBody()->getSourceRange()
                                                                           : writtenFormOf(Function).getSourceRange()),
                    true);
      // Which of its arguments it writes to is not followed.
      if (!Own.Assigned.empty() || !Own.Stored.empty()) {
        Does.Assigned.insert_range(Does.Named.keys());
        Does.Stored.insert_range(Does.Named.keys());
      }
      const bool Jumps = Does.Jumps;
      Does.add(Own);
      Does.Jumps = Jumps;
    }
  }
}

llvm::StringSet<> OtherTexts::namesIn(const KernelModel &Model) {
  llvm::StringSet<> All;
  for (const Node *Call : userCallsOf(Model))
    for (const OtherText &Text : in(*Call->Callee))
      All.insert_range(Text.Does.Named.keys());
  return All;
}

ArrayRef<OtherText> OtherTexts::in(const Frame &In) {
  const auto [Known, Added] = ByFunction.try_emplace(In.Function);
  const Stmt &Body = *In.Function->getBody();
  if (Added && Source.isUserCode(Body.getBeginLoc())) {
    const TextRange Text = Source.extent(In.Function->getSourceRange());
    findConditionals(Text, Known->second);
    findDiscarded(&Body, In, Known->second);
    findMacros(In, Source.extent(Body.getSourceRange()), Known->second);
    for (OtherText &Each : Known->second)
      addCallables(In, Each.Does);
  }
  return Known->second;
}

} // namespace memlift
