// The copies of a rewrite, as the cost model is told of them.
#pragma once

#include "rules/cost/Change.h"
#include "rules/plan/Knobs.h"
#include "rules/tiles/BulkCopies.h"
#include "rules/tiles/TileLoop.h"
#include "rules/tiles/Widening.h"

namespace memlift {

/// A widened copy is taken to pass its run-time test.
void addAsyncCopies(Change &Makes, const Knobs &Site, ArrayRef<CopySite> Copies, ArrayRef<WideCopy> Wide);
void addBulkCopy(Change &Makes, const Node &Store, const Node &Load, const Row &Moved);
/// The stores into the tile that one of the fetches feeds.
void addFetches(Change &Makes, const KernelModel &Model, const TileLoop &Loop, const Tile &Filled,
                ArrayRef<Fetch> Fetches, MovedCopy::Mover By, unsigned Bytes = 0);
void addDroppedBarrier(Change &Makes, const KernelModel &Model, const Node &Statement);

} // namespace memlift
