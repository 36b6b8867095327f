// In: the buffers and variables after a run. Out: where they differ from those after the original's first run.
#pragma once

#include "tool/verify/gpu/runner/Compare.h"
#include "tool/verify/gpu/runner/Spread.h"

namespace memlift::gpu {

class Reference {
public:
  Reference(const Driver &Cuda, const StoredLaunch &Given, LaunchMemory &Memory)
      : Cuda(Cuda), Given(Given), Memory(Memory), Comparer(Cuda) {}

  /// Keeps what the run that has just ended left. The buffers stay on the GPU.
  llvm::Error record(const LoadedKernel &Original);
  /// Of the buffers, it copies back only those that differ and may hold sums.
  llvm::Expected<std::vector<Difference>> compare(const LoadedKernel &Version);

private:
  llvm::Error compareBuffer(size_t Index, std::vector<Difference> &Found);
  void compareVariable(size_t Index, llvm::ArrayRef<Region> Now, std::vector<Difference> &Found) const;

  const Driver &Cuda;
  const StoredLaunch &Given;
  LaunchMemory &Memory;
  DeviceComparer Comparer;
  std::vector<DeviceAddress> Buffers;
  std::map<size_t, Bytes> Downloaded; ///< By the index into Buffers.
  std::vector<Region> Variables;
};

} // namespace memlift::gpu
