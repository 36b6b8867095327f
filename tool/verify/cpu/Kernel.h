// A kernel and all that it can reach, decoded: names are slots and addresses, and modifiers are fields.
// An instruction works on a row, which is one register for the 32 threads of a warp.
#pragma once

#include "tool/verify/cpu/Executor.h"
#include "tool/verify/cpu/Syntax.h"

#include "llvm/ADT/bit.h"

#include <array>

namespace memlift::cpu {

constexpr unsigned WarpSize = 32;
/// A bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask AllLanes = ~Mask(0);

/// For `for (unsigned Lane : Lanes{Set})`.
struct Lanes {
  Mask Left;
  Lanes begin() const { return *this; }
  static Lanes end() { return {0}; }
  unsigned operator*() const { return llvm::countr_zero(Left); }
  void operator++() { Left &= Left - 1; }
  bool operator==(const Lanes &) const = default;
};

/// Bits above a register's width mean nothing, so whatever depends on them cuts its inputs to size first.
struct alignas(64) Row : std::array<uint64_t, WarpSize> {};

/// A register of the running function, or with ConstantBit, one of the kernel's constants.
using Slot = uint32_t;
constexpr Slot ConstantBit = Slot(1) << 31;
constexpr Slot Zero = ConstantBit;
/// Holds the local address of the running function's frame.
constexpr Slot FrameSlot = 0;

/// The top bits of a generic address name a region, and its memory starts half way in. So an address that has left
/// its buffer never lands in another.
namespace address {
constexpr unsigned RegionShift = 40;
constexpr uint64_t Middle = uint64_t(1) << (RegionShift - 1);
enum : uint64_t {
  Shared = 1,
  Local,
  Functions,
  Parameters,
  GridBarrier,
  FirstBuffer,
  FirstVariable = 1 << 20,
  FirstConstant = 1 << 23
};
constexpr uint64_t of(uint64_t Region) { return (Region << RegionShift) + Middle; }

/// Likewise a shared address is a block's rank plus one (0 for the thread's own), a variable, and an offset.
constexpr unsigned RankShift = 27, VariableShift = 19;
constexpr uint32_t WithinBlock = (1U << RankShift) - 1, VariableStart = 1U << 17;
constexpr unsigned MaxSharedVariables = (1U << (RankShift - VariableShift)) - 1;
} // namespace address

enum class Op : uint8_t {
  Compute,
  Special,
  Load,
  Store,
  Atomic,
  Branch,
  Call,
  Return,
  Exit,
  Trap,
  Sleep,
  Fence,
  AwaitGrid,
  Barrier,
  ClusterArrive,
  ClusterWait,
  MapAddress,
  Collective,
  ActiveMask,
  Copy,
  BulkCopy,
  BulkPrefetch,
  StoreAsync,
  StoreMulticast,
  Commit,
  Wait,
  Mbarrier,
  Matrix,
  Unmodelled,
};

// What Instruction::Variant holds, by opcode.
enum class Special : uint8_t {
  Thread,
  BlockShape,
  Block,
  GridShape,
  Cluster,
  ClusterCount,
  BlockInCluster,
  ClusterShape,
  Rank,
  Ranks,
  ExplicitCluster,
  Lane,
  Warp,
  LanesEqual,
  LanesBelow,
  LanesUpTo,
  LanesAbove,
  LanesFrom,
  Time,
  DynamicShared,
};
enum class CallKind : uint8_t { Device, Print, Assert };
enum class BarrierKind : uint8_t { Sync, Arrive, Count, All, Any };
enum class Collective : uint8_t {
  Sync,
  Up,
  Down,
  Butterfly,
  Index,
  All,
  Any,
  Same,
  Ballot,
  MatchAny,
  MatchAll,
  Reduce,
  Elect
};
enum class Groups : uint8_t { Copies, Bulk, BulkReads };
enum class MbarrierOp : uint8_t {
  Init,
  Invalidate,
  Arrive,
  Drop,
  Expect,
  Complete,
  Test,
  TestParity,
  Track,
  TrackOnly
};
enum class MatrixOp : uint8_t { LoadRows, StoreRows, Transpose, LoadFragment, StoreFragment, Multiply };
/// Of the fences that do not order all memory.
enum FenceKind : uint8_t {
  SharedProxyFence = 1,
  ClusterProxyFence = 2,
  GlobalProxyFence = 4,
  InitFence = 8,
  AliasFence = 16
};

enum AtomicKind : uint8_t {
  Combines,
  Exchanges, ///< It does not depend on what it replaces, so it may be the first write to its bytes.
  Compares,
  Bounds, ///< `min` and `max`
};

enum class Scope : uint8_t { Block, Cluster, Device, System };

enum class Rounding : uint8_t { Nearest, TowardZero, Down, Up, Away };

/// How untrustworthy bits in the inputs reach the result.
enum class Flow : uint8_t {
  Mixed, ///< Any of them spoils all of it.
  Moved, ///< The inputs in Instruction::Moves go bit for bit to where the instruction puts them.
  And,
  Or,
  Xor,
};

/// An instruction's part in a multiply-add that ptxas may fuse, which it does only if no rounding is stated.
enum class Fusible : uint8_t { No, Product, Negation, Sum, Difference, Subroutine };

struct Instruction;
using Inputs = std::array<const Row *, 4>;
/// Computes at least the lanes in the mask, and may overwrite the others.
using RowFunction = void (*)(const Instruction &, Row &, const Inputs &, Mask);
using LaneFunction = uint64_t (*)(const Instruction &, uint64_t, uint64_t, uint64_t, uint64_t);

struct Instruction {
  Op Code = Op::Unmodelled;
  uint8_t Variant = 0;
  Space Where = Space::Generic;
  Type Ty, From;
  Rounding Round = Rounding::Nearest;
  Flow Spread = Flow::Mixed;
  Fusible Part = Fusible::No;
  uint8_t Moves = 0;
  bool Flush : 1 = false, Saturate : 1 = false, Rectify : 1 = false, Negated : 1 = false, Transposed : 1 = false;
  bool IsMove : 1 = false;
  /// Strong accesses (volatile, relaxed, atomic) do not race with each other within their scopes.
  bool Strong : 1 = false, Releases : 1 = false, Acquires : 1 = false, Sequential : 1 = false;
  /// A volatile access or atomic that states no order, or an mbarrier operation that states no scope.
  bool Customary : 1 = false;
  bool NonCoherent : 1 = false;
  bool Discards : 1 = false;   ///< An atomic whose result is not used.
  bool Aligned : 1 = false;    ///< A barrier that a warp has to reach as one.
  bool Incomplete : 1 = false; ///< An arrival that must not end its mbarrier's phase.
  /// It comes from libcu++'s barrier or memcpy_async, which are documented to need no fence from their user.
  bool FromLibrary : 1 = false;
  Scope Reach = Scope::Block;
  /// For a load: how many bytes before and after its own are loaded with it, as the members of a structure are.
  uint8_t Before = 0, After = 0;
  /// A branch's target, an index into one of the kernel's tables, or a small operand.
  uint32_t Index = 0;
  uint32_t Location = 0;
  uint64_t Offset = 0; ///< Added to the address in In[0].
  RowFunction Apply = nullptr;
  LaneFunction Each = nullptr;
  llvm::SmallVector<Slot, 4> Out, In;

