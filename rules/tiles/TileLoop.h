// Loops of the form: fill shared memory, block barrier, compute.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

struct Tile {
  const Object *Memory = nullptr;
  SmallVector<const Node *> Stores; ///< All of the load phase's writes to it.
};

struct TileLoop {
  const Node *Loop = nullptr;
  const Node *Barrier = nullptr; ///< The statement that ends the load phase.
  Span Phase;                    ///< From the barrier before it, or the top of the body, to Barrier.
  SmallVector<Tile, 2> Tiles;
  SmallVector<const Node *> Exits; ///< The breaks and returns that end the loop.
  SmallVector<const Node *> Skips; ///< The continues by which the whole block passes over a tile.
  /// The calls whose statements the loader and the loop share out, like those of the loop's own body. Callers first.
  SmallVector<const Node *> Split;

  const Frame &host() const { return *Loop->In; }
  bool inPhase(const Node &Step) const { return Phase.contains(Step.Index); }
};

/// The innermost loop round a fill in which threads wait for each other, or null.
const Node *synchronisedLoopOf(const KernelModel &Model, const Node &Fill);

/// Fill is the loop's first store to shared memory of something from global memory.
OrReason<TileLoop> matchTileLoop(const KernelModel &Model, const Node &Loop, const Node &Fill);

} // namespace memlift
