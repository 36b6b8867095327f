// What accesses to global memory cost, summed over the warps of a run.
#pragma once

#include <cstdint>

namespace memlift {

struct GlobalTraffic {
  uint64_t Sectors = 0;    ///< Of 32 bytes, counted anew for each request.
  uint64_t RoundTrips = 0; ///< The times that a warp had nothing to do but wait for a load.

  bool operator==(const GlobalTraffic &) const = default;
  void operator+=(const GlobalTraffic &More) {
    Sectors += More.Sectors;
    RoundTrips += More.RoundTrips;
  }
};

} // namespace memlift
