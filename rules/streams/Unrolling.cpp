// What a driver's unrolling does to a loop's code.
#include "rules/streams/ThreadLoop.h"

namespace memlift {

/// nvcc unrolls an inner loop of so many constant trips whole, and another four times.
constexpr int64_t MaxUnrolledTrips = 128;

std::optional<Reason> checkArrays(Kernel &In, const ThreadLoop &Loop) {
  const auto IsArray = [&](const Object *Local) {
    return Local->Where == Space::Local && Local->Decl && !Local->Decl->getType()->isScalarType() &&
           !Loop.Whole->contains(birthOf(In.Model, *Local));
  };
  const Span Body = Loop.Header.Count ? Loop.Whole->body().span() : Span();
  const Node *Indexed = findNode(In.Model, Body, [&](const Node &Step) {
    return Step.Place && llvm::any_of(Step.Targets, IsArray) &&
           llvm::any_of(In.Values.address(Step).symbols(),
                        [&](unsigned Each) { return In.Values.symbol(Each).Loop == Loop.Whole; });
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
