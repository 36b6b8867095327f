#include "rules/model/WrittenType.h"

#include "rules/model/Names.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"

namespace memlift {
namespace {

bool isUsers(SourceLocation Where, const SourceManager &Sources) {
  return Where.isValid() && !Sources.isInSystemHeader(Sources.getSpellingLoc(Where));
}

/// The uses of macros without arguments whose expansions begin, or end, with this token. Innermost first.
SmallVector<SourceLocation, 2> macrosAt(SourceLocation Token, bool AtEnd, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  SmallVector<SourceLocation, 2> Uses;
  while (Token.isMacroID()) {
    if (Sources.isMacroArgExpansion(Token)) {
      Token = Sources.getImmediateSpellingLoc(Token);
      continue;
    }
    const unsigned Length = Lexer::MeasureTokenLength(Sources.getSpellingLoc(Token), Sources, Context.getLangOpts());
    if (!(AtEnd ? Sources.isAtEndOfImmediateMacroExpansion(Token.getLocWithOffset(Length))
                : Sources.isAtStartOfImmediateMacroExpansion(Token)))
      break;
    const CharSourceRange Use = Sources.getImmediateExpansionRange(Token);
    if (Use.getBegin() == Use.getEnd() && isUsers(Token, Sources))
      Uses.push_back(Use.getBegin());
    Token = AtEnd ? Use.getEnd() : Use.getBegin();
  }
  return Uses;
}

WrittenType of(const TypeSourceInfo *Written, const Frame *In, const Frame &Scope) {
  return Written ? resolved({Written->getTypeLoc(), In}, Scope) : WrittenType();
}

/// The default of a function's template parameter that no argument of a call can be deduced for.
const TypeSourceInfo *defaultOf(const SubstTemplateTypeParmType &Wanted, const FunctionDecl &Called) {
  struct Search : ConstDynamicRecursiveASTVisitor {
    bool VisitSubstTemplateTypeParmType(const SubstTemplateTypeParmType *Each) override {
      return Each->getReplacedParameter() != Parameter;
    }
    const TemplateTypeParmDecl *Parameter = nullptr;
  } Absent;
  Absent.Parameter = Wanted.getReplacedParameter();
  const TypeSourceInfo *Default =
      Absent.Parameter->hasDefaultArgument() ? Absent.Parameter->getDefaultArgument().getTypeSourceInfo() : nullptr;
  return Default && Called.getASTContext().hasSameType(Default->getType(), Wanted.getReplacementType()) &&
                 llvm::all_of(Called.parameters(),
                              [&](const ParmVarDecl *Each) { return Absent.TraverseType(Each->getOriginalType()); })
             ? Default
             : nullptr;
}

/// What a call deduces a template parameter from.
WrittenType deduced(const SubstTemplateTypeParmType &Wanted, const Frame &Called, const Frame &Scope) {
  for (const ParmVarDecl *Parameter : Called.Function->parameters()) {
    const Expr *Argument = argumentFor(*Parameter, Called);
    unsigned Depth = 0;
    for (TypeLoc Part = Argument && Parameter->getTypeSourceInfo() ? Parameter->getTypeSourceInfo()->getTypeLoc()
                                                                   : TypeLoc();
         Part; Part = Part.getNextTypeLoc()) {
      Depth += Part.getAs<PointerTypeLoc>() || Part.getAs<ArrayTypeLoc>();
      const auto Found = Part.getAs<SubstTemplateTypeParmTypeLoc>();
      if (!Found || Found.getTypePtr()->getReplacedParameter() != Wanted.getReplacedParameter())
        continue;
      WrittenType Type =
          Depth ? writtenPointeeOf(*Argument, *Called.Caller, Scope) : writtenTypeOf(*Argument, *Called.Caller, Scope);
      for (; Depth > 1; --Depth)
        Type = innerOf(Type, Scope);
      return Type;
    }
  }
  return {};
}

/// The frame, from In outwards, whose function declares the variable.
const Frame *ownerOf(const VarDecl &Variable, const Frame *In) {
  while (In && In->Function != Variable.getParentFunctionOrMethod())
    In = In->Caller;
  return In;
}

/// The expression that a variable has its type from, with its frame.
std::pair<const Expr *, const Frame *> sourceOfType(const VarDecl &Variable, const Frame &In, const Frame &Scope) {
  const Frame *Owner = ownerOf(Variable, &In);
  const auto *Parameter = dyn_cast<ParmVarDecl>(&Variable);
  if (!Parameter)
    return {Variable.getType()->getContainedAutoType() ? Variable.getInit() : nullptr, Owner ? Owner : &In};
  const FunctionDecl *Pattern = Owner && Owner != &Scope ? Owner->Function->getTemplateInstantiationPattern() : nullptr;
  const Expr *Argument = Pattern && Owner->Caller ? argumentFor(*Parameter, *Owner) : nullptr;
  // An array or a pointer is not converted on its way in, so it has the type that the caller wrote.
  const QualType Type = Variable.getType().getNonReferenceType();
  return {Type->isArrayType() || Type->isPointerType() ? Argument : nullptr, Argument ? Owner->Caller : nullptr};
}

/// Without what leaves the type as it is.
const Expr *bare(const Expr &Value) {
  const Expr *Inner = Value.IgnoreParens();
  const auto *Cast = dyn_cast<ImplicitCastExpr>(Inner);
  if (Cast && llvm::is_contained({CK_NoOp, CK_LValueToRValue, CK_ArrayToPointerDecay}, Cast->getCastKind()))
    return bare(*Cast->getSubExpr());
  if (const auto *Full = dyn_cast<FullExpr>(Inner))
    return bare(*Full->getSubExpr());
  if (const auto *Temporary = dyn_cast<MaterializeTemporaryExpr>(Inner))
    return bare(*Temporary->getSubExpr());
  return Inner;
}

/// Another part of the same declaration.
WrittenType partOf(WrittenType Whole, TypeLoc Part, const Frame &Scope) {
  return resolved({Part, Whole.In, Whole.Through, Whole.ThroughIn}, Scope);
}

WrittenType behindAliases(WrittenType Type, const Frame &Scope) {
  while (const auto Alias = Type.Text ? Type.Text.getAs<TypedefTypeLoc>() : TypedefTypeLoc()) {
    const TypeSourceInfo *Target = Alias.getDecl()->getTypeSourceInfo();
    Type = Target ? partOf(Type, Target->getTypeLoc(), Scope) : WrittenType();
  }
  return Type;
}

bool namesAnything(const Stmt *Value) {
  return Value && (isa<DeclRefExpr, SubstNonTypeTemplateParmExpr, UnaryExprOrTypeTraitExpr>(Value) ||
                   Value->getBeginLoc().isMacroID() || llvm::any_of(Value->children(), namesAnything));
}

/// A class template's own text stays whatever its arguments are.
bool isThroughAnyClass(WrittenType Type) {
  const auto Class =
      Type.Through ? Type.Through.getAs<TemplateSpecializationTypeLoc>() : TemplateSpecializationTypeLoc();
  return Type.Through && (!Class || Class.getTypePtr()->isTypeAlias());
}

/// The class that a type is written as a member of, and its name there.
std::pair<TypeLoc, const NamedDecl *> ownerOf(TypeLoc Type) {
  if (const auto Alias = Type.getAs<TypedefTypeLoc>(); Alias && Alias.getQualifierLoc())
    return {Alias.getQualifierLoc().getAsTypeLoc(), Alias.getDecl()};
  if (const auto Tag = Type.getAs<TagTypeLoc>(); Tag && Tag.getQualifierLoc())
    return {Tag.getQualifierLoc().getAsTypeLoc(), Tag.getDecl()};
  return {};
}

WrittenType plainly(QualType Type, const ASTContext &Context) {
  return {Context.getTrivialTypeSourceInfo(Type.getCanonicalType().getUnqualifiedType())->getTypeLoc()};
}

} // namespace

StringRef macroThatIs(SourceRange Tokens, const ASTContext &Context) {
  if (!Tokens.getBegin().isMacroID())
    return "";
  const SourceManager &Sources = Context.getSourceManager();
  const auto Ending = macrosAt(Tokens.getEnd(), true, Context);
  const auto Beginning = macrosAt(Tokens.getBegin(), false, Context);
  for (const SourceLocation Use : llvm::reverse(Beginning)) {
    const SourceLocation Name = Sources.getSpellingLoc(Use);
    const StringRef Text(Sources.getCharacterData(Name),
                         Lexer::MeasureTokenLength(Name, Sources, Context.getLangOpts()));
    if (llvm::is_contained(Ending, Use) && !Text.starts_with("__") && isValidAsciiIdentifier(Text))
      return Text;
  }
  return "";
}

StringRef macroOf(TypeLoc Type, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  SourceRange Tokens = Type.getSourceRange();
  if (const StringRef Exact = macroThatIs(Tokens, Context); !Exact.empty() || !Tokens.getBegin().isMacroID())
    return Exact;
  const auto [Expansion, Offset] = Sources.getDecomposedLoc(Tokens.getBegin());
  const StringRef Before(Sources.getCharacterData(Sources.getSpellingLoc(Tokens.getBegin())) - Offset, Offset);
  if (llvm::is_contained({"const", "volatile"}, Before.trim()))
    Tokens.setBegin(Tokens.getBegin().getLocWithOffset(-int(Offset)));
  return macroThatIs(Tokens, Context);
}

const Frame *frameOfTemplate(const Decl &Template, const Frame *In) {
  const auto IsIt = [&](const FunctionDecl &Function) {
    const FunctionTemplateDecl *Primary = Function.getPrimaryTemplate();
    return Primary && (Template.getCanonicalDecl() == Function.getCanonicalDecl() ||
                       Template.getCanonicalDecl() == Primary->getCanonicalDecl());
  };
  while (In && !IsIt(*In->Function))
    In = In->Caller;
  return In;
}

const Expr *argumentFor(const ParmVarDecl &Parameter, const Frame &Called) {
  const auto *Call = dyn_cast_or_null<CallExpr>(Called.Call);
  const unsigned Index = Parameter.getFunctionScopeIndex() +
                         (isa_and_nonnull<CXXOperatorCallExpr>(Call) && isa<CXXMethodDecl>(Called.Function));
  return Call && Index < Call->getNumArgs() ? Call->getArg(Index) : nullptr;
}

const TemplateArgumentLoc *writtenArgument(const Frame &Called, unsigned Index) {
  const auto *Call = dyn_cast_or_null<CallExpr>(Called.Call);
  const Expr *Callee = Call ? Call->getCallee()->IgnoreParenImpCasts() : nullptr;
  ArrayRef<TemplateArgumentLoc> Arguments;
  if (const auto *Name = dyn_cast_or_null<DeclRefExpr>(Callee))
    Arguments = Name->template_arguments();
  else if (const auto *Member = dyn_cast_or_null<MemberExpr>(Callee))
    Arguments = Member->template_arguments();
  return Index < Arguments.size() ? &Arguments[Index] : nullptr;
}

WrittenType resolved(WrittenType Type, const Frame &Scope) {
  while (Type.Text && (Type.Text.getAs<QualifiedTypeLoc>() || Type.Text.getAs<ParenTypeLoc>() ||
                       Type.Text.getAs<ReferenceTypeLoc>() || Type.Text.getAs<AttributedTypeLoc>() ||
                       Type.Text.getAs<MacroQualifiedTypeLoc>() || Type.Text.getAs<AdjustedTypeLoc>()))
    Type.Text = Type.Text.getNextTypeLoc();
  // The scope cannot name another function's own alias.
  if (const auto Alias =
          Type.Text && Type.In && Type.In != &Scope ? Type.Text.getAs<TypedefTypeLoc>() : TypedefTypeLoc();
      Alias && Alias.getDecl()->getParentFunctionOrMethod() == Type.In->Function)
    return of(Alias.getDecl()->getTypeSourceInfo(), Type.In, Scope);
  const auto Parameter = Type.Text ? Type.Text.getAs<SubstTemplateTypeParmTypeLoc>() : SubstTemplateTypeParmTypeLoc();
  if (!Parameter)
    return Type;
  if (const auto Class =
          Type.Through ? Type.Through.getAs<TemplateSpecializationTypeLoc>() : TemplateSpecializationTypeLoc()) {
    const unsigned Index = Parameter.getTypePtr()->getIndex();
    if (!Class.getTypePtr()->isTypeAlias() &&
        Parameter.getTypePtr()->getAssociatedDecl() == Class.getType()->getAsCXXRecordDecl() &&
        isa<ClassTemplateDecl *>(cast<ClassTemplateSpecializationDecl>(Class.getType()->getAsCXXRecordDecl())
                                     ->getSpecializedTemplateOrPartial()) &&
        Index < Class.getNumArgs() && Class.getArgLoc(Index).getArgument().getKind() == TemplateArgument::Type)
      return of(Class.getArgLoc(Index).getTypeSourceInfo(), Type.ThroughIn, Scope);
  }
  const Frame *Owner = frameOfTemplate(*Parameter.getTypePtr()->getAssociatedDecl(), Type.In);
  if (!Owner || Owner == &Scope || !Owner->Caller) {
    Type.In = Owner ? Owner : Type.In;
    return Type;
  }
  const TemplateArgumentLoc *Argument = writtenArgument(*Owner, Parameter.getTypePtr()->getIndex());
  if (Argument && Argument->getArgument().getKind() == TemplateArgument::Type)
    return of(Argument->getTypeSourceInfo(), Owner->Caller, Scope);
  if (const TypeSourceInfo *Default = Argument ? nullptr : defaultOf(*Parameter.getTypePtr(), *Owner->Function))
    return of(Default, nullptr, Scope);
  return deduced(*Parameter.getTypePtr(), *Owner, Scope);
}

WrittenType writtenTypeOf(const VarDecl &Variable, const Frame &In, const Frame &Scope) {
  const auto [Source, From] = sourceOfType(Variable, In, Scope);
  if (Source && !Variable.getType().getNonReferenceType()->isPointerType())
    return writtenTypeOf(*Source, *From, Scope);
  return of(Variable.getTypeSourceInfo(), ownerOf(Variable, &In), Scope);
}

WrittenType writtenTypeOf(const Expr &Value, const Frame &In, const Frame &Scope) {
  const Expr &Bare = *bare(Value);
  const ASTContext &Context = In.Function->getASTContext();
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Bare); Name && isa<VarDecl>(Name->getDecl()))
    return writtenTypeOf(*cast<VarDecl>(Name->getDecl()), In, Scope);
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&Bare))
    return writtenPointeeOf(*Element->getBase(), In, Scope);
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Bare); Unary && Unary->getOpcode() == UO_Deref)
    return writtenPointeeOf(*Unary->getSubExpr(), In, Scope);
  if (const auto *Cast = dyn_cast<ExplicitCastExpr>(&Bare))
    return of(Cast->getTypeInfoAsWritten(), &In, Scope);
  if (const auto *Made = dyn_cast<CXXTemporaryObjectExpr>(&Bare))
    return of(Made->getTypeSourceInfo(), &In, Scope);
  if (const auto *Made = dyn_cast<CXXScalarValueInitExpr>(&Bare))
    return of(Made->getTypeSourceInfo(), &In, Scope);
  if (const auto *Choice = dyn_cast<ConditionalOperator>(&Bare))
    return writtenTypeOf(*Choice->getTrueExpr(), In, Scope);
  if (const auto *Member = dyn_cast<MemberExpr>(&Bare); Member && isa<DeclaratorDecl>(Member->getMemberDecl())) {
    const auto &Field = *cast<DeclaratorDecl>(Member->getMemberDecl());
    const WrittenType Class = Member->isArrow() ? writtenPointeeOf(*Member->getBase(), In, Scope)
                                                : writtenTypeOf(*Member->getBase(), In, Scope);
    // The lanes of a float4 are doubles once its alias names a double4.
    if (!Class.Text && !isUsers(Field.getLocation(), Context.getSourceManager()))
      return {};
    if (!Class.Text || !isChosen(Class, Context) || !Field.getTypeSourceInfo())
      return of(Field.getTypeSourceInfo(), nullptr, Scope);
    const TypeLoc Text = Field.getTypeSourceInfo()->getTypeLoc();
    return resolved(Class.Through ? WrittenType{Text, nullptr, Class.Through, Class.ThroughIn}
                                  : WrittenType{Text, nullptr, Class.Text, Class.In, dyn_cast<FieldDecl>(&Field)},
                    Scope);
  }
  if (const auto *Call = dyn_cast<CallExpr>(&Bare)) {
    // A load function, such as __ldg, has an overload for each type.
    if (Call->getNumArgs() == 1 && Call->getArg(0)->getType()->isPointerType() &&
        Context.hasSameUnqualifiedType(
            QualType(Call->getArg(0)->IgnoreImpCasts()->getType()->getPointeeOrArrayElementType(), 0), Call->getType()))
      return writtenPointeeOf(*Call->getArg(0), In, Scope);
    const FunctionDecl *Callee = Call->getDirectCallee();
    if (const FunctionTypeLoc Signature = Callee ? Callee->getFunctionTypeLoc() : FunctionTypeLoc()) {
      const Frame Called = {Callee, &In, Call};
      const WrittenType Result = resolved({Signature.getReturnLoc(), &Called}, Scope);
      return {Result.Text, Result.In == &Called ? nullptr : Result.In};
    }
  }
  return Bare.getType()->isBuiltinType() && !isa<DeclRefExpr>(Bare) ? plainly(Bare.getType(), Context) : WrittenType();
}

