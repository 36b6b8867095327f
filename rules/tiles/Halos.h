// Tiles whose rows are not made of whole 16-byte pieces, as those with a halo. Such a tile can take wide copies once it
// is a memlift::halo_tile, which moves its rows apart and keeps the meaning of `tile[y][x]` and of nothing else.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/edit/EditList.h"
#include "rules/tiles/Widening.h"

namespace memlift {

/// The subscripts of an access that is written `tile[y][x]`, where the tile is named.
struct TileElement {
  const DeclRefExpr *Tile;
  const Expr *Line, *Y, *X; ///< Line is `tile[y]`.
};
std::optional<TileElement> matchTileElement(const Node &Access);

/// Why the tile of a HaloLoop cannot have its new layout, once other tiles have grown by Added bytes.
std::optional<Reason> checkHaloTile(Kernel &In, const SourceText &Source, const WideCopy &Copy, uint64_t Added);
/// Gives the tile its new type. Its name is left as it is.
void declareHalo(const SourceText &Source, const WideCopy &Copy, EditList &Edits);

/// Tells the cost model of the rows that the HaloLoops among these move apart.
void addHaloLayouts(Change &Makes, const KernelModel &Model, ArrayRef<WideCopy> Wide);
/// By how much the tiles of the HaloLoops among these grow.
uint64_t bytesAddedByHalos(ArrayRef<WideCopy> Wide);

} // namespace memlift
