// Copies into a tile that can go a row at a time, alone or as a pipeline's loader.
#pragma once

#include "rules/edit/CallTreeEdits.h"
#include "rules/tiles/Rows.h"

namespace memlift {

struct BulkCopy {
  CopySite Site;
  Row Moved;
  Span Window;
  std::optional<Reason> Assumption;
};

/// Window is from the block barrier before the copy to its wait, which makes the proxy fence.
OrReason<BulkCopy> matchBulkCopy(Arithmetic &Values, const SourceText &Source, const CopySite &Site, Span Window);

/// Whether it is the same copy with these values.
bool holdsFor(Arithmetic &Values, const SourceText &Source, const BulkCopy &Copy);

/// Makes the copies through the memlift::bulk_rows of that name. Their tiles are the caller's to align.
void writeBulkCopies(const SourceText &Source, ArrayRef<BulkCopy> Copies, StringRef Rows, CallTreeEdits &Calls);

} // namespace memlift