WrittenType writtenPointeeOf(const Expr &Pointer, const Frame &In, const Frame &Scope) {
  const Expr &Bare = *bare(Pointer);
  const ASTContext &Context = In.Function->getASTContext();
  if (Bare.getType()->isVoidPointerType())
    return plainly(Context.VoidTy, Context);
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Bare); Unary && Unary->getOpcode() != UO_Deref)
    return Unary->getOpcode() == UO_AddrOf ? writtenTypeOf(*Unary->getSubExpr(), In, Scope)
                                           : writtenPointeeOf(*Unary->getSubExpr(), In, Scope);
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Bare))
    return writtenPointeeOf(Binary->getRHS()->getType()->isPointerType() ? *Binary->getRHS() : *Binary->getLHS(), In,
                            Scope);
  if (const auto *Choice = dyn_cast<ConditionalOperator>(&Bare))
    return writtenPointeeOf(*Choice->getTrueExpr(), In, Scope);
  if (const auto *Name = dyn_cast<DeclRefExpr>(&Bare); Name && isa<VarDecl>(Name->getDecl()))
    if (const auto [Source, From] = sourceOfType(*cast<VarDecl>(Name->getDecl()), In, Scope); Source)
      return writtenPointeeOf(*Source, *From, Scope);
  if (const auto *Call = dyn_cast<CallExpr>(&Bare))
    for (const Expr *Argument : Call->arguments())
      if (Context.hasSimilarType(Argument->getType(), Call->getType()))
        return writtenPointeeOf(*Argument, In, Scope);
  return innerOf(writtenTypeOf(Bare, In, Scope), Scope);
}

