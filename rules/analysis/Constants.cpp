#include "rules/analysis/Constants.h"

#include "rules/model/TemplateArguments.h"

#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

bool holdsTemplateParameter(const Stmt *Source) {
  return Source && (isa<SubstNonTypeTemplateParmExpr, UnaryExprOrTypeTraitExpr>(Source) ||
                    llvm::any_of(Source->children(), holdsTemplateParameter));
}

/// Whether a function's constant is made from its template's parameters or its other constants, by one text.
bool isDerived(const VarDecl &Constant, const FunctionDecl &Function) {
  const SourceText Source(Function.getASTContext());
  return (holdsTemplateParameter(Constant.getInit()) || !mentionsIn(Constant.getInit()).empty()) &&
         Source.conditionalsIn(Source.extent(Function.getBody()->getSourceRange())).empty();
}

bool isInTemplate(const Decl &Declared) {
  for (const DeclContext *Outer = Declared.getDeclContext(); Outer; Outer = Outer->getParent())
    if (isa<ClassTemplateSpecializationDecl>(Outer))
      return true;
  return isa<VarTemplateSpecializationDecl>(Declared);
}

StringRef textOf(SourceRange Tokens, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  if (Tokens.getBegin() == Tokens.getEnd())
    Tokens = Sources.getSpellingLoc(Tokens.getBegin());
  return Lexer::getSourceText(CharSourceRange::getTokenRange(Tokens), Sources, Context.getLangOpts());
}

/// The macro without arguments that a literal is only a part of, if it holds nothing but numbers and names:
/// `#define N 4 * M`.
StringRef macroOfNumbersRound(const Expr &Literal, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  SourceLocation Where = Literal.getBeginLoc();
  while (Where.isMacroID() && Sources.isMacroArgExpansion(Where))
    Where = Sources.getImmediateSpellingLoc(Where);
  if (!Where.isMacroID() || Sources.isInSystemMacro(Where))
    return "";
  const CharSourceRange Use = Sources.getImmediateExpansionRange(Where);
  const auto [Expansion, Offset] = Sources.getDecomposedLoc(Where);
  const StringRef Body(Sources.getCharacterData(Sources.getSpellingLoc(Where)) - Offset,
                       Sources.getFileIDSize(Expansion));
  const bool IsNumbers = Body.find_first_of(".[=;,?") == StringRef::npos;
  return Use.getBegin() == Use.getEnd() && IsNumbers ? textOf(Use.getBegin(), Context) : "";
}

struct Integers {
  llvm::DenseMap<const Expr *, std::optional<llvm::APSInt>> Of;
};

/// Whether the value is plainly made from a variable's, which spares Clang the attempt.
bool readsVariable(const KernelModel &Model, const Expr &Source) {
  const auto *Cast = dyn_cast<ImplicitCastExpr>(&Source);
  const auto *Name = dyn_cast<DeclRefExpr>(Cast ? Cast->getSubExpr() : &Source);
  if (const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr)
    return Variable->getType()->isIntegerType() && !Variable->getType().isConstQualified();
  const auto *Binary = dyn_cast<BinaryOperator>(&Source);
  const auto Varies = [&](const Stmt *Operand) {
    return cast<Expr>(Operand)->getType()->isIntegerType() &&
           Model.context().getIntWidth(cast<Expr>(Operand)->getType()) <= 64 && !integerOf(Model, *cast<Expr>(Operand));
  };
  return ((Binary && (Binary->isAdditiveOp() || Binary->isMultiplicativeOp())) || isa<ParenExpr>(Source) ||
          (Cast && Cast->getCastKind() == CK_IntegralCast)) &&
         llvm::any_of(Source.children(), Varies);
}

} // namespace

std::optional<llvm::APSInt> integerOf(const KernelModel &Model, const Expr &Source) {
  if (!Source.getType()->isIntegralOrEnumerationType())
    return std::nullopt;
  auto &Known = Model.remembered<Integers>().Of;
  if (const auto Found = Known.find(&Source); Found != Known.end())
    return Found->second;
  std::optional<llvm::APSInt> Value;
  if (Expr::EvalResult Result; !readsVariable(Model, Source) && Source.EvaluateAsInt(Result, Model.context()) &&
                               Result.Val.getInt().getBitWidth() <= 64)
    Value = Result.Val.getInt();
  return Known[&Source] = Value;
}

