// Empties L2 before a timed run.
#pragma once

#include "tool/verify/gpu/runner/Device.h"

namespace memlift::gpu {

/// Writing a large buffer evicts all that L2 held, but leaves lines that the timed kernel would have to write back. So
/// a kernel then reads a second buffer, which leaves clean ones.
class CacheFlush {
public:
  explicit CacheFlush(const Device &Gpu) : Gpu(Gpu), Reader(Gpu.Cuda) {}

  /// Memory owns the buffers. A second call does nothing.
  llvm::Error prepare(LaunchMemory &Memory);
  /// Besides emptying L2, this keeps the GPU busy while the host queues the next launch, so its latency is not timed.
  llvm::Error enqueue();
  /// If not, the driver cannot compile PTX, and the lines stay dirty.
  bool leavesClean() const { return Reader.Function; }

private:
  const Device &Gpu;
  LoadedKernel Reader;
  DeviceAddress Written = 0, Read = 0;
  unsigned Blocks = 0;
};

} // namespace memlift::gpu
