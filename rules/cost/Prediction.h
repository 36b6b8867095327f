// What the cost model says of a rewrite.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace memlift {

/// What takes most of a kernel's time.
enum class Bound : uint8_t { Latency, Dram, L2, Shared, Issue, Arithmetic };

/// The spelling in JSON, such as "latency".
llvm::StringRef boundName(Bound Value);
/// It completes "bound by": "the latency of its loads".
llvm::StringRef describeBound(Bound Value);

struct Prediction {
  double Speedup = 1;       ///< The geometric mean over the launches.
  double Worst = 1;         ///< At the launch that gains least.
  Bound Before = {};        ///< Of the kernel without the rewrite, at the launch that gains most.
  bool KnowsLaunch = false; ///< If not, the launches are a small and a large grid.
  /// The gain is beyond the model's error, and no launch is in danger of a loss.
  bool Pays = false;
  /// Of two rewrites, take the one with more: the logarithm of Speedup, less what risk and a longer diff cost.
  double Merit = 0;
  bool IsSkipped = false; ///< The model was not asked, so there are no figures to show.
  bool operator==(const Prediction &) const = default;
};

} // namespace memlift
