// The text of a padded tile: each use of the row length grows, and no line is added.
#pragma once

#include "rules/edit/EditList.h"
#include "rules/pad-tile/Layout.h"

namespace memlift::padding {

/// The edits that add so many elements to each row, given the tile's layout in every instantiation.
OrReason<EditList> padRows(Program &Unit, const SourceText &Source, ArrayRef<Layout> Layouts, int64_t Elements);

} // namespace memlift::padding
