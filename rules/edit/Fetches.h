// The loads of a tile as expressions that a loader can repeat, while their statements stay in the loop.
#pragma once

#include "rules/analysis/Slice.h"
#include "rules/edit/EditList.h"

namespace memlift {

/// The global loads whose values go into the tile, without those that are part of another's address.
SmallVector<const Node *> loadsInto(const KernelModel &Model, const TileLoop &Loop, const Tile &Filled);

OrReason<Fetch> matchFetch(const KernelModel &Model, const SourceText &Source, TileLoop Loop, const Node &Load);

/// Whether one of Known stands for the same text in the same call.
bool isAmong(const Fetch &Load, ArrayRef<Fetch> Known);

/// Adds the calls that hold the loads to Loop.Split.
void splitCallsOf(ArrayRef<Fetch> Loads, TileLoop &Loop);

/// The statement, behind the conditions that lead to the load.
Snippet underGuards(const SourceText &Source, const Fetch &Load, Snippet Statement);

} // namespace memlift
