// A copy that can be started now and waited for later, whichever instruction makes it.
#pragma once

#include "rules/plan/Planning.h"
#include "rules/tiles/WaitPoint.h"

namespace memlift {

struct AsyncSite {
  CopySite Site;
  WaitPoint Wait;
  std::optional<Reason> Assumption;
};

OrReason<AsyncSite> matchAsyncSite(const Planning &Plan, Kernel &In, const Node &Store);

/// What it rests on that the copies stay in flight until the wait.
Grounds groundsOf(const SourceText &Source, ArrayRef<CopySite> Sites, WaitPoint Wait, bool AssumesApart);

} // namespace memlift
