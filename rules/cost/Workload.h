// What one block of a kernel does at one launch, in counts that hold for every architecture.
// An instruction is a warp's, and a count is the whole block's unless it says otherwise.
#pragma once

#include "rules/cost/Occupancy.h"

#include "llvm/Support/MathExtras.h"

#include <vector>

namespace memlift {

/// Instructions other than loads and stores.
struct InstructionMix {
  double Issued = 0;  ///< All of them.
  double Double = 0;  ///< Those on 64-bit floating-point numbers.
  double Special = 0; ///< Roots, exponentials and conversions.
  double Tensor = 0;  ///< The multiply-adds of the matrix instructions.
  double Shuffles = 0;
  double SlowPaths = 0; ///< Exact quotients and roots, which branch for rare operands. No load is moved past that.

  void add(const InstructionMix &Other, double Times) {
    Issued += Other.Issued * Times;
    Double += Other.Double * Times;
    Special += Other.Special * Times;
    Tensor += Other.Tensor * Times;
    Shuffles += Other.Shuffles * Times;
    SlowPaths += Other.SlowPaths * Times;
  }
};

/// The body of a loop that the compiler keeps, or of the kernel, without the loops in it that it keeps too.
struct Body {
  unsigned Node = 0, End = 0;    ///< Its span in the kernel's model.
  double Entries = 1, Trips = 1; ///< How often the slowest warp starts the loop, and runs the body.
  double WarpTrips = 1;          ///< The runs of the body by all warps.
  unsigned Unroll = 1;           ///< How many trips the compiler puts in a row.
  InstructionMix Work;
  double Chain = 0;      ///< The slowest warp's instructions that each need the result of the one before.
  bool IsUneven = false; ///< Its trips depend on data, so they are a mean.

  bool contains(unsigned Inner) const { return Node <= Inner && Inner < End; }
  double tripsEach() const { return Trips / Entries; }
};

struct BarrierRuns {
  unsigned Node = 0, InBody = 0;
  double Times = 0;
  bool OfCluster = false;
};

/// The compiler predicates a load in a `?:`. For one under an `if` it mostly branches, and so cannot start it early.
enum class Guard : uint8_t { None, Choice, Branch };

/// What a warp's instruction asks of global memory.
struct GlobalTraffic {
  double Lines = 1, Sectors = 1; ///< Of 128 and of 32 bytes.
  double Bytes = 0;              ///< Those that the lanes use.
  double RunBytes = 0;           ///< The length of the runs that they lie in, or 0 if it is all one.
  bool Continues = false;        ///< A later trip goes on where each run ends.
  bool IsAligned = true;         ///< Each run starts on a 16-byte boundary.
  bool IsRestricted = false;     ///< The compiler may start it before a barrier.
  Guard Under = Guard::None;
  double BlockReuse = 1; ///< How many of the block's instructions ask for the same bytes.
  double Sharers = 1;    ///< How many blocks ask for the same bytes.
  double Footprint = 0;  ///< Its share of the distinct bytes that the whole grid asks for.
  unsigned Depth = 0;    ///< How many loads in a row its address waits for.
};

/// How one thread's addresses follow each other.
struct Walk {
  unsigned Buffer = 0;        ///< A number for the memory behind it.
  double Step = 0;            ///< The bytes from one trip of its body to the next.
  double Span = 0;            ///< The adjacent bytes that it and its neighbours cover, in trips that stand in a row.
  double Pieces = 1;          ///< The instructions for one element, as for a struct.
  double Staying = 1;         ///< How many runs in a row have one address. A load's counts are without the repeats.
  double WarpReuse = 1;       ///< The factor of BlockReuse that is from the block's other warps.
  double Covers = 0;          ///< How many times over the grid goes through its buffer, or 0 if no length is known.
  unsigned LaneAlignment = 1; ///< The lanes' addresses differ by multiples of this, which is 16 at most.
  unsigned Unrolled = 0;      ///< The node of the innermost loop round it, if the compiler unrolls that whole.
  bool IsConditional = false; ///< It is under an `if` in its body.
  bool IsReread = false;      ///< An earlier loop has read the same addresses.
  bool IsAtomic = false;
};

/// A load or store in the source.
struct MemoryUse {
  unsigned Node = 0, InBody = 0;
  bool IsShared = false, Writes = false;
  unsigned ElementBytes = 0, Bytes = 0; ///< For a lane: in the source, and once the compiler has merged neighbours.
  double Instructions = 0;
  double Serial = 0;   ///< Those of the slowest warp.
  double Indexing = 0; ///< The integer instructions behind all its addresses.
  /// In shared memory: the offsets of the lanes of some warps, with -1 for a lane that sits out.
  std::vector<int32_t> Offsets;
  double Wavefronts = 1; ///< Of one instruction.
  GlobalTraffic Global;
  Walk Own;
};

struct Workload {
  double Blocks = 1;
  BlockDemand Demand; ///< With the static shared bytes.
  uint64_t DynamicShared = 0;

  bool IsGuess = false;           ///< No launch is known.
  std::vector<Body> Bodies;       ///< The kernel's is the first.
  std::vector<int64_t> Arguments; ///< 0 for one that is not a known integer.
  std::vector<BarrierRuns> Barriers;
  std::vector<MemoryUse> Uses;

  double warps() const { return double(llvm::divideCeil(Demand.Threads, WarpLanes)); }
};

} // namespace memlift
