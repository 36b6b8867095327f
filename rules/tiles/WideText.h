// The text of widened copies.
#pragma once

#include "rules/builds/Grounds.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/tiles/Strides.h"

namespace memlift {

/// The widenings among Sites whose text can be edited.
std::vector<WideCopy> planWideCopies(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites, bool InStages);

/// Adds to Wide the halo loops of those Sites that it does not cover, or says why there is none.
std::optional<Reason> addHaloLoops(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites,
                                   std::vector<WideCopy> &Wide);

/// A loop of the host, some of whose statements are copied into a loader. The host's edits in Calls are for that copy.
struct LoaderText {
  const Node *Loop;
  llvm::SetVector<const Node *> &Statements; ///< Loses those that widening makes needless.
};

/// Makes every site asynchronous, in Calls. With a Loader, the host's edits outside its loop go to Outside.
void writeCopies(Program &Unit, const SourceText &Source, const KernelModel &Model, ArrayRef<CopySite> Sites,
                 ArrayRef<WideCopy> Wide, CallTreeEdits &Calls, EditList &Outside, const LoaderText *Loader = nullptr,
                 ArrayRef<StridedLoop> Unrolled = {});

} // namespace memlift
