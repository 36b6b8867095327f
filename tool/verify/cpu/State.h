// The state of a running launch: memory, and the clusters, blocks and warps that are resident.
#pragma once

#include "tool/verify/cpu/History.h"

#include <deque>

namespace memlift::cpu {

struct Block;
struct Cluster;

/// Compilers load shared memory that the source never reads, so a doubtful load is no fault. Its bits are tainted,
/// and the fault comes if they reach global memory, an address or a branch.
struct Taint {
  /// In the origin: it is more than a copy of bytes that may stay uninitialised, such as a structure's padding.
  static constexpr uint64_t Matters = 1 << 18;
  uint64_t Bits = 0;
  uint64_t Origin = 0; ///< Encodes the load. Of two, the larger is the one to keep.
  explicit operator bool() const { return Bits != 0; }
  void operator|=(const Taint &Other) {
    Bits |= Other.Bits;
    Origin = std::max(Origin, Other.Bits ? Other.Origin : 0);
  }
  Taint spread() const { return {Bits ? ~uint64_t(0) : 0, Origin | Matters}; }
};

struct TaintRow {
  Row Bits{}, Origins{};
  Mask Tainted = 0;
};

/// A buffer, a global or constant variable, or the kernel's parameters.
struct Region {
  llvm::StringRef Name;
  llvm::MutableArrayRef<uint8_t> Data;
  uint64_t Start = 0;
  Space Where = Space::Global;
  std::optional<unsigned> Buffer;
  std::vector<uint64_t> Touched; ///< For buffers, a bit a byte, counted from the 64-byte boundary before Start.
  const std::vector<bool> *Allowed = nullptr;
  unsigned Reading = 0, Writing = 0;             ///< Copies in flight.
  std::optional<std::vector<uint64_t>> Replicas; ///< For a multicast address, those that it maps.
  /// These are for an audit, and for memory that can be written.
  std::unique_ptr<History> Past;
  Precedent::Memory *Shown = nullptr;
  const Precedent::Memory *Before = nullptr; ///< In the original.
};

/// Bytes that an address was found to stand for: in a block's shared memory, in a region, or else local.
struct Place {
  uint8_t *Data = nullptr;
  Block *Owner = nullptr;
  Region *Within = nullptr;
  uint64_t Offset = 0;
  Place plus(uint64_t Size) const { return {Data + Size, Owner, Within, Offset + Size}; }
};

/// The history of up to four bytes of shared memory.
struct Cell {
  enum : uint16_t {
    Written = 1,
    InFlight = 2,
    Tainted = 4,
    Watched = 8,
    ReadRemotely = 16,
    Strong = 32,
    HidesPlainWrite = 64,
    Observed = 128, ///< A flag whose store a strong read has seen.
    HoldsMbarrier = 256
  };
  static constexpr uint16_t NeedsCare = Written | InFlight | Tainted | Watched | ReadRemotely;
  static constexpr uint16_t ManyWarps = 0xFFFF;
  uint32_t WriteTime, WritePc, Writes;
  /// The readers since the last write or block barrier, in outline. A write that this cannot clear is a suspect.
  uint32_t ReadTime;
  Mask ReadLanes;
  uint16_t ReadWarp;
  uint16_t Writer, Issuer; ///< The agent of the write, and its thread.
  uint16_t Flags;
  uint32_t Lent; ///< Bulk copies in flight that read it.

