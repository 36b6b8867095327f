// Whether two accesses can touch the same bytes.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/analysis/Paths.h"

namespace memlift {

/// Whether the two may be in the same object. One `__restrict__` is enough to rule it out.
bool mayAlias(const Node &First, const Node &Second);

/// Whether they may alias only because two different kernel parameters might overlap.
bool aliasOnlyByArguments(const Node &First, const Node &Second);

/// The reads, or the writes, in Part that may alias an access to memory. In program order.
Steps aliasesIn(const KernelModel &Model, Span Part, Node::Kind What, const Node &Access);
/// Such writes, without some that are seen to stay a fixed distance from Access in one thread, in all trips of Carrier.
Steps writesNear(Arithmetic &Values, Span Part, const Node &Access, const Node *Carrier);

/// Whether a barrier between the two can matter.
bool conflict(ArrayRef<const Node *> First, ArrayRef<const Node *> Second);

enum class Overlap { No, Unknown, Yes };

/// Whether differently named pointers into dynamic shared memory are taken to be apart, unless shown not to be.
enum class DynamicArrays { MayOverlap, AreApart };

/// Whether one thread's run of First and its later run of Second can touch the same bytes. With a Carrier, Second is in
/// a later iteration of that loop; without, both are in the same iteration of every loop round them both.
Overlap overlapInThread(Arithmetic &Values, const Node &First, const Node &Second, const Node *Carrier,
                        DynamicArrays Layout = DynamicArrays::MayOverlap);

/// A range of values that is made of the symbols in an access's address.
struct Extent {
  const Node &Access;
  Polynomial Begin;
  unsigned Size;
};
/// The same question for two such ranges.
bool mayMeet(Arithmetic &Values, const Extent &First, const Extent &Second, const Node *Carrier);

/// The writes since the last block barrier that may hit the slot which Store is about to write, in the same thread.
struct EarlierWrite {
  const Node *Write;
  Overlap Certainty;
};
std::optional<EarlierWrite> earlierWriteToSlot(Arithmetic &Values, const Node &Store,
                                               DynamicArrays Layout = DynamicArrays::MayOverlap);
Reason describeEarlierWrite(const EarlierWrite &Earlier, const Node &Store);

} // namespace memlift
