// A tile loop, the loads whose next addresses are prefetched, and the slice that works those out.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/edit/EditList.h"
#include "rules/tiles/TileLoop.h"

namespace memlift::prefetch {

struct Lookahead {
  TileLoop Loop;
  Fission Parts; ///< Its fetches are only prefetched. Its reads are those that the loader really makes.
  unsigned LineBytes = 0;
};

/// The address of what the load reads.
OrReason<std::string> spellAddress(const SourceText &Source, const Fetch &Load);

OrReason<EditList> rewrite(Program &Unit, const SourceText &Source, const KernelModel &Model, const Lookahead &Planned);

} // namespace memlift::prefetch
