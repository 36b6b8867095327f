// The text of widened copies.
#pragma once

#include "rules/analysis/Widening.h"
#include "rules/edit/CallTreeEdits.h"

namespace memlift {

/// The widenings among Sites whose text can be edited.
std::vector<WideCopy> planWideCopies(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites);

/// Makes every site asynchronous, in Calls. The run-time tests go to Outside. Returns the statements that a wide copy
/// has swallowed, for the caller to remove.
SmallVector<const Node *> writeCopies(Program &Unit, const SourceText &Source, ArrayRef<CopySite> Sites,
                                      ArrayRef<WideCopy> Wide, CallTreeEdits &Calls, EditList &Outside);

/// Whether the variable is declared with less alignment than a wide copy needs.
bool isUnaligned(const VarDecl &Tile);

/// Gives a static shared variable an alignment, which holds for the others of its declaration too.
void alignTile(const SourceText &Source, const VarDecl &Tile, unsigned Bytes, EditList &Edits);

} // namespace memlift