Constants::Constants(const KernelModel &Model, const Frame &Scope)
    : Model(Model), Context(Model.context()), Scope(Scope) {
  for (const Object &Memory : Model.objects()) {
    if (Memory.Where != Space::Shared)
      continue;
    const DeclContext *Function = Memory.Decl->getParentFunctionOrMethod();
    const auto Owner = llvm::find_if(Model.frames(), [&](const Frame &Each) { return Each.Function == Function; });
    WrittenType Array =
        writtenTypeOf(*cast<VarDecl>(Memory.Decl), Owner == Model.frames().end() ? Scope : *Owner, Scope);
    while ((Array = asArray(Array, Scope)).Text) {
      markSizes(Array.Text.castAs<ArrayTypeLoc>().getSizeExpr(), Array.In);
      Array = innerOf(Array, Scope);
    }
  }
  // With a step that is not positive, a loop `i < n; i += step` would never end.
  for (const Node &Loop : Model.nodes()) {
    const auto *For = Loop.What == Node::Loop ? dyn_cast<ForStmt>(Loop.Source) : nullptr;
    const auto *Step = dyn_cast_or_null<CompoundAssignOperator>(For ? For->getInc() : nullptr);
    const auto *Test = dyn_cast_or_null<BinaryOperator>(Step ? For->getCond() : nullptr);
    if (Test && Test->getOpcode() == BO_LT && Step->getOpcode() == BO_AddAssign)
      markSizes(Step->getRHS(), Loop.In);
  }
}

void Constants::markSizes(const Expr *Product, const Frame *In) {
  if (!Product)
    return;
  const Meaning Is = integerOf(Model, *Product) ? meaningOf(*Product, In) : Meaning();
  const auto *Binary = dyn_cast<BinaryOperator>(Product);
  if (Is.Named)
    All[*Is.Named].IsSize = All[*Is.Named].Value > 0;
  else if (Is.StandsFor)
    markSizes(Is.StandsFor, Is.In);
  else if (isa<ParenExpr, CastExpr, ConstantExpr>(Product) ||
           (Binary && (Binary->getOpcode() == BO_Mul || Binary->getOpcode() == BO_Div)))
    for (const Stmt *Operand : Product->children())
      markSizes(dyn_cast<Expr>(Operand), In);
}

unsigned Constants::add(const NamedConstant &Constant) {
  SmallVector<unsigned, 1> &Alike = ByText[Constant.Text];
  for (const unsigned Number : Alike)
    if (const NamedConstant &Each = All[Number];
        std::tie(Each.Value, Each.CanName, Each.Needs) == std::tie(Constant.Value, Constant.CanName, Constant.Needs) &&
        (Each.CanName || Each.Where == Constant.Where))
      return Number;
  All.push_back(Constant);
  return Alike.emplace_back(All.size() - 1);
}

bool Constants::canName(ArrayRef<Mention> Names, bool InScope, NamedConstant &Into) const {
  const SourceManager &Sources = Context.getSourceManager();
  const SourceLocation Start = Sources.getExpansionLoc(Scope.Function->getBody()->getBeginLoc());
  return llvm::all_of(Names, [&](const Mention &Use) {
    const DeclContext *Owner = Use.Decl->getParentFunctionOrMethod();
    if (!Owner)
      return InScope ||
             (!isInTemplate(*Use.Decl) && !llvm::is_contained({AS_private, AS_protected}, Use.Decl->getAccess()) &&
              Sources.isBeforeInTranslationUnit(Sources.getExpansionLoc(Use.Decl->getLocation()), Start));
    Into.Needs.push_back(Use.Decl);
    // A rule may rename a tile.
    return Owner == Scope.Function && !Use.Decl->hasAttr<CUDASharedAttr>();
  });
}

bool Constants::canName(const Stmt &Constant, const Frame *In, NamedConstant &Into) const {
  const SmallVector<Mention> Names = mentionsIn(&Constant);
  const bool InScope = In && Scope.Function->Encloses(In->Function);
  const auto IsAtTop = [&](const Mention &Use) {
    return Use.Decl->getDeclContext()->getRedeclContext()->isTranslationUnit() && !isHidden(*Use.Decl);
  };
  return canName(Names, InScope, Into) &&
         (InScope || (!holdsTemplateParameter(&Constant) && llvm::all_of(Names, IsAtTop)));
}

