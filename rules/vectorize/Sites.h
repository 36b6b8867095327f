// In: a kernel. Out: the sites of memlift-vectorize, and a proposal for each.
// There are two kinds: a few statements with runs of adjacent elements, and a thread's loop.
#pragma once

#include "rules/streams/Batching.h"

#include <numeric>

namespace memlift::vectors {

/// All of a run is in registers at once. A loop over a longer one goes in batches.
constexpr unsigned MostRunBytes = 128;

/// What one instruction moves of so many adjacent bytes, as detail::adjacent_elements has it.
inline unsigned pieceOf(unsigned Bytes) { return std::gcd(Bytes, WideBytes); }

/// What the check has to see: a wide load, or a wide store.
SiteProof proofOf(Node::Kind What);

// Straight.cpp
void findRuns(Planning &Plan, Kernel &In);
void proposeRuns(Planning &Plan, ArrayRef<Occurrence> Site);

// Loops.cpp
void findLoops(Planning &Plan, Kernel &In);
void proposeLoop(Planning &Plan, ArrayRef<Occurrence> Site);
/// What a loop's body reads its counter from.
const Object &counterOf(const KernelModel &Model, const Node &Loop, const Trips &Header);

// Dealing.cpp
/// Whether the counter starts at threadIdx.x plus something that the threads along x have alike.
bool startsAtThread(Arithmetic &Values, const Node &Loop, const Trips &Header);
/// Why another thread of the block cannot run a trip. That the trips do not meet in memory is left to Reordering.h.
std::optional<Reason> checkDealing(Kernel &In, const ThreadLoop &Loop);

} // namespace memlift::vectors
