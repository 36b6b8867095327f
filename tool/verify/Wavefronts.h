// What bank conflicts cost: the passes through shared memory that a run took, and the fewest it could have taken.
#pragma once

#include <cstdint>

namespace memlift {

struct Wavefronts {
  uint64_t Actual = 0, Ideal = 0;

  uint64_t excess() const { return Actual - Ideal; }
  void operator+=(const Wavefronts &More) {
    Actual += More.Actual;
    Ideal += More.Ideal;
  }
};

} // namespace memlift
