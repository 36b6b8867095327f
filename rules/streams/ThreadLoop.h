// In: a loop of a kernel.
// Out: its trips, and its streams: the elements of global memory whose addresses a trip can work out before its body
// runs. Nothing here says whether an access may move. Batching.h asks that, for the streams that a rule claims.
#pragma once

#include "rules/analysis/Paths.h"
#include "rules/analysis/Program.h"
#include "rules/edit/Spelling.h"

namespace memlift {

/// A loop's header. All its trips are known when it starts, and no trip ends it.
struct Trips {
  const VarDecl *Counter = nullptr;
  const Object *Storage = nullptr;
  const VarDecl *Named = nullptr; ///< What the body calls the counter: itself, or a copy that each step renews.
  const Expr *Start = nullptr;    ///< Null if the counter has its value before the loop.
  const Expr *Bound = nullptr;
  const Expr *Step = nullptr; ///< Null for `++` and `--`.
  bool Down = false, Inclusive = false;
  const Node *Update = nullptr;           ///< The write that steps the counter.
  SmallVector<const Expr *, 1> MoreSteps; ///< What else the header's step does, as in `++i, row += pitch`.
  std::optional<int64_t> Count;           ///< If it is a constant in this build.
};

/// One place where the loop's own text has a stream.
struct StreamUse {
  Spelling Text;
  Span Nodes;                      ///< What that text evaluates.
  const Node *Statement = nullptr; ///< The smallest round it; an `if`, for a use in its condition.
  Steps Accesses;                  ///< They may be in a function that takes the element by reference.
  bool IsHoisted = false;          ///< Statement is an `if` further out, all of whose arms assign the element.
};

/// An element that the body names in the same words, at the same address, once or more.
struct LoopStream {
  SmallVector<StreamUse, 1> Uses;
  Steps Reads, Writes; ///< Of all its uses, in program order.
  QualType Type;       ///< Without qualifiers.
  /// Otherwise it is the result of a call that only loads, such as `__ldg(p)`, and its reads are all of that call's.
  bool IsPlace = true;
  bool InEveryTrip = false;     ///< Each trip accesses it at its first use.
  bool IsRead = false;          ///< A trip may see what it held before that trip.
  bool IsAlwaysWritten = false; ///< In each trip.
  bool Moves = false;           ///< Its address is made from something that the loop changes.
  Steps Indices;                ///< The loads in the loop that its address and its guards need.

  const Node &first() const { return *Uses.front().Accesses.front(); }
};

struct ThreadLoop {
  const Node *Whole = nullptr;
  Trips Header;
  /// In the order of their first uses. One comes before those that are a part of its address.
  std::vector<LoopStream> Streams;
  /// Why each other access to global memory is none.
  llvm::MapVector<const Node *, Reason> Others;
  const Node *Sync = nullptr; ///< The first barrier or warp-wide operation. A block's threads then make equal trips.
  bool HasInnerLoop = false;
  bool CarriesAddresses = false; ///< Some address needs more of the earlier trips than the counter: a bumped pointer.
};

/// The loops that themselves access global memory, the innermost first.
ArrayRef<const Node *> streamingLoopsOf(const KernelModel &Model);
/// The accesses to global memory whose innermost loop this is.
Steps accessesIn(const KernelModel &Model, const Node &Loop);

/// The answer is kept with the model.
const OrReason<ThreadLoop> &matchThreadLoop(const SourceText &Source, Kernel &In, const Node &Loop);

// Trips.cpp
OrReason<Trips> matchTrips(Kernel &In, const Node &Loop);
/// What a trip adds to the counter, or takes from it; and the values that lie ahead of it when the loop starts.
Polynomial stepOf(Arithmetic &Values, const Node &Loop, const Trips &Header);
Polynomial distanceOf(Arithmetic &Values, const Node &Loop, const Trips &Header);
/// Whether something from outside the loop's body may point to the variable, and so would miss a copy of it.
bool isHeldOutside(const KernelModel &Model, const Node &Loop, const Object &Local);
/// Whether all threads of a block that reach the loop make the same number of trips.
bool makesEqualTrips(Arithmetic &Values, const Node &Loop, const Trips &Header);

// Streams.cpp
void findStreams(const SourceText &Source, Kernel &In, ThreadLoop &Loop);
/// Whether the load sees the same bytes at the start of its trip as where it stands, however the buffers overlap.
bool mayOpenTrip(const KernelModel &Model, const ThreadLoop &Loop, const Node &Read);

// Unrolling.cpp
/// For a batch, at about three nodes an instruction. More would not stay in the instruction cache.
constexpr uint64_t MaxUnrolledNodes = 6000;
/// With its inner loops unrolled as nvcc would.
uint64_t unrolledNodesOf(Kernel &In, const Node &Tree);
/// Why the loop has to be unrolled whole: only then does a local array that its counter indexes stay in registers.
std::optional<Reason> checkArrays(Kernel &In, const ThreadLoop &Loop);

// Products.cpp
/// Why unrolling the loop could change which multiplications are fused.
std::optional<Reason> checkCarriedProducts(const KernelModel &Model, const Node &Loop);

} // namespace memlift