WrittenType innerOf(WrittenType Type, const Frame &Scope) {
  Type = behindAliases(Type, Scope);
  if (!Type.Text || !(Type.Text.getAs<PointerTypeLoc>() || Type.Text.getAs<ArrayTypeLoc>()))
    return {};
  return partOf(Type, Type.Text.getNextTypeLoc(), Scope);
}

WrittenType asArray(WrittenType Type, const Frame &Scope) {
  Type = behindAliases(Type, Scope);
  return Type.Text && Type.Text.getAs<ArrayTypeLoc>() ? Type : WrittenType();
}

WrittenType baseElementOf(WrittenType Type, const Frame &Scope) {
  while (Type.Text && Type.Text.getType()->isArrayType())
    Type = innerOf(Type, Scope);
  return Type;
}

bool isChangeable(WrittenType Type, const ASTContext &Context) {
  if (!Type.Text || isThroughAnyClass(Type))
    return true;
  const QualType Named = Type.Text.getType();
  if (!macroOf(Type.Text, Context).empty())
    return true;
  if (const auto Alias = Type.Text.getAs<TypedefTypeLoc>())
    return isUsers(Alias.getDecl()->getLocation(), Context.getSourceManager()) ||
           isa<ClassTemplateSpecializationDecl>(Alias.getDecl()->getDeclContext());
  if (const auto Tag = Type.Text.getAs<TagTypeLoc>())
    return isUsers(Tag.getDecl()->getLocation(), Context.getSourceManager());
  return !isa<BuiltinType, PointerType, UsingType, PredefinedSugarType>(Named.getTypePtr());
}

