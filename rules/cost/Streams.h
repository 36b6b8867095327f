// In: a workload, and what rewrites do to its streams. Out: the accounts of the bodies that have nothing to do with a
// tile. It decides which trips run as rewritten, and Rounds.h what they take.
#pragma once

#include "rules/cost/Ledger.h"

namespace memlift {

/// Marks those bodies, and books their accesses of global memory. The barriers have been booked.
void addStreams(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known, Ledger &Books);

/// To the estimate from the source.
unsigned registersAddedBy(const Workload &Work, const Change &Made, const FittedConstants &Fit);

/// If Made is the first to need the warps' buffer: its share of the loops over rows, all of which could use that.
double bufferShareOf(const Workload &Work, const Change &Earlier, const Change &Made);

} // namespace memlift
