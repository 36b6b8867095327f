#include "rules/analysis/Elements.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Packing.h"
#include "rules/model/SourceText.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {
namespace {

/// A half, or one of its kin. The toolkit's functions use such an argument as a number.
bool isToolkitNumber(QualType Type) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  return Class && Class->getIdentifier() && Class->getDeclContext()->getRedeclContext()->isTranslationUnit() &&
         llvm::is_contained({"__half", "__half2", "__nv_bfloat16", "__nv_bfloat162", "__nv_fp8_e4m3", "__nv_fp8_e5m2"},
                            Class->getName());
}

/// Without parentheses, and casts that only add qualifiers.
const Expr *asWritten(const Expr *Place) {
  const auto *Cast = dyn_cast<ImplicitCastExpr>(Place->IgnoreParens());
  return Cast && Cast->getCastKind() == CK_NoOp ? asWritten(Cast->getSubExpr()) : Place->IgnoreParens();
}

/// Whether the expression is all of a statement, so that nothing takes its result.
bool isWholeStatement(const Stmt *Source, const Node &Step) {
  const Node *Statement = Step.statementIn(*Step.In);
  const auto *Whole = Statement ? dyn_cast<Expr>(Statement->Source) : nullptr;
  return Whole && Whole->IgnoreImplicit()->IgnoreParens() == Source;
}

class Finder {
public:
  Finder(Arithmetic &Values, const Node &Statement) : Values(Values), Model(Values.model()), Host(*Statement.In) {
    for (const Node *Access : effectsIn(Model, Statement.span())) {
      if (!Access->isAccess() || !Access->Place || synchronises(*Access) || !isGlobal(Model, *Access))
        continue;
      if (Access->In != &Host)
        addArgument(*Access);
      else if (Access->What == Node::Read ? Model.readOf(*Access->Place, Host) == Access
                                          : isa<Expr>(Access->Source) && isWholeStatement(Access->Source, *Access))
        add(*Access->Place, *Access, Access->Address, *Access);
      else
        Spoilt.insert(asWritten(Access->Place));
    }
  }

  SmallVector<ElementUse> take() {
    const SourceText Source(Model.context());
    SmallVector<ElementUse> All;
    for (ElementUse &Each : llvm::make_second_range(Found))
      if (!Spoilt.contains(Each.Place) && Each.Place->isLValue() && Each.Place->getObjectKind() == OK_Ordinary &&
          !isa<CastExpr, AbstractConditionalOperator, BinaryOperator>(Each.Place) && !isPacked(*Each.Place) &&
          isPlainData(Each.Place->getType(), Model.context()) && Source.range(*Each.Place) &&
          isPure(Model, Each.Address) && effectsIn(Model, Each.Address).empty())
        All.push_back(std::move(Each));
    return All;
  }

private:
  void add(const Expr &Place, const Node &At, Span Address, const Node &Access) {
    ElementUse &Own = Found.try_emplace(asWritten(&Place), asWritten(&Place), &At, Address).first->second;
    Own.Accesses.push_back(&Access);
    (Access.What == Node::Read ? Own.Reads : Own.Writes) = true;
  }

  /// For `float(x[i])`, `x[i] + y[i]` and `x[i] = 1.0f` on halves, whose accesses are in the toolkit.
  void addArgument(const Node &Access) {
    const Node *Call = &Access;
    while (Call->In != &Host)
      Call = Call->Parent;
    if (!Model.context().getSourceManager().isInSystemHeader(Call->Callee->Function->getLocation()))
      return;
    const bool YieldsPlace = cast<Expr>(Call->Source)->isGLValue() && !isWholeStatement(Call->Source, *Call);
    for (const Node *Given : Call->Children) {
      if (!Given->Value || Given->ValueIn != &Host || !Given->Value->isLValue() ||
          !isToolkitNumber(Given->Value->getType()) ||
          Values.evaluate(*Given->Value, Host, *Given) != Values.address(Access))
        continue;
      add(*Given->Value, *Call, Given->Operand, Access);
      if (YieldsPlace || !runsOnceIn(Model, Access, *Call) ||
          Access.Size != Model.context().getTypeSizeInChars(Given->Value->getType()).getQuantity())
        Spoilt.insert(asWritten(Given->Value));
      return;
    }
    // It does more with its arguments, such as read one half of a pair.
    for (const Node *Given : Call->Children)
      if (Given->Value && Given->Value->isLValue())
        Spoilt.insert(asWritten(Given->Value));
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const Frame &Host;
  llvm::MapVector<const Expr *, ElementUse> Found;
  llvm::SmallPtrSet<const Expr *, 2> Spoilt;
};

} // namespace

SmallVector<ElementUse> elementsIn(Arithmetic &Values, const Node &Statement) {
  return Finder(Values, Statement).take();
}

bool runsOneOf(const KernelModel &Model, const Node &Tree, ArrayRef<const Node *> Some) {
  llvm::SmallPtrSet<const Node *, 4> Tried;
  return llvm::any_of(Some, [&](const Node *Each) {
    if (!Tree.contains(*Each))
      return false;
    const Node *Outermost = Each;
    for (const Node *Guard = Each; (Guard = guardOf(Model, *Guard)) && Tree.contains(*Guard);)
      Outermost = Guard;
    return Tried.insert(Outermost).second && runsOnceIn(Model, *Outermost, Tree) &&
           (Outermost == Each || (Outermost->What == Node::Branch && runsOneOf(Model, *Outermost->Children[1], Some) &&
                                  runsOneOf(Model, *Outermost->Children[2], Some)));
  });
}

bool isPlainData(QualType Type, const ASTContext &Context) {
  if (Type.isVolatileQualified() || Type->isIncompleteType())
    return false;
  if (Type->isArithmeticType() || Type->isPointerType() || isToolkitNumber(Type))
    return true;
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (!Class || Class->isUnion() || Class->getNumBases() || !Class->isAggregate() || !Class->isTrivial() ||
      !Class->hasSimpleCopyAssignment())
    return false;
  uint64_t Bits = 0;
  for (const FieldDecl *Field : Class->fields()) {
    if (Field->isBitField() || !isPlainData(Context.getBaseElementType(Field->getType()), Context))
      return false;
    Bits += Context.getTypeSize(Field->getType());
  }
  return Bits == Context.getTypeSize(Type);
}

} // namespace memlift
