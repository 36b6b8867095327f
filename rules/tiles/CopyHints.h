// The cache options of a site's asynchronous copies.
#pragma once

#include "rules/plan/Knobs.h"
#include "rules/tiles/Widening.h"

namespace memlift {

/// Whether the knobs let the site's copies be widened.
bool mayWiden(const Knobs &Site);

/// Offers the knobs that matter for these copies. Returns their last argument, which is empty for the defaults.
std::string chooseHints(Knobs &Site, ArrayRef<CopySite> Copies, ArrayRef<WideCopy> Wide);

} // namespace memlift
