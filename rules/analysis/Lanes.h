// Stores to single lanes of a vector that a local holds.
#pragma once

#include "rules/analysis/CopySite.h"

namespace memlift {

/// Write is one of Vector's. An alias serves for nothing but such stores.
std::optional<LaneStore> matchLaneStore(const KernelModel &Model, const Object &Vector, const Node &Write);

/// Whether the write is an assignment, and all of a statement in the function that has the local.
bool isAssignmentStatement(const Node &Write, const Object &Local);

} // namespace memlift
