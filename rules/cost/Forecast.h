// In: what a kernel does at some launches, and what a rewrite changes. Out: the predicted gain.
// A forecast is a plain value, so `fix` asks again once ptxas has said what the kernel takes.
#pragma once

#include "rules/cost/Change.h"
#include "rules/cost/Prediction.h"

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <optional>
#include <string>

namespace memlift {

struct Workload;

/// Of one instantiation of a kernel. To store it, include Workload.h.
struct Forecast {
  std::string Symbol; ///< As in Finding::Symbols.
  std::shared_ptr<const std::vector<Workload>> Launches;
  Change Earlier; ///< The rewrites of this phase that were accepted before this one.
  Change Made;
};

/// What the compiler made of a kernel.
struct Built {
  unsigned Registers = 0;
  uint64_t SharedBytes = 0;                ///< The static ones.
  uint64_t LocalBytes = 0;                 ///< Spills, and arrays that could not stay in registers.
  std::optional<double> SharedReadWidth{}; ///< The mean bytes of its reads of shared memory.
  unsigned LoadsInFlight = 0; ///< The most loads for shared memory that a warp starts before it waits, or 0.
  unsigned LoopLoads = 0;     ///< The global loads for each round trip, in the loop that has most, or 0.
  unsigned WidestGlobal = 0;  ///< The most bytes for a lane in one global load or store, or 0.
};

/// For one text with several instantiations, or built for several architectures: it pays if one gains and none loses.
Prediction combine(llvm::ArrayRef<Prediction> Parts);

/// For rewrites of which each was predicted on the result of the one before.
Prediction compose(llvm::ArrayRef<Prediction> Steps);

} // namespace memlift