bool isChosen(WrittenType Type, const ASTContext &Context) {
  if (!Type.Text || isThroughAnyClass(Type) || !macroOf(Type.Text, Context).empty())
    return true;
  if (const auto Class = Type.Text.getAs<TemplateSpecializationTypeLoc>())
    return llvm::any_of(llvm::seq(Class.getNumArgs()), [&](unsigned Index) {
      const TemplateArgumentLoc Argument = Class.getArgLoc(Index);
      if (Argument.getArgument().getKind() == TemplateArgument::Type)
        return isChosen({Argument.getTypeSourceInfo()->getTypeLoc().getUnqualifiedLoc()}, Context);
      const Expr *Value =
          Argument.getArgument().getKind() == TemplateArgument::Expression ? Argument.getSourceExpression() : nullptr;
      const auto *Name = Value ? dyn_cast<DeclRefExpr>(Value->IgnoreParenImpCasts()) : nullptr;
      return !Value ||
             (Name ? isUsers(Name->getDecl()->getLocation(), Context.getSourceManager()) : namesAnything(Value));
    });
  if (const auto Pointer = Type.Text.getAs<PointerTypeLoc>())
    return isChosen({Pointer.getPointeeLoc().getUnqualifiedLoc()}, Context);
  // `typedef struct {...} Matrix` is how C names a struct.
  const auto Alias = Type.Text.getAs<TypedefTypeLoc>();
  const TypeSourceInfo *Target = Alias ? Alias.getDecl()->getTypeSourceInfo() : nullptr;
  const auto Tag = (Target ? Target->getTypeLoc() : Type.Text).getAs<TagTypeLoc>();
  if (Tag && (!Alias || Tag.isDefinition()) && !Tag.getDecl()->getDeclContext()->isRecord())
    return false;
  return isChangeable(Type, Context) && !(Tag && !Alias && !Tag.getQualifierLoc());
}

