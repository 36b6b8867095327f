// In: what one kernel takes of a multiprocessor before and after its rewrite, on one architecture.
// Out: the ways in which it got worse. They explain a decision, which the cost model makes: see Payoff.h.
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
    Prediction,
    LargestBlock,
    GridResidency,
    SharedLimit
  } Cause;
  Target Arch;
  std::string Change; ///< Such as "raises its local memory from 0 to 16 bytes".

  /// A launch that worked may now fail, which no gain makes up for.
  bool breaksLaunch() const { return Cause >= Kind::LargestBlock; }
  /// It was timed or counted in a run, so no prediction makes up for it.
  bool isObserved() const { return Cause == Kind::Time || Cause == Kind::Wavefronts; }
  /// The spelling in reports, such as "local-memory".
  llvm::StringRef causeName() const;
  /// A few words, for a comment in the source.
  llvm::StringRef excuse() const;
  /// Such as "on sm_80 it raises its local memory from 0 to 16 bytes".
  std::string describe() const { return "on " + Arch.name() + " it " + Change; }
};

std::vector<Loss> lossesBetween(const Footprint &Before, const Footprint &After, const Target &Arch);

/// For a rewrite that a GPU has timed as no faster.
Loss timedAt(double Speedup, const Target &Arch);

/// A new layout costs shared memory or instructions, which only fewer conflicts make up for.
std::optional<Loss> futileLayout(const Wavefronts &Before, const Wavefronts &After, const Target &Arch);

} // namespace memlift
