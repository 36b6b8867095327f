// A multicast object, with one replica on each of the first GPUs. All are mapped for the GPU that runs the kernel.
#pragma once

#include "tool/verify/gpu/Driver.h"

#include <functional>
#include <vector>

namespace memlift::gpu {

class MulticastGroup {
public:
  explicit MulticastGroup(const Driver &Cuda) : Cuda(Cuda) {}
  MulticastGroup(const MulticastGroup &) = delete;
  ~MulticastGroup();

  /// The error says what the machine lacks.
  llvm::Error create(unsigned Count, size_t LeastBytes);

  DeviceAddress Address = 0;
  std::vector<DeviceAddress> Replicas;

private:
  llvm::Expected<DeviceAddress> map(MemoryHandle Memory);

  const Driver &Cuda;
  size_t Size = 0, Granule = 0;
  std::vector<std::function<void()>> Undo;
};

} // namespace memlift::gpu
