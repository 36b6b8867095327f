#include "rules/analysis/Ranges.h"

#include "rules/analysis/Bounding.h"

namespace memlift {

size_t Ranges::pairs() const {
  size_t Count = 0;
  for (const auto *Kind : {&Apart, &ApartOrSame})
    for (const auto &Others : llvm::make_second_range(*Kind))
      Count += Others.size();
  return Count;
}

Reason describeUnbounded(const Node &Access) {
  return {"the addresses in " + Access.Targets.front()->name() + " cannot be bounded before the loop"};
}

OrReason<Ranges> boundAccesses(Arithmetic &Values, const Node &Loop, ArrayRef<Clash> Clashes) {
  Bounding Bounds(Values, Loop, Loop.span(), Bounding::Block);
  llvm::DenseMap<const Node *, unsigned> Elements;
  Ranges Found;
  for (const auto &[Write, Read] : Clashes) {
    for (const Node *Access : {Write, Read}) {
      if (Elements.contains(Access))
        continue;
      const Term Element = Bounds.pointerTo(*Access);
      if (!Element)
        return describeUnbounded(*Access);
      Elements[Access] = *Element;
    }
    Found.Apart[Elements[Write]].insert(Elements[Read]);
    if (Found.pairs() > Ranges::MostPairs)
      return Reason{"there are too many accesses to test"};
  }
  Found.Terms = std::move(Bounds.Terms);
  return Found;
}

} // namespace memlift
