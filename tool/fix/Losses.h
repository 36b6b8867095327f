// In: what one kernel takes of a multiprocessor before and after its rewrite, on one architecture.
// Out: the ways in which it got worse that overlapping its copies cannot be expected to make up for.
#pragma once

#include "tool/project/Resources.h"
#include "tool/verify/Target.h"
#include "tool/verify/Wavefronts.h"

#include <optional>
#include <vector>

namespace memlift {

struct Footprint {
  Resources Used;
  std::optional<unsigned> ResidentBlocks; ///< Nothing if the block size is unknown.
};

struct Loss {
  enum class Kind {
    LocalMemory,
    SharedReads,
    ResidentBlocks,
    Wavefronts,
    Time,
    LargestBlock,
    GridResidency,
    SharedLimit
  } Cause;
  Target Arch;
  std::string Change; ///< Such as "raises its local memory from 0 to 16 bytes".

  /// A launch that worked may now fail, which no gain makes up for.
  bool breaksLaunch() const { return Cause >= Kind::LargestBlock; }
  /// The spelling in reports, such as "local-memory".
  llvm::StringRef causeName() const;
  /// Such as "on sm_80 it raises its local memory from 0 to 16 bytes".
  std::string describe() const { return "on " + Arch.name() + " it " + Change; }
};

std::vector<Loss> lossesBetween(const Footprint &Before, const Footprint &After, const Target &Arch,
                                unsigned BlockThreads);

/// For a rewrite that a GPU has timed as slower.
Loss slowdown(double Speedup, const Target &Arch);

/// A new layout costs shared memory or instructions, which only fewer conflicts make up for.
std::optional<Loss> futileLayout(const Wavefronts &Before, const Wavefronts &After, const Target &Arch);

} // namespace memlift
