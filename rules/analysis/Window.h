// What can run next to a statement with no block barrier in between, and so at the same time in another thread.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

using Steps = SmallVector<const Node *>;

/// The accesses to memory in these parts, and whatever orders them across blocks.
Steps effectsIn(const KernelModel &Model, std::initializer_list<Span> Parts);

/// Each includes the statement's own effects if a loop can run it again before a barrier.
Steps effectsBefore(const KernelModel &Model, const Node &Statement);
Steps effectsAfter(const KernelModel &Model, const Node &Statement);

/// Whether a barrier between the two can matter.
bool conflict(ArrayRef<const Node *> First, ArrayRef<const Node *> Second);

} // namespace memlift