  void noteRead(unsigned Warp, Mask Readers, uint32_t Floor, uint32_t Now) {
    if (ReadTime < Floor) {
      ReadWarp = Warp;
      ReadLanes = 0;
    }
    ReadWarp = ReadWarp == Warp ? Warp : ManyWarps;
    ReadLanes |= Readers;
    ReadTime = Now;
  }
};

struct Copy {
  Place From, To; ///< st.async has no source.
  uint32_t Size = 0, SourceSize = 0;
  uint32_t Pc = 0, Thread = 0;
  uint64_t Group = 0, Serial = 0;
  bool Moved = false, SourceFree = false;
};

/// A thread's copies that have not been waited for, oldest first.
struct CopyQueue {
  std::vector<Copy> Copies;
  uint64_t Committed = 0, Issued = 0;
};

struct Mbarrier {
  bool Valid = false;
  int64_t Expected = 0, Pending = 0, Bytes = 0;
  uint64_t Phase = 0;
  unsigned Agent = 0; ///< Of the copies that it completes. The next one stands for st.async from other blocks.
  Stamp Initialised;
  uint32_t InitPc = 0, InitWrites = 0, LastExpectPc = 0;
  ScopedClocks Gathered, Completed; ///< By the scope that a wait needs to learn it.
  /// Copies that signal it, and, with no size, the arrivals of `cp.async.mbarrier.arrive`.
  std::deque<Copy> Arriving;
};

struct Activation {
  uint32_t Pc = 0, Function = 0;
  uint32_t FirstRow = 0, Frame = 0;
  bool operator==(const Activation &) const = default;
};

/// Lanes of a warp that are at the same instruction, with the same callers.
struct Path : Activation {
  Mask Members = 0;
  /// A deferred path goes on, or tries its instruction again, in the warp's next turn. A blocked one is at a barrier.
  enum class Status : uint8_t { Ready, Deferred, Blocked } State = Status::Ready;
  llvm::SmallVector<Activation, 0> Callers;
};

/// A time in round trips to global memory, and the load that a wait until then is for.
struct Arrival {
  uint32_t Time = 0, Load = 0;
  auto operator<=>(const Arrival &) const = default;
};

/// How far a warp has come, if only global memory took any time.
struct Pace {
  uint32_t Now = 0;
  uint32_t RunStart = 0, LastStore = 0; ///< No load starts before the first, and only `ld.global.nc` before the second.
  std::vector<Arrival> Rows;
  std::deque<Arrival> Groups = {{}}; ///< Of `cp.async`. The last is still open.
};

struct Warp {
  Block *Owner = nullptr;
  unsigned Index = 0; ///< In the cluster.
  Mask Live = 0;
  std::vector<Path> Paths;
  std::vector<Row> Registers;
  std::array<Bytes, WarpSize> Locals;
  std::vector<TaintRow> Taints; ///< Empty until a lane first holds a tainted value.
  llvm::DenseMap<uint32_t, uint64_t> LocalOrigins;
  std::array<Bytes, WarpSize> Unwritten; ///< In an audit, a flag for each byte of Locals.
  Mask UnfencedReaders = 0;              ///< Lanes that have read shared memory since their last proxy fence.
  /// Where some of its lanes last were at a block barrier, a cluster arrival and a cluster wait.
  uint32_t BarrierPc = 0, ArrivePc = 0, WaitPc = 0;
  std::array<uint32_t, WarpSize> Barriers{};
  Mask InClusterBarrier = 0, OwesClusterWait = 0;
  bool Polled = false;
  uint32_t LoopEnd = 0, Trips = 0; ///< The last backward branch that it took, and how often in a row.
  std::optional<Pace> Timing;      ///< If the schedule counts traffic.
  unsigned IdleLoops = 0, PolledLoops = 0;
  uint64_t SeenProgress = 0, Time = 0;
  uint64_t TimedOutIn = 0; ///< The round in which a wait last gave "not yet". One a round lets a deadlock be seen.
};

struct BlockBarrier {
  /// For each warp: lanes that arrived while others of the warp have not, and lanes that wait.
  std::array<Mask, 32> Partial{}, Waiting{};
  unsigned Warps = 0, Count = 0, Votes = 0, Voters = 0;
  uint32_t Counted = 0; ///< A bit for each warp that has arrived.
  uint32_t Pc = 0;
  bool InUse = false;
  Clock Gathered; ///< From threads that arrived without waiting.
};

struct PlainStore {
  Stamp When;
  uint32_t Pc = 0;
};

/// What the strong writes to one address have released.
struct Flag {
  llvm::SmallVector<std::pair<uint64_t, Clock>, 3>
      Released;        ///< Sorted by the block, cluster or launch that may learn it.
  uint64_t Writer = 0; ///< Of the last release.
  Clock LastWide;      ///< What was last released to the launch, which need not be joined again.
};
using Flags = llvm::DenseMap<uint64_t, Flag>;

struct Block {
  Dim3 Position;
  unsigned Rank = 0, LiveWarps = 0;
  uint32_t FencedFloor = 0; ///< The last barrier at which no warp had unfenced readers.
  llvm::MutableArrayRef<Warp> Warps;
  Bytes Shared, Incoming; ///< Incoming holds what the copies in flight will write.
  std::vector<Cell> Cells;
  std::vector<uint64_t> Origins; ///< Of tainted cells.
  /// By cell, a plain write that strong ones have replaced with no block barrier since. Later ones can race with it.
  llvm::DenseMap<uint32_t, PlainStore> Hidden;
  std::array<BlockBarrier, 16> Barriers;
  std::map<uint64_t, Mbarrier> Mbarriers;
};

struct Cluster {
  uint64_t Number = 0;
  unsigned LiveBlocks = 0, Agents = 0;
  std::vector<Block> Blocks;
  std::vector<Warp> Warps;
  Ordering Order;
  std::vector<CopyQueue> Copies, BulkStores; ///< By thread, once there is any.
  Clock Gathered, Completed;                 ///< For the next cluster barrier, and by the last.
  bool HasMet = false;
  Flags LocalFlags;
};

/// A batch of the writes that may have overtaken a read.
struct Suspects {
  /// By cluster, then by block, cell and the number of writes before it.
  llvm::DenseMap<std::pair<uint64_t, uint64_t>, Suspect> Shared;
  std::map<uint64_t, History::Suspects> Global; ///< By the region's address.
  uint64_t End = 0;                             ///< The serial number of the last.
  uint64_t Words = 0;                           ///< Roughly, the memory that they take.
  static constexpr uint64_t MaxWords = 16 << 20;
  bool needsRun() const { return !Shared.empty() || !Global.empty() || Words > MaxWords; }
};

/// What working code, NVIDIA's own included, leans on although the PTX manual does not promise it.
struct Customs {
  /// A volatile load or an atomic that states no order acquires with no fence, as in the threadfence reduction.
  bool UnfencedPolls = true;
  /// An mbarrier operation that states no scope reaches the whole cluster.
  bool UnscopedMbarriers = true;
};

} // namespace memlift::cpu
