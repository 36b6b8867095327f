// Which pairs of a thread's accesses a motion may put in another order, and what forbids it outright.
#pragma once

#include "rules/analysis/Reordering.h"

namespace memlift {

/// First may run before Second in the original, and the two may meet. One is a write.
struct Crossing {
  const Node *First, *Second;
  bool InOneTrip = false; ///< Of every loop round both.
  bool AcrossTrips = false;
  const Node &write() const { return *(First->What == Node::Write ? First : Second); }
  const Node &other() const { return *(First->What == Node::Write ? Second : First); }
};

/// A read in a loop of the window that may wait for another block: of one address, in a way that the compiler keeps.
const Node *findPoll(const KernelModel &Model, Span Window);

/// Why nothing may move in the window.
std::optional<Reason> checkSynchronisation(const KernelModel &Model, const Motion &Moved);

/// All that the arithmetic cannot keep apart. Those that it can are added to Proved.
std::vector<Crossing> findCrossings(Arithmetic &Values, const Motion &Moved, std::vector<Reordering::Proved> &Proved);

} // namespace memlift
