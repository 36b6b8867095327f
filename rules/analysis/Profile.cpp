#include "rules/analysis/Profile.h"

#include "rules/cost/Workload.h"

namespace memlift {

std::shared_ptr<const std::vector<Workload>> workloadsOf(Kernel &) { return std::make_shared<std::vector<Workload>>(); }

} // namespace memlift
