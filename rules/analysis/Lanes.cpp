#include "rules/analysis/Lanes.h"

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Lookup.h"
#include "rules/model/WrittenType.h"

namespace memlift {
namespace {

const ValueDecl *declarationNamedBy(const Expr &Value) {
  const auto *Name = dyn_cast<DeclRefExpr>(Value.IgnoreParenImpCasts());
  return Name ? Name->getDecl() : nullptr;
}

/// Whether it is `(Lane *)&vector`, with one cast in any spelling.
bool pointsToLanes(const Expr &Pointer, const Object &Vector) {
  if (const auto *Braces = dyn_cast<InitListExpr>(&Pointer))
    return Braces->getNumInits() == 1 && pointsToLanes(*Braces->getInit(0), Vector);
  const auto *Cast = dyn_cast<ExplicitCastExpr>(Pointer.IgnoreParens());
  if (!Cast || Cast->getCastKind() != CK_BitCast)
    return false;
  const auto *Address = dyn_cast<UnaryOperator>(Cast->getSubExpr()->IgnoreParenImpCasts());
  return Address && Address->getOpcode() == UO_AddrOf && declarationNamedBy(*Address->getSubExpr()) == Vector.Decl;
}

/// The array or pointer that the write's place is an element of.
const Expr *baseOf(const Node &Write) {
  const auto *Element = dyn_cast_or_null<ArraySubscriptExpr>(Write.Place ? Write.Place->IgnoreParens() : nullptr);
  return Element ? Element->getBase() : nullptr;
}

const Object *aliasOf(const KernelModel &Model, const Object &Vector, const Expr &Base) {
  const auto *Variable = dyn_cast_or_null<VarDecl>(declarationNamedBy(Base));
  const Frame &In = *Vector.Owner;
  const Node *Read = Variable ? Model.readOf(*Base.IgnoreParenImpCasts(), In) : nullptr;
  if (!Read || isa<ParmVarDecl>(Variable) || !Variable->getType()->isPointerType() || !Variable->hasInit() ||
      Variable->getInitStyle() == VarDecl::CallInit || !pointsToLanes(*Variable->getInit(), Vector) ||
      hiddenNamesIn(In).contains(Variable->getName()))
    return nullptr;
  const Object &Alias = *Read->Targets.front();
  const size_t Stores = llvm::count_if(Model.writesOf(Vector), [&](const Node *Write) {
    return baseOf(*Write) && declarationNamedBy(*baseOf(*Write)) == Variable;
  });
  const Node &Birth = birthOf(Model, Alias);
  return Birth.Parent->Statement && cast<DeclStmt>(Birth.Source)->isSingleDecl() &&
                 mentionsOf(Model, *Variable, In).size() == Stores
             ? &Alias
             : nullptr;
}

} // namespace

bool isAssignmentStatement(const Node &Write, const Object &Local) {
  const auto *Whole = dyn_cast_or_null<Expr>(Write.Parent->Statement);
  return Whole && Whole->IgnoreImplicit() == Write.Source && Write.In == Local.Owner && Write.Place && Write.Value &&
         Write.Targets.size() == 1 && !Write.Volatile;
}

std::optional<LaneStore> matchLaneStore(const KernelModel &Model, const Object &Vector, const Node &Write) {
  if (!isAssignmentStatement(Write, Vector))
    return std::nullopt;
  const ASTContext &Context = Model.context();
  if (const auto *Member = dyn_cast<MemberExpr>(Write.Place->IgnoreParens())) {
    // Only the toolkit's own vectors have their members in the same places in every build.
    const auto *Field = dyn_cast<FieldDecl>(Member->getMemberDecl());
    if (!Field || Field->isBitField() || declarationNamedBy(*Member->getBase()) != Vector.Decl ||
        isChangeable(writtenTypeOf(*cast<VarDecl>(Vector.Decl), *Write.In, *Write.In), Context) ||
        !Field->getType()->isArithmeticType())
      return std::nullopt;
    return LaneStore{.Write = &Write,
                     .Member = unsigned(Context.getFieldOffset(Field) / Context.getTypeSize(Field->getType()))};
  }
  const Expr *Base = baseOf(Write);
  const Object *Alias = Base ? aliasOf(Model, Vector, *Base) : nullptr;
  if (!Base || !(Alias || pointsToLanes(*Base, Vector)))
    return std::nullopt;
  return LaneStore{
      .Write = &Write, .Index = cast<ArraySubscriptExpr>(Write.Place->IgnoreParens())->getIdx(), .Alias = Alias};
}

} // namespace memlift