  template <class Kind> Kind as() const { return Kind(Variant); }
  bool multicasts() const { return Code == Op::BulkCopy && In.size() == 5; }
};

/// Some bytes of a frame, of the parameters or of shared memory.
struct Extent {
  uint32_t Offset = 0, Size = 0;
  bool holds(uint64_t At) const { return At - Offset < Size; }
};

struct Signature {
  std::vector<Extent> Parameters, Results;
};

struct Function : Signature {
  const Routine *Source = nullptr;
  uint32_t Entry = 0, Rows = 1;
  uint64_t FrameBytes = 0, FrameAlign = 16;
  std::vector<Slot> Undefined; ///< The registers that some path reads before it writes them.
};

/// How a warp's registers hold a matrix.
struct Fragment {
  enum Role : uint8_t { A, B, Accumulator } Use = A;
  Type Element;
  unsigned Rows = 0, Columns = 0, Registers = 0;
  unsigned perRegister() const { return std::max(32 / Element.Bits, 1); }
};

struct SharedVariable {
  std::string Name;
  uint32_t Address = 0; ///< As the kernel sees it.
  uint32_t Offset = 0;  ///< In the block's bytes.
  uint32_t Size = 0;
  bool Dynamic = false;
};

struct GlobalVariable {
  std::string Name;
  Bytes Data;
  uint64_t Address = 0;
  bool Constant = false, Initialised = false;
  bool Internal = false; ///< The compiler's own, such as a string literal.
  bool HoldsAddresses = false;
};

struct Kernel {
  const PtxFile *File = nullptr;
  std::optional<std::string> Refusal; ///< Why it cannot be run at all.
  std::vector<Instruction> Code;
  std::vector<Row> Constants;
  std::vector<Function> Functions; ///< The kernel itself is first.
  std::vector<Signature> Calls;
  std::vector<Fragment> Fragments;
  std::vector<std::string> Missing; ///< What each Op::Unmodelled stands for.
  std::vector<Location> Locations;
  std::vector<Extent> Parameters;
  std::vector<SharedVariable> Shared;
  std::vector<GlobalVariable> Globals;
  uint32_t ParameterBytes = 0, StaticShared = 0, DynamicSharedOffset = 0;
  /// The log of the narrowest store that can reach shared memory, at most 4 bytes: the unit of race detection.
  unsigned CellShift = 2;
  /// Cooperative groups' own shared memory. The library races on it by design, so it is not checked.
  Extent Scratch;
  bool AwaitsGrid = false;
  bool ReadsFlags = false; ///< It has a strong load, or an atomic whose result is used.

  SourceChain chain(uint32_t Pc) const;
  /// As MemoryUse::Where.
  SourceChain certainChain(uint32_t Pc) const;
};

bool canWriteShared(const Instruction &I);
std::pair<MemoryUse::Kind, unsigned> kindAndBytes(const Instruction &I);
std::vector<Point> pointsOf(const Kernel &Code);
/// Which variables get only the alignment that they declare.
struct LeastAligned {
  bool Shared = false, Global = false;
  auto operator<=>(const LeastAligned &) const = default;
};
Kernel link(const PtxFile &File, const Routine &Entry, LeastAligned Which);

} // namespace memlift::cpu
