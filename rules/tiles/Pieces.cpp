#include "rules/tiles/Pieces.h"

#include "rules/analysis/Paths.h"
#include "rules/analysis/Swizzled.h"
#include "rules/model/Names.h"
#include "rules/tiles/Halos.h"

namespace memlift {

Polynomial sourceAddress(Arithmetic &Values, const CopySite &Site) {
  const Node &Load = *Site.Loads[0];
  return Load.Place ? Values.address(Load) : Values.evaluate(*Site.Source.Pointer, *Site.Statement->In, Load);
}

void PieceProof::walkRows(const Node &Loop, const Polynomial &Columns) {
  const Polynomial Row = Values.quotient(Polynomial::symbol(Head), Columns, /*RoundsDown=*/false);
  Rows = {Head, Row, Row * Columns};
  Head = Values.counter(Loop).symbols().front();
}

bool PieceProof::isOwnElement(const Node &Store) {
  const std::optional<TileElement> Element = matchTileElement(Store);
  const auto Is = [&](const Expr &Subscript, const Polynomial &Wanted) {
    const Polynomial &Value = Values.evaluate(Subscript, *Store.In, Store);
    return Value == Wanted && !Value.overflowed() && Value.knownBits() >= 32;
  };
  return Element && Is(*Element->Y, Rows->Row) && Is(*Element->X, Polynomial::symbol(Rows->Variable) - Rows->First);
}

/// Spells the variables of a block copy's own loops by their start and step, either of which may hold the head.
Polynomial PieceProof::unrolled(const Polynomial &Value) {
  if (Rows)
    return substituted(Value, [&](unsigned Number) {
      return Number == Rows->Variable ? Rows->First + Copy.Lead + Polynomial::symbol(Head) : Polynomial::symbol(Number);
    });
  return inTrips(Values, Value, [&](const Arithmetic::Symbol &Each) {
    return Copy.Form == WideCopy::Block && Copy.contains(*Each.Loop);
  });
}

bool PieceProof::judge(unsigned Number, const Arithmetic::Symbol &Each) {
  const bool Varies = Each.Loop && Copy.contains(*Each.Loop);
  if (Number == Head)
    return false;
  if (Each.Today || (Rows && Rows->Row == Polynomial::symbol(Number)))
    return true;
  if (Copy.Form != WideCopy::Block ? !Varies
                                   : Uniform.contains(Number) || Each.Address || !Each.Register.empty() ||
                                         (Varies && Values.counter(*Each.Loop) == Polynomial::symbol(Number)))
    return true;
  if (!Each.Floor || !isSameAcrossPiece(Each.Floor->second))
    return false;
  const Polynomial Dividend = unrolled(Each.Floor->first);
  if (Dividend.coefficientOf(Head) == Polynomial(0))
    return isSameAcrossPiece(Dividend);
  return stepsWithHead(Dividend, 1) && Copy.Needs.require(Each.Floor->second, Elements);
}

/// Whether Value is Size times the head, plus a whole number of pieces.
bool PieceProof::stepsWithHead(const Polynomial &Value, int64_t Size) {
  const Polynomial Rest = unrolled(Value) - Polynomial::symbol(Head) * Size;
  return isSameAcrossPiece(Rest) && Copy.Needs.require(Rest, Elements * Size);
}

bool PieceProof::isFixed(const Expr &Value) const {
  return llvm::none_of(mentionsIn(&Value), [&](const Mention &Use) {
    const auto Declares = [&](const Node *Statement) { return isDeclaredIn(*Use.Decl, *Statement->Source); };
    return llvm::any_of(Copy.Statements, Declares) || llvm::is_contained(Copy.Repeated, Use.Decl) ||
           (Copy.Form == WideCopy::Block && Use.Decl->getNameAsString() == "threadIdx");
  });
}

bool PieceProof::decidesByPiece(const Expr &Condition, const Node &At) {
  const Expr *Bare = Condition.IgnoreParenImpCasts();
  if (isFixed(*Bare))
    return true;
  if (const auto *Not = dyn_cast<UnaryOperator>(Bare); Not && Not->getOpcode() == UO_LNot)
    return decidesByPiece(*Not->getSubExpr(), At);
  if (const auto *Name = dyn_cast<DeclRefExpr>(Bare); Name && Name->getType()->isBooleanType()) {
    const Node *Read = Model.readOf(*Name, *At.In);
    const ArrayRef<const Node *> Writes = Read ? Model.writesOf(*Read->Targets[0]) : ArrayRef<const Node *>();
    return Writes.size() == 1 && Writes[0]->Value && decidesByPiece(*Writes[0]->Value, *Writes[0]);
  }
  const auto *Operator = dyn_cast<BinaryOperator>(Bare);
  if (Operator && Operator->isLogicalOp())
    return decidesByPiece(*Operator->getLHS(), At) && decidesByPiece(*Operator->getRHS(), At);
  if (!Operator || !Operator->isComparisonOp() || !Operator->getLHS()->getType()->isIntegerType())
    return false;

  Polynomial Left = unrolled(Values.evaluate(*Operator->getLHS(), *At.In, At)),
             Right = unrolled(Values.evaluate(*Operator->getRHS(), *At.In, At));
  BinaryOperatorKind Opcode = Operator->getOpcode();
  if (Left.coefficientOf(Head) == Polynomial(0)) {
    std::swap(Left, Right);
    Opcode = BinaryOperator::reverseComparisonOp(Opcode);
  }
  if (Left.coefficientOf(Head) == Polynomial(0))
    return isSameAcrossPiece(Left) && isSameAcrossPiece(Right);
  // Each side is looked at alone, since an unsigned one may wrap.
  return !Operator->isEqualityOp() && stepsWithHead(Left, 1) && isSameAcrossPiece(Right) &&
         Copy.Needs.require(Right + (Opcode == BO_LE || Opcode == BO_GT), Elements);
}

bool PieceProof::fill(const Node &Store) {
  const auto *Whole = dyn_cast_or_null<Expr>(Store.Parent->Statement);
  Copy.Fills.push_back(&Store);
  return Whole && Whole->IgnoreImplicit() == Store.Source && Store.In == &Copy.frame() && Store.Value &&
         isFixed(*Store.Value) && !matchCopy(Model, Store) && llvm::any_of(Copy.Sites, [&](const CopySite &Site) {
           return Site.Store->Targets == Store.Targets &&
                  Model.context().hasSameUnqualifiedType(Site.Type, Store.Place->getType());
         });
}

bool PieceProof::step(const Node &Step, Span Part) {
  const bool Own = Step.In == &Copy.frame();
  if (synchronises(Step) || Step.What == Node::Output || Step.What == Node::Switch ||
      (Own && (Step.What == Node::Jump || (Step.What == Node::Loop && Copy.Form != WideCopy::Block))))
    return false;
  if (Own && (Step.What == Node::Branch || Step.What == Node::Loop)) {
    const auto *Condition = conditionOf(Step);
    return Condition && decidesByPiece(*Condition, Step.condition());
  }
  if (!Step.isAccess())
    return true;
  if (!Step.isMemoryAccess())
    return Step.What == Node::Read ||
           llvm::all_of(Step.Targets, [&](const Object *Local) { return birthOf(Model, *Local).Index >= Part.Begin; });
  const int64_t Size = WideBytes / Elements;
  for (const CopySite &Site : Copy.Sites)
    if (Site.Loads[0] == &Step)
      return stepsWithHead(sourceAddress(Values, Site), Size);
  // A swizzle keeps the elements of one of its pieces together.
  const auto Destination = [&] {
    const Slot Own = slotOf(Values, Step);
    return Own.By.PieceBytes == WideBytes ? Own.Address : Values.address(Step);
  };
  return (Copy.covers(Step) || (Step.What == Node::Write && fill(Step))) &&
         (Rows ? isOwnElement(Step) : stepsWithHead(Destination(), Size));
}

bool PieceProof::holdsFor(Span Part) {
  // A value that was loaded before these nodes is one element, whatever they store it to.
  const auto Fits = [&](const CopySite &Site) {
    return Site.Loads[0]->Index >= Part.Begin && Site.Statement->In == &Copy.frame() &&
           (!Site.Fill || isFixed(*Site.Fill));
  };
  return llvm::all_of(Copy.Sites, Fits) &&
         llvm::all_of(Model.nodes(Part), [&](const Node &Step) { return step(Step, Part); });
}

} // namespace memlift
