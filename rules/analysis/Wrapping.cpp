#include "rules/analysis/Wrapping.h"

#include "rules/analysis/Pattern.h"

namespace memlift {
namespace {

/// Whether its value follows from those of its operands with no wrapping, given that it has 64 bits.
bool addsUp(const Expr &Value) {
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Value))
    return !Unary->isIncrementDecrementOp();
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Value))
    return !Binary->isAssignmentOp();
  return isa<CastExpr, ArraySubscriptExpr, MemberExpr, FullExpr>(Value);
}

struct Collector {
  void add(const Expr &Source, const Frame &In, const Node &At) {
    const KernelModel &Model = Values.model();
    const Polynomial &Value = Values.evaluate(Source, In, At);
    if (Value.knownBits() >= 64)
      return;
    if (const QualType Type = Source.getType();
        Source.isPRValue() && Type->isIntegerType() && Model.context().getIntWidth(Type) <= Value.knownBits()) {
      const bool IsSigned = Type->isSignedIntegerType();
      Found.push_back(
          {Type.getCanonicalType().getTypePtr(), nullptr, Value - (IsSigned ? offsetIn(Value) : 0), IsSigned});
      return;
    }
    const bool GoesOn = --StepsLeft > 0;
    const Expr &Bare = *Source.IgnoreParens();
    const auto *Cast = dyn_cast<CastExpr>(&Bare);
    if (const Node *Read = Cast && Cast->getCastKind() == CK_LValueToRValue ? Model.readOf(*Cast->getSubExpr(), In)
                                                                            : Model.hiddenReadOf(Bare, In)) {
      const Version Which = versionAt(Model, *Read, *Read->Targets.front());
      if (GoesOn && Which.How == Version::Written && Which.At->Value)
        add(*Which.At->Value, *Which.At->ValueIn, *Which.At);
      else
        Found.push_back({Read->Targets.front(), Which.At, Value});
    } else if (GoesOn && addsUp(Bare)) {
      for (const Stmt *Operand : Bare.children())
        add(*cast<Expr>(Operand), In, At);
    } else {
      Found.push_back({&Bare, &In, Value});
    }
  }

  Arithmetic &Values;
  SmallVector<WrappedPart, 2> Found = {};
  int StepsLeft = 100;
};

} // namespace

SmallVector<WrappedPart, 2> wrappedPartsOf(Arithmetic &Values, const Expr &Address, const Frame &In, const Node &At) {
  Collector Parts = {Values};
  Parts.add(Address, In, At);
  return std::move(Parts.Found);
}

} // namespace memlift
