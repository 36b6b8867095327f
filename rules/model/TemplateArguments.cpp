#include "rules/model/TemplateArguments.h"

#include "rules/model/Names.h"
#include "rules/model/WrittenType.h"

namespace memlift {
namespace {

const Expr &withoutWrappers(const Expr &Value) {
  return isa<ParenExpr, ImplicitCastExpr, ConstantExpr>(Value) ? withoutWrappers(*cast<Expr>(*Value.child_begin()))
                                                               : Value;
}

/// Whether an `#if` has a part in the name that the frame is called by, with its class and template arguments.
bool isNamedByDirective(const Frame &Called) {
  const auto *Call = dyn_cast_or_null<CallExpr>(Called.Call);
  const SourceText Source(Called.Function->getASTContext());
  return Call && Source.findDirective(Source.extent(Call->getCallee()->getSourceRange()));
}

/// The argument that the frame's call writes for a parameter of the frame's own function.
const TemplateArgumentLoc *ownArgument(const Frame &In, const Decl &Template, unsigned Index) {
  return frameOfTemplate(Template, &In) == &In && !isNamedByDirective(In) &&
                 !In.Function->getPrimaryTemplate()->getTemplateParameters()->hasParameterPack()
             ? writtenArgument(In, Index)
             : nullptr;
}

/// The class before the `::` in the call of a static method.
TypeLoc qualifierOf(const Frame &Called) {
  const auto *Call = dyn_cast_or_null<CallExpr>(Called.Call);
  const auto *Name = Call ? dyn_cast<DeclRefExpr>(&withoutWrappers(*Call->getCallee())) : nullptr;
  return Name && Name->hasQualifier() && !isNamedByDirective(Called) ? Name->getQualifierLoc().getAsTypeLoc()
                                                                     : TypeLoc();
}

/// Whether the text is the class's own name, or its template's, and no macro, alias or parameter.
bool spellsClass(TypeLoc Text, const CXXRecordDecl &Class) {
  if (!Text || !Text.getBeginLoc().isFileID() || !declaresSameEntity(Text.getType()->getAsCXXRecordDecl(), &Class) ||
      !Class.getDeclContext()->isFileContext())
    return false;
  if (const auto Instance = Text.getAs<TemplateSpecializationTypeLoc>())
    return Instance.getTemplateNameLoc().isFileID() && !Instance.getTypePtr()->isTypeAlias() &&
           !Instance.getTypePtr()->getTemplateName().getAsSubstTemplateTemplateParm();
  return Text.getAs<TagTypeLoc>() && Text.getEndLoc().isFileID();
}

bool isLiteral(const Expr &Value, const Frame &In) {
  if (!Value.getExprLoc().isFileID())
    return false;
  if (isa<SubstNonTypeTemplateParmExpr>(Value)) {
    const std::optional<GivenArgument> Given = argumentBehind(Value, In);
    return Given && isLiteral(*Given->Value, *Given->In);
  }
  return isa<IntegerLiteral, CXXBoolLiteralExpr, ParenExpr, ImplicitCastExpr, ConstantExpr, UnaryOperator,
             BinaryOperator, ConditionalOperator>(Value) &&
         llvm::all_of(Value.children(), [&](const Stmt *Part) { return isLiteral(*cast<Expr>(Part), In); });
}

/// Whether an arm that the frame's literals discard passes the test.
bool discards(const Stmt *Code, const Frame &In, llvm::function_ref<bool(SourceRange)> Test) {
  if (!Code || isa<LambdaExpr>(Code))
    return false;
  if (const auto *If = dyn_cast<IfStmt>(Code); If && If->isConstexpr() && If->getIfLoc().isFileID()) {
    const bool Holds = If->getCond()->EvaluateKnownConstInt(In.Function->getASTContext()).getBoolValue();
    if (const Stmt *Other = Holds ? If->getElse() : If->getThen();
        Other && Other->getBeginLoc().isValid() && Test(Other->getSourceRange()) && isLiteral(*If->getCond(), In))
      return true;
  }
  return llvm::any_of(Code->children(), [&](const Stmt *Part) { return discards(Part, In, Test); });
}

} // namespace

std::optional<GivenArgument> argumentBehind(const Expr &Use, const Frame &In) {
  const auto *Name = dyn_cast<SubstNonTypeTemplateParmExpr>(&withoutWrappers(Use));
  if (!Name || !In.Caller)
    return std::nullopt;
  GivenArgument Given = {nullptr, In.Caller, {{&In, Name->getParameter(), Name->getNameLoc()}}};
  const auto Take = [&](const TemplateArgumentLoc *Argument) -> std::optional<GivenArgument> {
    if (!Argument || Argument->getArgument().getKind() != TemplateArgument::Expression)
      return std::nullopt;
    Given.Value = Argument->getSourceExpression();
    return Given;
  };
  const auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(Name->getAssociatedDecl());
  if (!Class)
    return Take(ownArgument(In, *Name->getAssociatedDecl(), Name->getIndex()));
  if (!declaresSameEntity(dyn_cast<Decl>(In.Function->getParent()), Class) ||
      !isa<ClassTemplateDecl *>(Class->getSpecializedTemplateOrPartial()) ||
      Class->getSpecializedTemplate()->getTemplateParameters()->hasParameterPack())
    return std::nullopt;
  TypeLoc Text = qualifierOf(In);
  while (const auto Handed = Text ? Text.getAs<SubstTemplateTypeParmTypeLoc>() : SubstTemplateTypeParmTypeLoc()) {
    const SubstTemplateTypeParmType &Type = *Handed.getTypePtr();
    const TemplateArgumentLoc *Argument = ownArgument(*Given.In, *Type.getAssociatedDecl(), Type.getIndex());
    if (!Argument || Argument->getArgument().getKind() != TemplateArgument::Type)
      return std::nullopt;
    Given.Through.push_back({Given.In, Type.getReplacedParameter(), Handed.getBeginLoc()});
    Given.In = Given.In->Caller;
    Text = Argument->getTypeSourceInfo()->getTypeLoc();
  }
  const auto Instance =
      spellsClass(Text, *Class) ? Text.getAs<TemplateSpecializationTypeLoc>() : TemplateSpecializationTypeLoc();
  if (!Instance || Name->getIndex() >= Instance.getNumArgs())
    return std::nullopt;
  const TemplateArgumentLoc Argument = Instance.getArgLoc(Name->getIndex());
  return Take(&Argument);
}

bool isAlwaysDiscarded(const SourceText &Source, TextRange Arm, const Frame &In) {
  return In.Caller &&
         discards(In.Function->getBody(), In, [&](SourceRange Each) { return Source.extent(Each) == Arm; });
}

bool mayBeNamedUnseen(const NamedDecl &Variable, const Frame &In) {
  if (!hiddenNamesIn(In).contains(Variable.getName()))
    return false;
  const ASTContext &Context = Variable.getASTContext();
  const SourceText Source(Context);
  const Stmt *Body = In.Function->getBody();
  bool Found = false;
  forEachIdentifier(Context, Body->getSourceRange(), [&](StringRef Name, SourceLocation Where) {
    const auto IsThere = [&](const Mention &Use) {
      return Context.getSourceManager().getSpellingLoc(Use.Where) == Where;
    };
    const auto Holds = [&](SourceRange Arm) { return Source.extent(Arm).contains(Source.extent(Where)); };
    Found |= Name == Variable.getName() && Where != Variable.getLocation() && llvm::none_of(mentionsIn(In), IsThere) &&
             !(In.Caller && discards(Body, In, Holds));
  });
  return Found;
}

bool isOfFixedClass(const Frame &Called) {
  const auto *Method = dyn_cast<CXXMethodDecl>(Called.Function);
  if (!Method || !Called.Caller || !Method->getParent()->lookup(Method->getDeclName()).isSingleResult())
    return false;
  const Frame *Kernel = &Called;
  while (Kernel->Caller)
    Kernel = Kernel->Caller;
  WrittenType Class = resolved({qualifierOf(Called), Called.Caller}, *Kernel);
  if (const auto *Call = dyn_cast<CXXMemberCallExpr>(Called.Call)) {
    const Expr &Receiver = *Call->getImplicitObjectArgument();
    Class = Receiver.getType()->isPointerType() ? writtenPointeeOf(Receiver, *Called.Caller, *Kernel)
                                                : writtenTypeOf(Receiver, *Called.Caller, *Kernel);
  }
  return !Class.Through && spellsClass(Class.Text, *Method->getParent()) && !isChosen(Class, Method->getASTContext());
}

bool mayBeRedefined(const SourceText &Source, const NamedDecl &Declared) {
  const TextRange Own = Source.extent(Declared.getLocation());
  const auto Names = [&](const Word &Each) { return Each.Text == Declared.getName(); };
  const auto Defines = [](const Word &Each) {
    return llvm::is_contained({"struct", "class", "union", "using", "typedef", "template"}, Each.Text);
  };
  for (const FileID File : {Own.File, Declared.getASTContext().getSourceManager().getMainFileID()})
    for (const Conditional &Group : Source.conditionalsIn({File, 0, unsigned(Source.buffer(File).size())}))
      for (const TextRange Arm : Group)
        if (const std::vector<Word> Words = Arm.contains(Own) ? std::vector<Word>() : Source.wordsOf(Arm);
            llvm::any_of(Words, Names) && llvm::any_of(Words, Defines))
          return true;
  return false;
}

} // namespace memlift
