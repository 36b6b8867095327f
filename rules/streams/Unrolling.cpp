// What a driver's unrolling does to a loop's code.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Pattern.h"
#include "rules/streams/ThreadLoop.h"

namespace memlift {

/// nvcc unrolls an inner loop of so many constant trips whole, and another four times.
constexpr int64_t MaxUnrolledTrips = 128;

std::optional<Reason> checkArrays(Kernel &In, const ThreadLoop &Loop) {
  const Node *Indexed =
      findNode(In.Model, Loop.Header.Count ? Loop.Whole->body().span() : Span(), [&](const Node &Step) {
        const auto *Element = dyn_cast_or_null<ArraySubscriptExpr>(Step.Place);
        return Element && Step.touches(Space::Local) &&
               dependsOn(In.Model, Step.Address, [&](const Node &Write) { return &Write == Loop.Header.Update; }) &&
               changesIn(In.Values, In.Values.address(Step), *Loop.Whole);
      });
  if (Indexed)
    return Reason{"its counter indexes a local array, which would leave the registers", Indexed->location(), "here"};
  return std::nullopt;
}

uint64_t unrolledNodesOf(Kernel &In, const Node &Tree) {
  uint64_t Nodes = 1;
  for (const Node *Child : Tree.Children)
    Nodes += unrolledNodesOf(In, *Child);
  if (Tree.What != Node::Loop)
    return Nodes;
  const OrReason<Trips> Header = matchTrips(In, Tree);
  const int64_t Count = Header ? Header->Count.value_or(0) : 0;
  return std::min(Nodes * (Count > 0 && Count <= MaxUnrolledTrips ? Count : 4), MaxUnrolledNodes);
}

} // namespace memlift
