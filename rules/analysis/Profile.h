// In: a kernel, and the launches that it is expected to get. Out: what a block does at each, for the cost model.
// All of it is an estimate, so no proof may rest on it.
#pragma once

#include <memory>
#include <vector>

namespace memlift {

struct Kernel;
struct Workload;

/// For the kernel's launches that are long enough to matter, or else for a small and a large grid. It is remembered.
std::shared_ptr<const std::vector<Workload>> workloadsOf(Kernel &In);
/// For those two grids, whatever is known.
std::vector<Workload> guessedWorkloadsOf(Kernel &In);

} // namespace memlift