/// Whether the name means something else somewhere in the scope's function.
bool Constants::isHidden(const NamedDecl &Declared) const {
  const auto IsOther = [&](const NamedDecl *Each) {
    return Each->getDeclName() == Declared.getDeclName() && Each->getCanonicalDecl() != Declared.getCanonicalDecl();
  };
  const FunctionTemplateDecl *Template = Scope.Function->getPrimaryTemplate();
  if (llvm::any_of(declarationsIn(Scope), IsOther) ||
      (Template && llvm::any_of(*Template->getTemplateParameters(), IsOther)))
    return true;
  for (const DeclContext *Outer = Scope.Function->getParent(); !Outer->isTranslationUnit(); Outer = Outer->getParent())
    if (Outer->isLookupContext() && !Outer->isTransparentContext() &&
        llvm::any_of(Outer->lookup(Declared.getDeclName()), IsOther))
      return true;
  return false;
}

/// Whether a macro that is used in another function still has, or already has, that meaning in the scope's.
bool Constants::isDefinedInScope(StringRef Macro, SourceLocation Use) const {
  const SourceManager &Sources = Context.getSourceManager();
  const CharSourceRange Own = Sources.getExpansionRange(Scope.Function->getSourceRange());
  Use = Sources.getExpansionLoc(Use);
  if (Sources.isPointWithin(Use, Own.getBegin(), Own.getEnd()))
    return true;
  const bool IsEarlier = Sources.isBeforeInTranslationUnit(Use, Own.getBegin());
  const auto [FirstFile, Begin] = Sources.getDecomposedLoc(IsEarlier ? Use : Own.getBegin());
  const auto [LastFile, End] = Sources.getDecomposedLoc(IsEarlier ? Own.getEnd() : Use);
  const StringRef First = Sources.getBufferData(FirstFile), Last = Sources.getBufferData(LastFile);
  const llvm::Regex Changes(
      ("#[ \t]*" + StringRef(IsEarlier ? "undef" : "(undef|define)") + "[ \t]+" + Macro + "([^A-Za-z0-9_]|$)").str());
  if (FirstFile == LastFile)
    return !Changes.match(First.slice(Begin, End));
  return !Changes.match(First.drop_front(Begin)) && !Changes.match(Last.take_front(End));
}

NamedConstant Constants::describe(const Expr &Constant, StringRef Text) const {
  NamedConstant Found = {.Text = Text.str(), .Where = Constant.getBeginLoc()};
  if (const std::optional<llvm::APSInt> Value = integerOf(Model, Constant))
    Found.Value = Value->tryExtValue().value_or(-1);
  if (Constant.getType()->isEnumeralType() || Constant.getType()->isBooleanType())
    Found.Text = "int(" + Found.Text + ")";
  else if (isa<BinaryOperator, AbstractConditionalOperator>(Constant.IgnoreImpCasts()))
    Found.Text = "(" + Found.Text + ")";
  return Found;
}

unsigned Constants::whole(const Expr &Constant, const Frame *In) {
  const StringRef Text = textOf(Constant.getSourceRange(), Context);
  NamedConstant Found = describe(Constant, Text.empty() ? "a macro's constant" : Text);
  Found.CanName =
      !Text.empty() && !Text.contains('\n') && Constant.isIntegerConstantExpr(Context) && canName(Constant, In, Found);
  return add(Found);
}

Constants::Meaning Constants::meaningOf(const DeclRefExpr &Name, const Frame *In) {
  const ValueDecl &Declared = *Name.getDecl();
  const SourceManager &Sources = Context.getSourceManager();
  if (Sources.isInSystemHeader(Declared.getLocation()) &&
      (!isInTemplate(Declared) || Sources.isInSystemHeader(Name.getLocation())))
    return {};
  const auto *Variable = dyn_cast<VarDecl>(&Declared);
  if (const DeclContext *Owner = Declared.getParentFunctionOrMethod(); Owner && Variable && Variable->hasInit()) {
    while (In && In->Function != Owner)
      In = In->Caller;
    // One that is worked out from others is a part of the kernel's code.
    if (hasNames(*Variable->getInit(), In) || (In && In != &Scope && In->Caller && isDerived(*Variable, *In->Function)))
      return {.StandsFor = Variable->getInit(), .In = In};
  }
  const TypeLoc Class = Name.hasQualifier() ? Name.getQualifierLoc().getAsTypeLoc() : TypeLoc();
  if (const WrittenType Written = Class ? resolved({Class, In}, Scope) : WrittenType();
      Class && isChosen(Written, Context)) {
    const NamedConstant Owner = describe(Class.getType(), Written);
    StringRef Text = Owner.Text;
    Text.consume_front("typename ");
    NamedConstant Found = describe(Name, (Text + "::" + Declared.getName()).str());
    Found.CanName = Owner.CanName && !Name.hasExplicitTemplateArgs() &&
                    !llvm::is_contained({AS_private, AS_protected}, Declared.getAccess());
    Found.Needs = Owner.Needs;
    return {add(Found)};
  }
  if (isInTemplate(Declared) || Declared.getParentFunctionOrMethod())
    return {whole(Name, In)};
  const bool IsAtTop = Declared.getDeclContext()->getRedeclContext()->isTranslationUnit();
  NamedConstant Found = describe(Name, (IsAtTop && isHidden(Declared) ? "::" : "") + qualifiedNameOf(Declared));
  Found.CanName = canName(Mention{&Declared}, false, Found);
  Found.Where = Declared.getLocation();
  return {add(Found)};
}