bool hasChosenLayout(QualType Type, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  const RecordDecl *Record = Type->getAsRecordDecl();
  if (!Record || !Record->isCompleteDefinition() || !isUsers(Record->getLocation(), Sources))
    return false;
  const CharSourceRange Whole = Sources.getExpansionRange(Record->getSourceRange());
  const auto IsChosen = [&](const FieldDecl *Field) {
    TypeLoc Part =
        Field->getTypeSourceInfo() ? Field->getTypeSourceInfo()->getTypeLoc().getUnqualifiedLoc() : TypeLoc();
    for (; Part && Part.getAs<ArrayTypeLoc>(); Part = Part.getNextTypeLoc().getUnqualifiedLoc())
      if (namesAnything(Part.castAs<ArrayTypeLoc>().getSizeExpr()))
        return true;
    return Part && !Part.getAs<PointerTypeLoc>() &&
           (isChosen({Part}, Context) || hasChosenLayout(Part.getType(), Context));
  };
  return Lexer::getSourceText(Whole, Sources, Context.getLangOpts()).contains('#') ||
         llvm::any_of(Record->fields(), IsChosen);
}

bool isFromArgument(WrittenType Type, const ASTContext &Context) {
  if (!Type.Text || Type.Text.getAs<SubstTemplateTypeParmTypeLoc>())
    return bool(Type.Text);
  if (const TypeLoc Class = ownerOf(Type.Text).first)
    return Class.getAs<TemplateSpecializationTypeLoc>() ? isChosen({Class}, Context) : isFromArgument({Class}, Context);
  const auto Alias = Type.Text.getAs<TypedefTypeLoc>();
  const TypeSourceInfo *Target = Alias ? Alias.getDecl()->getTypeSourceInfo() : nullptr;
  return Target && isFromArgument({Target->getTypeLoc().getUnqualifiedLoc()}, Context);
}

