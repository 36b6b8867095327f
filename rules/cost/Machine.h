// The figures of a GPU that the cost model works with.
#pragma once

namespace memlift {

struct FittedConstants;

struct Machine {
  unsigned Arch = 0;
  double Multiprocessors = 0, Megahertz = 0;
  double DramGigabytes = 0; ///< A second.
  /// What a multiprocessor does in a cycle: lanes of 32-bit and 64-bit floats, and 16-bit multiply-adds of matrices.
  double FloatLanes = 0, DoubleLanes = 0, TensorRate = 0;
  const FittedConstants *Fit = nullptr;
};

/// An architecture that is not in the table has the figures of the nearest older one.
Machine machineFor(unsigned Arch);

} // namespace memlift
