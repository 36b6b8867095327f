// What a kernel takes of a multiprocessor, from ptxas's report, its PTX and its machine code.
#pragma once

#include "tool/verify/Launch.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <optional>
#include <string>

namespace memlift {

struct Resources {
  unsigned Registers = 0;
  unsigned DebugRegisters = 0; ///< Under `-G`, if the build has that. The other figures are always without it.
  unsigned SharedBytes = 0;    ///< The static ones, and those of tiles that a rewrite has moved to dynamic memory.
  unsigned LocalBytes = 0;     ///< The stack frame, which holds the spills.
  unsigned SpillBytes = 0;     ///< What its spill stores write.
  /// The mean bytes a thread of its instructions that read shared memory, or 0. Nothing for an unknown architecture.
  std::optional<double> SharedReadWidth;
  unsigned LoadsInFlight = 0; ///< The most loads for shared memory that a warp starts before it waits, or 0.
  unsigned LoopLoads = 0;     ///< The global loads for each round trip, in the loop that has most, or 0.
  unsigned WidestGlobal = 0;  ///< The most bytes for a lane in one global load or store, or 0.

  // From its PTX, with all that it calls.
  std::string Symbol;                 ///< Empty for a function that is no kernel.
  std::optional<unsigned> MaxThreads; ///< As `__launch_bounds__` says.
  bool UsesDynamicShared = false;
  bool CallsUnseen = false;  ///< A function of another file, or one through a pointer.
  bool WaitsForGrid = false; ///< It may wait for another block, which then has to be resident too.

  Relaunch Host; ///< From its host code, if a rewrite has changed its launches.
  /// The dynamic shared memory that SharedBytes does not count, where the original's launch gives this much.
  uint64_t dynamicBytes(unsigned Own) const { return Host.TileBytes ? 0 : Host.sharedBytes(Own); }
};

/// Reads the output of `ptxas -v`. The keys are demangled, since a symbol can differ between two builds.
std::map<std::string, Resources> readResources(llvm::StringRef Report);

llvm::Error addPtxTraits(std::string Ptx, std::map<std::string, Resources> &Functions);

/// Reads the output of `nvlink -v`, in which a kernel has at least the registers of all that it calls.
void addLinkedRegisters(llvm::StringRef Report, std::map<std::string, Resources> &Functions);

/// Only machine code shows how ptxas has merged reads and ordered loads. Arch is 90 for sm_90.
llvm::Error addMachineCodeTraits(llvm::StringRef Cubin, unsigned Arch, std::map<std::string, Resources> &Functions);

} // namespace memlift
