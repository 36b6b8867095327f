// What one block of a kernel does at one launch.
#pragma once

namespace memlift {

struct Workload {
  double Blocks = 0;
};

} // namespace memlift
