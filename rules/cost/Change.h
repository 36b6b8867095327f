// What rewrites do to a kernel, as far as its speed goes. A rule describes its edits so, and never judges them.
// Accesses, loops and barriers are named by the indices of their nodes in the kernel's model.
#pragma once

#include <cstdint>
#include <vector>

namespace memlift {

/// A store, and the loads whose values go into it, that get another way of moving their bytes.
struct MovedCopy {
  enum Mover : uint8_t {
    Async,     ///< cp.async.
    Bulk,      ///< A bulk copy for each row, into shared memory or out of it.
    Registers, ///< The loads run a trip early, and the store stays.
    Prefetch,  ///< All stays, and L2 is asked for the next trip's lines.
  };
  Mover By = Async;
  unsigned Store = 0;
  std::vector<unsigned> Loads;
  /// Async: what one instruction moves. Bulk: a row, or 0 if only a run can tell. Prefetch: a line.
  unsigned Bytes = 0;
  bool SkipsL1 = false;    ///< cp.async.cg.
  unsigned L2Prefetch = 0; ///< The bytes of an `L2::128B` hint.
  /// Of a wide copy: the kernel's parameters that must count whole pieces, or it goes element by element.
  std::vector<unsigned> Tested{};
};

/// A loop whose moved copies run ahead of it.
struct LoopAhead {
  unsigned Loop = 0;
  unsigned Stages = 2, TilesPerStage = 1;
  bool UnrollsTiles = false;
  std::vector<unsigned> Unrolled; ///< The loops of the compute that get `#pragma unroll`.
};

/// The arguments of memlift::swizzled, which permutes the pieces of each 128 bytes of a shared array.
struct Swizzle {
  unsigned PieceBytes = 0;  ///< 0 if nothing is permuted.
  unsigned StrideBytes = 0; ///< After so many the order changes. 0 is for dynamic shared memory, whatever its rows.
  bool operator==(const Swizzle &) const = default;
};

/// A shared array whose rows move apart, or whose pieces change places.
struct Relayout {
  std::vector<unsigned> Accesses;
  unsigned RowBytes = 0, PaddingBytes = 0;
  Swizzle Swizzled{};
};

/// A load or store of global memory, in a kernel with no tile for it, that takes another way.
struct Stream {
  enum Way : uint8_t {
    Ahead,  ///< The loads of its loop's batch start together, into registers. With no batch, it passes earlier stores.
    Ring,   ///< The same by cp.async, into shared memory of the thread's own.
    Kept,   ///< It has one address in all trips, and is made once, before or after its loop.
    Wide,   ///< A thread's neighbouring elements move as one.
    ByWarp, ///< The warp moves its lanes' elements in whole sectors, through shared memory.
    Common, ///< All lanes read the same element, and the warp copies a batch of them to shared memory.
    Again,  ///< It reads what an earlier load has left in shared memory.
  };
  Way By = Ahead;
  unsigned Access = 0;
  unsigned Bytes = 0; ///< What one instruction moves for a lane, to or from global memory. 0 is one element.
};

/// A thread's loop whose streams move a batch of trips at a time.
struct BatchedLoop {
  unsigned Loop = 0;
  unsigned Trips = 1;
  unsigned Stages = 1; ///< With more than one, later batches are on their way while this one is used.
  unsigned Dealt = 1;  ///< Of a grid-stride loop: how many neighbouring trips a thread takes. Trips counts them all.
};

/// The shared memory through which warps move their streams. All such rewrites of a kernel use the same one.
struct WarpBuffer {
  unsigned Warps = 0; ///< Later warps of a block have no part in it, and run as they did.
  unsigned Bytes = 0; ///< For each.
};

struct Change {
  std::vector<MovedCopy> Copies;
  std::vector<LoopAhead> Loops;
  std::vector<Relayout> Layouts;
  std::vector<Stream> Streams;
  std::vector<BatchedLoop> Batches;
  std::vector<unsigned> DroppedBarriers; ///< Of the block or of the cluster.
  WarpBuffer Buffer;
  uint64_t AddedShared = 0;    ///< With the buffer, unless an earlier rewrite has added that.
  unsigned AddedRegisters = 0; ///< Those that hold data in flight.
  unsigned Tests = 0; ///< Of a stream's alignment, or of two streams' ranges, each time that their loop starts.
  /// It is of a kind that has never won a measurement, so no prediction makes it pay.
  bool Unproven = false;
  bool MovesTiles = false;    ///< Into dynamic shared memory, where they take as much room as they would have.
  unsigned DynamicStages = 1; ///< How many times over the launches give their own dynamic bytes.

  /// Whether the kernel gains a parameter, and its launches are edited.
  bool relaunches() const { return MovesTiles || DynamicStages > 1; }
  /// Whether it does so if no other rewrite is applied.
  bool addsShared() const { return AddedShared || Buffer.Bytes; }

  Change &operator+=(const Change &Other);
};

} // namespace memlift
