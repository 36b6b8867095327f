#include "rules/analysis/Members.h"

#include "rules/model/TemplateArguments.h"
#include "rules/model/WrittenType.h"

namespace memlift {
namespace {

/// A number that a macro gives is a named constant. Nothing looks for the other definitions of any other macro here.
bool hasMacro(const Stmt *Code) {
  const auto *Value = dyn_cast_or_null<Expr>(Code);
  return Value && !isa<IntegerLiteral>(Value->IgnoreParenImpCasts()) &&
         (Value->getExprLoc().isMacroID() || llvm::any_of(Value->children(), hasMacro));
}

bool isAlikeInEveryBuild(const CXXConstructorDecl &Constructor, const FieldDecl &Field) {
  const ASTContext &Context = Field.getASTContext();
  const SourceText Source(Context);
  const CXXRecordDecl &Class = *Constructor.getParent();
  const auto IsOther = [&](const CXXConstructorDecl *Each) {
    return !Each->isCopyOrMoveConstructor() && !declaresSameEntity(Each, &Constructor);
  };
  if (!Class.getIdentifier() || !Source.isUserCode(Class.getLocation()) || !Field.getLocation().isFileID() ||
      Constructor.isOutOfLine() || Constructor.getPrimaryTemplate() || llvm::any_of(Class.ctors(), IsOther) ||
      isChangeable({Field.getTypeSourceInfo()->getTypeLoc().getUnqualifiedLoc()}, Context) ||
      mayBeRedefined(Source, Class))
    return false;
  const TextRange Declaration = Source.extent(Field.getSourceRange());
  for (const Conditional &Group : Source.conditionalsIn(Source.extent(Class.getSourceRange())))
    for (const TextRange Arm : Group)
      if (llvm::any_of(Source.wordsOf(Arm),
                       [&](const Word &Each) { return Each.Text == Field.getName() || Each.Text == Class.getName(); }))
        return false;
  return !Source.findDirective(Declaration) && !Source.findDirective(Source.extent(Constructor.getSourceRange()));
}

/// The call of the constructor that has made the variable, or that is making the temporary.
const Node *constructionOf(const KernelModel &Model, const Object &Local) {
  const ArrayRef<const Node *> Writes = Model.writesOf(Local);
  if (Local.Escaped || Writes.empty() || !Writes.front()->Whole)
    return nullptr;
  const Node &Birth = *Writes.front();
  const auto *Variable = dyn_cast_or_null<VarDecl>(Local.Decl);
  if (Local.Decl && (!Variable || isa<ParmVarDecl>(Variable) || !Birth.Value || Birth.Value != Variable->getInit() ||
                     isChosen(writtenTypeOf(*Variable, *Birth.In, Model.frames().front()), Model.context())))
    return nullptr;
  const Stmt *Made = Variable ? Birth.Value->IgnoreImplicit() : Birth.Source;
  if (!isa_and_nonnull<CXXConstructExpr>(Made))
    return nullptr;
  for (const Node &Step : Model.nodes(Variable ? Birth.Operand : Span{Birth.Index, Birth.Parent->End}))
    if (Step.Callee && Step.Source == Made)
      return &Step;
  return nullptr;
}

struct SteadyMembers {
  llvm::DenseMap<std::pair<const Decl *, const Decl *>, bool> Known;
};

} // namespace

std::pair<const Node *, const Expr *> initialiserSeenBy(const KernelModel &Model, const Node &Read) {
  const auto *Member = Read.Place ? dyn_cast<MemberExpr>(Read.Place->IgnoreParens()) : nullptr;
  const auto *Field = Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr;
  if (!Field || !Field->getType().isConstQualified() || !Field->getType()->isIntegerType() || Field->isBitField() ||
      Field->getParent()->isUnion() || Read.Targets.size() != 1)
    return {};
  // No object has another of its own class in it, so the member is the local's own.
  const Node *Call = constructionOf(Model, *Read.Targets.front());
  if (!Call || (!Read.Targets.front()->Decl && !Call->contains(Read)))
    return {};
  const auto &Constructor = *cast<CXXConstructorDecl>(Call->Callee->Function);
  const auto Own =
      llvm::find_if(Constructor.inits(), [&](const CXXCtorInitializer *Each) { return Each->getMember() == Field; });
  if (Own == Constructor.init_end() || cast<Expr>(Call->Source)->getType()->isArrayType())
    return {};
  const Expr *Value = (*Own)->getInit();
  const auto *Write = llvm::find_if(Call->Children, [&](const Node *Step) {
    return Step->What == Node::Write && Step->Source == Value && Step->Index < Read.Index;
  });
  if (const auto *Default = dyn_cast<CXXDefaultInitExpr>(Value))
    Value = Default->getExpr();
  const auto [Steady, IsNew] = Model.remembered<SteadyMembers>().Known.try_emplace({&Constructor, Field});
  if (IsNew)
    Steady->second = !hasMacro(Value) && isAlikeInEveryBuild(Constructor, *Field);
  if (Write == Call->Children.end() || !Steady->second)
    return {};
  return {*Write, Value};
}

} // namespace memlift
