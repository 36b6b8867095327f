// A copy that can be started now and waited for later, whichever instruction makes it.
#pragma once

#include "rules/Rule.h"
#include "rules/async-copy/WaitPoint.h"

namespace memlift {

struct AsyncSite {
  CopySite Site;
  WaitPoint Wait;
  std::optional<Reason> Assumption;
};

OrReason<AsyncSite> matchAsyncSite(const Planning &Plan, Kernel &In, const Node &Store);

/// Whether the node reads global memory for something other than these copies.
bool isOtherLoad(ArrayRef<CopySite> Sites, const Node &Step);

} // namespace memlift
