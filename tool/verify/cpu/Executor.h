// In: the PTX that nvcc produced, a launch, and a schedule for threads and async copies.
// Out: the final bytes of every buffer and the lines that ran, or the first fault with its source lines.
// Nothing here compares two runs or knows about rewrites.
#pragma once

#include "rules/Finding.h"
#include "tool/verify/GlobalTraffic.h"
#include "tool/verify/Launch.h"
#include "tool/verify/Wavefronts.h"
#include "tool/verify/cpu/Precedent.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <memory>
#include <optional>
#include <set>

namespace memlift::cpu {

struct SourceLine {
  std::string File;
  unsigned Line = 0;
  std::string Function; ///< Its plain name, if it is an inlined function of memlift.cuh.
  auto operator<=>(const SourceLine &) const = default;
};

/// Where an instruction came from: the innermost line first, then each call that it was inlined at.
using SourceChain = std::vector<SourceLine>;

struct Schedule {
  /// When an async copy reads its source and lands: as it is issued, or at the wait that completes it.
  enum class Landing { Early, Late } Copies = Landing::Late;
  enum class Order { Forward, Backward, Shuffled } Threads = Order::Forward;
  uint64_t Seed = 0;
  uint64_t StepLimit = 200'000'000; ///< Instructions, summed over all threads, with a warp counted as 8 at least.
  std::vector<Hazard> Tolerate;     ///< These go to Run::Tolerated, and the run goes on.
  /// Gives each static shared variable only the alignment it declares, not what its place in the layout adds.
  bool LeastAlignment = false;
  /// Shaped like Run::Touched. If set, an access to a buffer's byte whose flag is false is out of bounds.
  const std::vector<std::vector<bool>> *Allowed = nullptr;
  bool CountWavefronts = false; ///< Fills in Run::SharedTraffic.
  bool CountTraffic = false;    ///< Fills in Run::Traffic and Run::Issued.
  /// A floating-point atomic sum gives a digest of its addends, which does not depend on their order.
  bool OrderFreeSums = false;
  /// Looks for lapses, which takes a history of global memory. Fills in Run::Lapses and Run::Shown.
  bool Audit = false;
  /// With Audit, for a rewrite: what its original showed on this launch. Any other lapse is a failure.
  const Precedent *Original = nullptr;
};

struct Fault {
  enum class Kind {
    Unmodelled, ///< Not the kernel's fault: an instruction or external call that the executor lacks.
    StepLimit,
    BadLaunch, ///< The driver would refuse it: block shape, shared memory, argument sizes.
    OutOfBounds,
    Misaligned,
    InFlight, ///< An access to the source or destination of a copy that has not been waited for.
    Race,
    Uninitialised,
    Deadlock,
    Protocol, ///< A misused barrier, mbarrier, fence or multicast address.
    Trap,
  };
  Kind What = Kind::Trap;
  std::string Message; ///< One sentence: the cause, the memory by name, and the threads.
  SourceChain Where;
  SourceChain Other;              ///< The earlier access, for faults that have two.
  Hazard Excuse = Hazard::None;   ///< Which hazard it is, if any.
  std::optional<unsigned> Buffer; ///< For a bad address in or near one of Launch::Buffers: which.
  int64_t Offset = 0;             ///< And how many bytes past its start, which may be outside it on either side.
  /// Whether the bytes are shared memory, and for Race and InFlight, whether both accesses write them.
  bool InShared = false, BothWrite = false;
};

/// What the instructions of one kind, from one place in the source, did to memory.
struct MemoryUse {
  using Kind = Transfer;
  /// A copy that only fills with zeros reads nothing.
  using Effect = MemoryEffect;
  using enum MemoryEffect;

  SourceChain Where; ///< Without the calls that the PTX leaves in doubt.
  Kind What = Kind::Plain;
  uint8_t Effects = 0;
  unsigned Bytes = 0; ///< What one thread moves with a load, store, cp.async or st.async; 0 for the rest.
};

/// An instruction that a launch may or may not reach: one that uses memory, or a branch that can go either way.
struct Point {
  enum Way : uint8_t { Jumps = 16, FallsThrough = 32 };