std::optional<std::string> spellType(QualType Type, WrittenType Written, const Frame &In, WrittenType *Root) {
  if (Root)
    *Root = Written;
  const ASTContext &Context = In.Function->getASTContext();
  const FunctionDecl &Function = *In.Function;
  if (!Written.Text || !Context.hasSameUnqualifiedType(Written.Text.getType(), Type))
    return std::nullopt;
  if (!isChangeable(Written, Context))
    return printType(Written.Text.getType(), Function);
  if (isThroughAnyClass(Written) || (Written.Through && Written.Text.getAs<SubstTemplateTypeParmTypeLoc>())) {
    const std::optional<std::string> Class =
        spellType(Written.Through.getType(), {Written.Through, Written.ThroughIn}, In, Root);
    if (!Class || !Written.Member || Written.Member->getAccess() != AS_public ||
        Written.Member->getType().hasQualifiers() || Written.Member->getType()->isReferenceType())
      return std::nullopt;
    StringRef Name = *Class;
    Name.consume_front("typename ");
    return ("decltype(" + Name + "::" + Written.Member->getName() + ")").str();
  }
  if (const StringRef Macro = macroThatIs(Written.Text.getSourceRange(), Context); !Macro.empty())
    return Macro.str();
  if (!macroOf(Written.Text, Context).empty())
    return std::nullopt;
  if (const auto [Class, Member] = ownerOf(Written.Text); Class && Member->getAccess() == AS_public) {
    const WrittenType Owner = resolved({Class, Written.In}, In);
    const std::optional<std::string> Name =
        Owner.Text && isChosen(Owner, Context) ? spellType(Class.getType(), Owner, In, Root) : std::nullopt;
    if (Name)
      return (StringRef(*Name).starts_with("typename ") ? "" : "typename ") + *Name + "::" + Member->getName().str();
    if (Root)
      *Root = Written;
  }
  const auto IsOutsideTemplates = [](const Decl *Declared) {
    return Declared->getDeclContext()->getRedeclContext()->isFileContext() &&
           !isa<ClassTemplateSpecializationDecl>(Declared);
  };
  if (Written.In == &In) {
    const StringRef Text = Lexer::getSourceText(CharSourceRange::getTokenRange(Written.Text.getSourceRange()),
                                                Context.getSourceManager(), Context.getLangOpts());
    if (!Text.empty() && !Written.Text.getAs<AutoTypeLoc>())
      return Text.str();
  }
  const NamedDecl *Declared = nullptr;
  if (const auto Alias = Written.Text.getAs<TypedefTypeLoc>())
    Declared = Alias.getDecl();
  else if (const auto Tag = Written.Text.getAs<TagTypeLoc>())
    Declared = Tag.getDecl();
  if (Declared && Declared->getIdentifier() && IsOutsideTemplates(Declared))
    return qualifiedNameOf(*Declared);
  return std::nullopt;
}

} // namespace memlift
