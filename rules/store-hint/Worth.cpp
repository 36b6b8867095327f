// Whether the cache holds anything, beside a store, that is worth keeping.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Pattern.h"
#include "rules/store-hint/Store.h"

namespace memlift::hints {
namespace {

/// Whether the read is of a table: threads read different elements, and other blocks read the same ones.
bool readsTable(Arithmetic &Values, const Node &Read, unsigned OfStore) {
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(Read.Place->IgnoreParenImpCasts()))
    if (Values.model().context().getTypeSize(Element->getIdx()->IgnoreParenImpCasts()->getType()) <= 16)
      return true;
  const Polynomial Address = Values.address(Read);
  for (const unsigned Number : Address.symbols()) {
    const std::optional<Arithmetic::Operation> Quotient = Values.symbol(Number).Operator;
    if (!Quotient || Quotient->Opcode != BO_Div)
      continue;
    const Polynomial Remainder = Quotient->Left - Polynomial::symbol(Number) * Quotient->Right;
    if (!coordinatesOf(Values, Address - Remainder * Read.Size))
      return coordinatesOf(Values, Remainder);
  }
  const unsigned Own = coordinatesOf(Values, Address);
  return !(Own & MadeOf::Data) && (Own & MadeOf::ThreadIndex) && (OfStore & MadeOf::BlockIndex & ~Own);
}

} // namespace

std::optional<Reason> worth(Kernel &In, const Store &Site) {
  const KernelModel &Model = In.Model;
  const Node &Write = *Site.Write;
  if (const Node *Read = findNode(Model, Model.root().span(), [&](const Node &Step) {
        return Step.What == Node::Read && sharesObject(Write, Step);
      }))
    return Reason{"the kernel reads this output too, so it does not just stream out", Read->location(),
                  "it is read here"};
  const unsigned Coordinates = coordinatesOf(In.Values, In.Values.address(Write));
  if (!(Coordinates & MadeOf::ThreadIndex))
    return Reason{"neighbouring threads are not seen to store a stream of elements"};
  // Data that is read in a deeper loop than the store's far outweighs it in the cache.
  for (const Node *Read : loadsFeeding(Model, Write))
    if (hasAddress(*Read) && Read->onlyTouches(Space::Global) && Read->enclosingLoop() == Write.enclosingLoop() &&
        readsTable(In.Values, *Read, Coordinates))
      return std::nullopt;
  return Reason{"nothing that is read beside it is seen to be read again, so a hint keeps nothing in the cache"};
}

} // namespace memlift::hints
