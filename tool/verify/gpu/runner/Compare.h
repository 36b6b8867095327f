// In: two runs of bytes, on the GPU or on the host. Out: how many differ, and the first.
#pragma once

#include "tool/verify/gpu/runner/Device.h"

namespace memlift::gpu {

struct Mismatch {
  uint64_t Count = 0, First = 0;
};

/// Of two runs of the same length.
Mismatch compareBytes(llvm::ArrayRef<uint8_t> One, llvm::ArrayRef<uint8_t> Other);

/// Compares with a kernel, and copies back only its two numbers. If the driver compiles no PTX, it copies back both
/// runs.
class DeviceComparer {
public:
  explicit DeviceComparer(const Driver &Cuda) : Cuda(Cuda), Kernel(Cuda) {}

  /// Memory owns the place for the two numbers.
  llvm::Error prepare(LaunchMemory &Memory);
  llvm::Expected<Mismatch> compare(DeviceAddress One, DeviceAddress Other, uint64_t Size);

private:
  const Driver &Cuda;
  LoadedKernel Kernel;
  DeviceAddress Tally = 0;
};

} // namespace memlift::gpu
