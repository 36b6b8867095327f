// Copy loops of the form `for (int i = first; i < end; i += step)`, whose body can become a lambda that a function of
// memlift.cuh calls. nvcc cannot count the trips of one that starts at a thread's index, and so does not unroll it
// fully.
#pragma once

#include "rules/edit/CallTreeEdits.h"
#include "rules/plan/Knobs.h"
#include "rules/tiles/Widening.h"

namespace memlift {

struct StridedLoop {
  const Node *Loop = nullptr;
  CountedLoop Header;
  const Expr *End = nullptr;
  unsigned Trips = 0; ///< How many are unrolled. It is an estimate, on which nothing rests.
};

/// Its end and its step can be worked out once, no jump leaves its body, and its header can be edited.
OrReason<StridedLoop> matchStridedLoop(const KernelModel &Model, const SourceText &Source, const Node &Loop);

/// Loops that do nothing but copy, in a few trips that the compiler cannot count.
struct Unrollable {
  SmallVector<StridedLoop> Loops;
  Reason WhyNone = {"it has no loop of cp.async copies"};
};

/// Those round Sites and inside Within.
Unrollable findUnrollable(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites, ArrayRef<WideCopy> Wide,
                          const Node &Within);
/// Leaves each instantiation and caller of a site the loops that all have, with the most trips that any has.
void agreeOnTrips(ArrayRef<Unrollable *> All);
/// Offers the knob `copies` if there are such loops. Returns them if it asks for that.
SmallVector<StridedLoop> chooseUnrolled(Knobs &Site, const Unrollable &Found, std::string &Said);

/// A loop as the call `Head first, end, step, [&](Parameters int i) { body })`.
struct LoopCall {
  StridedLoop Strided;
  std::string Head, Parameters;
  bool IsIndented = false; ///< Another edit puts it in a lambda, one level deeper.
};
void writeLoopCalls(const SourceText &Source, ArrayRef<LoopCall> Loops, CallTreeEdits &Calls);

} // namespace memlift
