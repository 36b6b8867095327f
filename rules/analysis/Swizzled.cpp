#include "rules/analysis/Swizzled.h"

#include "rules/analysis/Lookup.h"
#include "rules/cost/Workload.h"
#include "rules/model/Instructions.h"
#include "rules/model/Intrinsics.h"

namespace memlift {
namespace {

/// No operation on integers has it, so nothing works out its result.
constexpr BinaryOperatorKind SwizzleOpcode = BO_PtrMemD;

} // namespace

Swizzle swizzleCalledBy(const Expr &Source) {
  const auto *Call = dyn_cast<CallExpr>(&Source);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if (!Callee || !Callee->getIdentifier() || !llvm::is_contained({"swizzled", "swizzled_address"}, Callee->getName()) ||
      !isInDeviceHeader(*Callee) || !Callee->getTemplateSpecializationArgs())
    return {};
  const auto Argument = [&](unsigned Index) {
    return unsigned(Callee->getTemplateSpecializationArgs()->get(Index).getAsIntegral().getZExtValue());
  };
  return {Argument(0), Argument(1)};
}

Arithmetic::Operation swizzling(const Polynomial &Address, Swizzle By) {
  return {SwizzleOpcode, Address, int64_t(By.StrideBytes) * LineBytes + By.PieceBytes};
}

Swizzle swizzleIn(const Arithmetic &Values, const Polynomial &Address) {
  for (const Polynomial::Monomial &Term : llvm::make_first_range(Address.terms()))
    for (const unsigned Number : Term)
      if (const auto &Made = Values.symbol(Number).Operator; Made && Made->Opcode == SwizzleOpcode)
        return {unsigned(*Made->Right.constant() % LineBytes), unsigned(*Made->Right.constant() / LineBytes)};
  return {};
}

std::optional<Polynomial> addressOf(Arithmetic &Values, const Node &Access) {
  const std::optional<Instruction> Form = describeAccess(Access);
  return Form ? std::optional(Values.evaluate(*Form->Address, *Access.In, Access)) : std::nullopt;
}

bool isSwizzled(Arithmetic &Values, const Object &Memory) {
  return llvm::any_of(accessesOf(Values.model(), Memory), [&](const Node *Access) {
    return swizzleIn(Values, addressOf(Values, *Access).value_or(0)).PieceBytes;
  });
}

Slot slotOf(Arithmetic &Values, const Node &Access) {
  const Expr &Place = *Access.Place->IgnoreParenImpCasts();
  // The header asserts that what memlift::swizzled returns lies within a piece, in every build.
  if (const Swizzle By = swizzleCalledBy(Place); By.PieceBytes && Place.isLValue()) {
    const Expr *Element = cast<CallExpr>(Place).getArg(0);
    return {Element, Values.evaluate(*Element, *Access.In, Access), By};
  }
  return {Access.Place, Values.address(Access), {}};
}

} // namespace memlift
