// The last place at which a thread can wait for an async copy.
#pragma once

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Overlap.h"
#include "rules/model/SourceText.h"

namespace memlift {

/// A gap between the statements of a block.
struct WaitPoint {
  const Node *Block = nullptr;
  unsigned Position = 0; ///< The wait goes before this child, or last if there is none.

  const Node *next() const { return Position < Block->Children.size() ? Block->Children[Position] : nullptr; }
  /// The index of the first node that runs after the wait.
  unsigned index() const { return next() ? next()->Index : Block->End; }
};

OrReason<WaitPoint> findWaitPoint(Arithmetic &Values, const SourceText &Source, const CopySite &Site,
                                  DynamicArrays Layout);

} // namespace memlift
