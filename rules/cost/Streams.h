// In: a workload, and what rewrites do to its streams. Out: the accounts of the bodies that have nothing to do with a
// tile. What counts there is the order of a thread's own loads and stores: which of them wait together.
#pragma once

#include "rules/cost/Ledger.h"

namespace memlift {

/// Marks those bodies, and books their accesses of global memory. The barriers have been booked.
void addStreams(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known, Ledger &Books);

/// To the estimate from the source.
unsigned registersAddedBy(const Change &Made, const FittedConstants &Fit);

} // namespace memlift
