#include "tool/verify/gpu/runner/Multicast.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace memlift::gpu {

MulticastGroup::~MulticastGroup() {
  for (const std::function<void()> &Step : reverse(Undo))
    Step();
}

Expected<DeviceAddress> MulticastGroup::map(MemoryHandle Memory) {
  DeviceAddress At = 0;
  MEMLIFT_TRY(Cuda.ReserveAddresses(&At, Size, Granule, 0, 0));
  Undo.emplace_back([=, this] { Cuda.FreeAddresses.Function(At, Size); });
  MEMLIFT_TRY(Cuda.Map(At, Size, 0, Memory, 0));
  Undo.emplace_back([=, this] { Cuda.Unmap.Function(At, Size); });
  const MemoryAccess Access{.Device = Cuda.Device};
  MEMLIFT_TRY(Cuda.SetAccess(At, Size, &Access, 1));
  return At;
}

Error MulticastGroup::create(unsigned Count, size_t LeastBytes) {
  if (!Cuda.HasMulticastCalls)
    return createStringError("the driver is too old for multicast");
  int Present = 0;
  MEMLIFT_TRY(Cuda.CountDevices(&Present));
  std::vector<int> Devices(std::min<unsigned>(Count, Present));
  for (auto [Ordinal, Each] : enumerate(Devices)) {
    int Supported = 0;
    MEMLIFT_TRY(Cuda.GetDevice(&Each, Ordinal));
    MEMLIFT_TRY(Cuda.GetDeviceAttribute(&Supported, DeviceHasMulticast, Each));
    if (!Supported)
      return createStringError("GPU %zu has no multicast", Ordinal);
  }
  if (Devices.size() < Count)
    return createStringError("%u replicas need as many GPUs, and this machine has %d", Count, Present);

  MulticastProperties Wanted{.Devices = Count, .Size = LeastBytes};
  MEMLIFT_TRY(Cuda.GetMulticastGranule(&Granule, &Wanted, MulticastRecommendedGranule));
  Size = Wanted.Size = alignTo(LeastBytes, Granule);
  MemoryHandle Object = 0;
  MEMLIFT_TRY(Cuda.CreateMulticast(&Object, &Wanted));
  Undo.emplace_back([=, this] { Cuda.ReleaseMemory.Function(Object); });
  // Binding blocks until every device has been added.
  for (int Each : Devices)
    MEMLIFT_TRY(Cuda.AddToMulticast(Object, Each));
  for (int Each : Devices) {
    const MemoryProperties Where{.Device = Each};
    MemoryHandle Memory = 0;
    MEMLIFT_TRY(Cuda.CreateMemory(&Memory, Size, &Where, 0));
    Undo.emplace_back([=, this] { Cuda.ReleaseMemory.Function(Memory); });
    MEMLIFT_TRY(Cuda.BindMulticast(Object, 0, Memory, 0, Size, 0));
    Undo.emplace_back([=, this] { Cuda.UnbindMulticast.Function(Object, Each, 0, Size); });
    MEMLIFT_TRY(map(Memory).moveInto(Replicas.emplace_back()));
  }
  return map(Object).moveInto(Address);
}

} // namespace memlift::gpu
