// What the runs of an original have shown, and so what a run of its rewrite is held to.
// Some rules cannot be judged from one kernel: what an earlier grid writes, or whether a race was there before.
#pragma once

#include "llvm/ADT/BitVector.h"

#include <map>
#include <set>
#include <string>

namespace memlift::cpu {

/// Faults that working kernels often have. A rewrite can be held to "none that the original lacks".
enum class Hazard : uint8_t {
  None,
  // These stop a run unless Schedule::Tolerate holds them.
  SameValueWrites,    ///< Threads write the same bytes to one slot of shared memory with no barrier between them.
  WithinWarp,         ///< Threads of one warp share memory with no `__syncwarp`.
  UninitialisedValue, ///< A value from shared memory that nothing wrote is used. It reads as zero.
  // The rest are lapses. They stop only a run whose Schedule::Original lacks them.
  GlobalRace,          ///< A race in global memory, or `ld.global.nc` of what the kernel writes.
  UnfencedProxy,       ///< No proxy fence lies between an access and a bulk copy or `multimem.st`.
  LiveMbarrier,        ///< An mbarrier is overwritten or initialised again with no `mbarrier.inval`.
  DivergentBarrier,    ///< The lanes of a warp reach an aligned barrier, such as `__syncthreads`, in different places.
  UninitialisedLocal,  ///< A thread computes with a variable of its own that nothing wrote. It reads as zero.
  UndeclaredAlignment, ///< An access needs more alignment than its `__device__` or `__constant__` variable declares.
  CustomaryOrder,      ///< The order rests on custom, not on the PTX manual: see Customs in State.h.
};

constexpr bool isLapse(Hazard Which) { return Which >= Hazard::GlobalRace; }

struct Precedent {
  /// The masks have a bit a byte, or are empty.
  struct Memory {
    bool Races = false;
    bool RepeatsStores = false;              ///< Threads store the same value to one place, with nothing to order them.
    llvm::BitVector Undefined;               ///< Given a copy of uninitialised bytes, such as a structure's padding.
    llvm::BitVector ReadEarly, WrittenEarly; ///< Before `griddepcontrol.wait`.
  };
  /// By a buffer's index and name. Variables share one index.
  std::map<std::pair<unsigned, std::string>, Memory> Memories;
  std::set<Hazard> Lapses;
  bool AwaitsGrid = false;    ///< It has a `griddepcontrol.wait`.
  bool AcquiresFlags = false; ///< It hands data over by a flag, with the acquire that the manual asks for.
  bool ReleasesToSystem = false, AcquiresFromSystem = false;
  bool ReleasesToDevice = false; ///< Or to the system.
  bool PollsDevice = false;      ///< A strong read takes another cluster's write, which nothing orders before it.

  /// Adds what another schedule of the same launch showed.
  void add(const Precedent &Other);
};

} // namespace memlift::cpu
