// The figures of a GPU that the cost model works with.
#pragma once

namespace memlift {

/// Fitted.def says what each is. They are used for every architecture.
struct FittedConstants {
#define FITTED(Name, Value, Before, What) double Name = Value;
#include "rules/cost/Fitted.def"
#undef FITTED
};

struct Machine {
  unsigned Arch = 0;
  double Multiprocessors = 0, Megahertz = 0;
  double DramGigabytes = 0; ///< A second.
  /// What a multiprocessor does in a cycle: lanes of 32-bit and 64-bit floats, and 16-bit multiply-adds of matrices.
  double FloatLanes = 0, DoubleLanes = 0, TensorRate = 0;
  FittedConstants Fit;
};

/// An architecture that is not in the table has the figures of the nearest older one.
Machine machineFor(unsigned Arch);

} // namespace memlift
