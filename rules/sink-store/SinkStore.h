// In: a loop, and the cells that are to wait in registers. Out: the text that hands both to memlift::in_registers.
#pragma once

#include "rules/analysis/Reordering.h"
#include "rules/plan/Planning.h"
#include "rules/sink-store/Cells.h"

namespace memlift {

struct Sinking {
  SmallVector<const Cell *, 2> Kept;
  Reordering Order;
};

/// Rewrite.cpp
std::optional<Reason> checkText(const SourceText &Source, const KernelModel &Model, const Node &Loop, const Cell &Own);
/// Whether the two have one type in every build.
bool hasTypeOf(const Cell &Own, const Expr &Place, const Frame &Host);
OrReason<EditList> rewrite(Planning &Plan, const KernelModel &Model, const Node &Loop, const Sinking &Planned);
/// What the check has to see of registers that are stored, or only loaded.
SiteProof proofOfKept(bool IsWritten);

/// Joining.cpp. A Rule::Join.
void keepInBatches(Batching &Batches);

} // namespace memlift