  uint32_t Instruction = 0; ///< Index into Run::Reached.
  bool IsBranch = false;
  bool Placed = false; ///< Whether Use.Where is the whole chain, beyond doubt.
  MemoryUse Use;       ///< With all the effects that it may have.
};

struct Run {
  std::optional<Fault> Failure;
  std::vector<Bytes> Buffers;      ///< As Launch::Buffers, after the run. Pointer slots are as they were given.
  std::vector<Variable> Variables; ///< Every `__device__` variable that the kernel can reach, after the run.
  /// For each buffer, one flag a byte: whether any thread read or wrote it.
  std::vector<std::vector<bool>> Touched;
  std::vector<llvm::BitVector> Written; ///< Likewise, whether any wrote it. Empty for a buffer that none wrote.
  std::vector<MemoryUse> Uses;
  std::vector<uint8_t> Reached; ///< By instruction: its effects on memory, and each Point::Way that it went.
  std::map<SourceChain, Wavefronts> SharedTraffic; ///< The chains are as MemoryUse::Where.
  std::map<SourceChain, GlobalTraffic> Traffic;    ///< Likewise. A round trip counts at the load that was waited for.
  uint64_t Issued = 0;                             ///< Instructions, with the lanes that run one together counted once.
  /// For each backward branch, the most times that a warp took it with no other in between.
  std::map<uint32_t, uint32_t> Trips;
  bool UsedAsync = false; ///< If not, Schedule::Copies made no difference.
  uint64_t Steps = 0;
  uint64_t Work = 0;                ///< All that counted against the step limit, also in the runs that were repeated.
  uint64_t Barriers = 0;            ///< The most that one thread executed, of any kind, `__syncwarp` included.
  unsigned DynamicSharedUsed = 0;   ///< One past the highest byte of dynamic shared memory that was asked for.
  std::vector<Fault> Tolerated;     ///< The first fault of each tolerated hazard that occurred.
  std::vector<std::string> Printed; ///< The text of each `printf`, sorted, since threads have no order.
  std::vector<Fault> Lapses;        ///< The first of each kind, and of global races the first in each buffer.
  Precedent Shown;
};

/// What the PTX says about how a kernel is launched.
struct KernelFacts {
  std::vector<uint64_t> ParameterBytes;
  uint64_t StaticSharedBytes = 0;
  bool UsesDynamicShared = false;
  uint64_t MaxThreads = 1024;
  std::optional<Dim3> RequiredBlock;
  Dim3 Cluster;
  /// The host sets the cluster's shape, and the kernel can tell: Launch::Cluster matters.
  bool DependsOnLaunchCluster = false;
  bool NeedsLaunchCluster = false; ///< It cannot be launched without one.
  unsigned MaxClusterBlocks = 16;
  /// The `__device__` and `__constant__` variables that Launch::Variables can set, as zeros of the right size.
  std::vector<Variable> Variables;
};

/// A parsed PTX file. One module can run launches on several threads at once.
class Module {
public:
  /// Fails only on text that is not PTX. An unknown instruction is a fault when it is executed.
  static llvm::Expected<Module> parse(llvm::StringRef Ptx);
  Module(Module &&) noexcept;
  Module &operator=(Module &&) noexcept;
  ~Module();

  /// The mangled names of the kernels.
  std::vector<std::string> kernels() const;
  /// As MemoryUse::Where, for each instruction of the kernel and its callees that can write shared memory.
  std::set<SourceChain> sharedWrites(llvm::StringRef Kernel) const;
  /// Of the kernel and its callees.
  std::vector<Point> points(llvm::StringRef Kernel) const;
  /// Empty if there is no such kernel.
  std::optional<KernelFacts> facts(llvm::StringRef Kernel) const;
  Run run(llvm::StringRef Kernel, const Launch &Given, const Schedule &Plan) const;

  struct Program;

private:
  explicit Module(std::unique_ptr<Program> Parsed);
  std::unique_ptr<Program> Code;
};

} // namespace memlift::cpu
