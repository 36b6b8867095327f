// Loops of the form: fill shared memory, block barrier, compute.
#pragma once

#include "rules/analysis/Fission.h"

namespace memlift {

struct Tile {
  const Object *Memory = nullptr;
  SmallVector<const Node *> Stores; ///< All of the load phase's writes to it.
};

struct TileLoop : LoopRegion {
  const Node *Barrier = nullptr; ///< The statement that ends the load phase. It may be a vote.
  Span Phase;                    ///< From the barrier before it, or the top of the body, to Barrier.
  SmallVector<Tile, 2> Tiles;

  bool inPhase(const Node &Step) const { return Phase.contains(Step.Index); }
};

/// Fill is the loop's first store to shared memory of something from global memory.
OrReason<TileLoop> matchTileLoop(const KernelModel &Model, const Node &Loop, const Node &Fill);

/// The global loads whose values go into the tile, without those that are part of another's address.
SmallVector<const Node *> loadsInto(const KernelModel &Model, const TileLoop &Loop, const Tile &Filled);

} // namespace memlift