Constants::Meaning Constants::meaningOf(const Expr &Constant, const Frame *In) {
  if (isa<ImplicitCastExpr, ConstantExpr>(Constant) || !Constant.getType()->isIntegralOrEnumerationType())
    return {};
  if (const auto Known = Meanings.find({&Constant, In}); Known != Meanings.end())
    return Known->second;
  const Meaning Found = findMeaning(Constant, In);
  return Meanings[{&Constant, In}] = Found;
}

Constants::Meaning Constants::findMeaning(const Expr &Constant, const Frame *In) {
  if (const StringRef Macro = macroThatIs(Constant.getSourceRange(), Context); !Macro.empty()) {
    NamedConstant Found = describe(Constant, Macro);
    const bool IsDefined = isDefinedInScope(Macro, Constant.getBeginLoc());
    Found.CanName = IsDefined && canName(Constant, In, Found);
    if (Found.CanName || !IsDefined)
      return {add(Found)};
  }
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Constant))
    return meaningOf(*Name, In);
  if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(&Constant))
    return {.StandsFor = Default->getExpr()};
  if (const auto *Braces = dyn_cast<InitListExpr>(&Constant); Braces && Braces->getNumInits() == 1)
    return {.StandsFor = Braces->getInit(0), .In = In};
  if (const auto *Parameter = dyn_cast<SubstNonTypeTemplateParmExpr>(&Constant)) {
    const Frame *Owner = frameOfTemplate(*Parameter->getAssociatedDecl(), In);
    const TemplateArgumentLoc *Argument =
        Owner && Owner != &Scope ? writtenArgument(*Owner, Parameter->getIndex()) : nullptr;
    if (Argument && Argument->getArgument().getKind() == TemplateArgument::Expression)
      return {.StandsFor = Argument->getSourceExpression(), .In = Owner->Caller};
    if (const std::optional<GivenArgument> Given = In && !Owner ? argumentBehind(Constant, *In) : std::nullopt;
        Given && llvm::none_of(Given->Through, [&](const ParameterUse &Each) { return Each.In == &Scope; }))
      return {.StandsFor = Given->Value, .In = Given->In};
    NamedConstant Found = describe(Constant, textOf(Parameter->getNameLoc(), Context));
    Found.CanName = Owner ? Owner == &Scope : In == &Scope && isa<CXXMethodDecl>(Scope.Function);
    Found.Where = Parameter->getParameter()->getLocation();
    return {add(Found)};
  }
  if (const StringRef Macro = isa<IntegerLiteral>(Constant) ? macroOfNumbersRound(Constant, Context) : "";
      !Macro.empty()) {
    NamedConstant Found = describe(Constant, Macro);
    Found.Where = Context.getSourceManager().getSpellingLoc(Found.Where);
    return {add(Found)};
  }
  return {};
}

bool Constants::hasNames(const Stmt &Constant, const Frame *In) {
  if (const auto Known = HasNames.find({&Constant, In}); Known != HasNames.end())
    return Known->second;
  const bool Found = findNames(Constant, In);
  return HasNames[{&Constant, In}] = Found;
}

bool Constants::findNames(const Stmt &Constant, const Frame *In) {
  if (const auto *Value = dyn_cast<Expr>(&Constant)) {
    const Meaning Is = meaningOf(*Value, In);
    if (Is.Named || Is.StandsFor)
      return Is.Named || hasNames(*Is.StandsFor, Is.In);
  }
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Constant))
    return !Context.getSourceManager().isInSystemHeader(Name->getDecl()->getLocation());
  if (const auto *Size = dyn_cast<UnaryExprOrTypeTraitExpr>(&Constant))
    return !Size->isArgumentType() ||
           isChangeable(resolved({Size->getArgumentTypeInfo()->getTypeLoc(), In}, Scope), Context);
  return isa<TypeTraitExpr, SizeOfPackExpr, OffsetOfExpr>(Constant) ||
         llvm::any_of(Constant.children(), [&](const Stmt *Part) { return Part && hasNames(*Part, In); });
}

} // namespace memlift
