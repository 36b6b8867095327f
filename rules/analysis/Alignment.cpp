#include "rules/analysis/Alignment.h"

#include "rules/analysis/Pattern.h"

#include <numeric>

namespace memlift {

bool Divisibility::require(const Polynomial &Value, int64_t Modulus) {
  return !Value.overflowed() &&
         llvm::all_of(Value.terms(), [&](const auto &Term) { return requireTerm(Term.first, Term.second, Modulus); });
}

/// Named constants cost no test at run time, so they are tried first.
bool Divisibility::requireConstant(const Polynomial::Monomial &Term, int64_t Missing) {
  const auto IsKnown = [&](unsigned Number) {
    const std::optional<unsigned> Named = Values->symbol(Number).Named;
    return Named && Constants.lookup(*Named) >= std::max(Elements, Missing);
  };
  if (llvm::any_of(Term, IsKnown))
    return true;
  for (const int64_t Multiple : {std::max(Elements, Missing), Missing}) {
    for (const unsigned Number : Term) {
      const Arithmetic::Symbol &Factor = Values->symbol(Number);
      if (!Factor.Named || *Factor.Today % Multiple || !Values->canName(*Factor.Named))
        continue;
      Constants[*Factor.Named] = std::max(Constants.lookup(*Factor.Named), Multiple);
      Headroom = Multiple == Elements ? Headroom : 1;
      return true;
    }
  }
  return false;
}

bool Divisibility::requireTerm(const Polynomial::Monomial &Term, int64_t Coefficient, int64_t Modulus) {
  const int64_t Missing = Modulus / std::gcd(Coefficient, Modulus);
  if (Missing == 1) {
    Headroom = std::gcd(Headroom, Coefficient / Modulus);
    return true;
  }
  if (requireConstant(Term, Missing))
    return true;

  // An induction variable is a multiple if its start and its step are. That may need no test, so it is tried first.
  for (const unsigned Number : Term) {
    const Arithmetic::Symbol &Factor = Values->symbol(Number);
    Divisibility Trial = *this;
    if (Factor.Start && Trial.require(*Factor.Start, Missing) && Trial.require(*Factor.Step, Missing)) {
      *this = Trial;
      return true;
    }
  }
  for (const unsigned Number : llvm::reverse(Term)) {
    const Arithmetic::Symbol &Factor = Values->symbol(Number);
    if (Factor.Address && Factor.Address->hasAttr<CUDASharedAttr>())
      Tiles.insert(Factor.Address);
    else if (Factor.Argument && (Factor.Argument->getType()->isPointerType() || Missing <= Elements))
      Arguments.insert(Factor.Argument);
    else if (Factor.Register.starts_with("ntid") && Missing <= Elements)
      BlockSides.insert(Factor.Register.back());
    else
      continue;
    return true;
  }
  return false;
}

bool mayBeAligned(Arithmetic &Values, const Polynomial &Address, unsigned Bytes) {
  const auto IsSize = [&](unsigned Number) {
    const Arithmetic::Symbol &Factor = Values.symbol(Number);
    // A member of a parameter, or a pointer from anywhere.
    if (const Node *Read = Factor.Step || Factor.Operator ? nullptr : Factor.Origin; Read && Read->Place)
      if (Read->Place->getType()->isPointerType() || (isa<MemberExpr>(Read->Place->IgnoreParens()) && !Factor.Loop))
        return true;
    return Factor.Address ||
           (!Factor.Loop && !(inputsOf(Values, Number) & ~(MadeOf::Argument | MadeOf::BlockShape | MadeOf::GridShape)));
  };
  const Polynomial Whole = inTrips(Values, Address);
  return !Whole.overflowed() && llvm::all_of(Whole.terms(), [&](const auto &Term) {
    return Term.second % Bytes == 0 || llvm::any_of(Term.first, IsSize);
  });
}

} // namespace memlift
