// In: libcuda.so.1, opened at run time. Out: the few driver calls that a bundle needs, with failures as errors.
// The declarations repeat cuda.h, so that memlift builds without it; a test holds them against the real header.
#pragma once

#include "llvm/Support/Error.h"

#include <cstdint>

namespace memlift::gpu {

using DeviceAddress = uint64_t;
using Handle = void *; ///< A context, module, function, stream or event.
using MemoryHandle = uint64_t;

/// Members of cuda.h's enumerations.
enum DriverConstant {
  DeviceL2Bytes = 38,
  DeviceMajor = 75,
  DeviceMinor = 76,
  DeviceHasMulticast = 132,
  MulticastRecommendedGranule = 1,
  FunctionStaticSharedBytes = 1,
  FunctionMaxDynamicSharedBytes = 8,
  FunctionAllowsLargeClusters = 14,
  LaunchClusterShape = 4,
  ErrorNotFound = 500,
};

// CUmulticastObjectProp, CUmemAllocationProp for a device's own memory, and CUmemAccessDesc for reading and writing.
struct MulticastProperties {
  unsigned Devices = 0;
  size_t Size = 0;
  uint64_t HandleTypes = 0, Flags = 0;
};
struct MemoryProperties {
  int Type = 1, HandleTypes = 0, Location = 1, Device = 0;
  uint64_t Rest[2] = {};
};
struct MemoryAccess {
  int Location = 1, Device = 0, Flags = 3;
};

// CUlaunchAttribute for a cluster's shape, and CUlaunchConfig.
struct ClusterAttribute {
  int Kind = LaunchClusterShape;
  alignas(8) unsigned Shape[16] = {};
};
struct LaunchConfiguration {
  unsigned Grid[3] = {}, Block[3] = {}, SharedBytes = 0;
  Handle Stream = nullptr;
  const ClusterAttribute *Attributes = nullptr;
  unsigned AttributeCount = 0;
};

// Member, exported symbol, parameters. cuEventElapsedTime has a _v2 too, which drivers before CUDA 12.8 lack.
#define MEMLIFT_DRIVER_CALLS(CALL)                                                                                     \
  CALL(Init, cuInit, unsigned)                                                                                         \
  CALL(GetErrorName, cuGetErrorName, int, const char **)                                                               \
  CALL(GetVersion, cuDriverGetVersion, int *)                                                                          \
  CALL(GetDevice, cuDeviceGet, int *, int)                                                                             \
  CALL(GetDeviceName, cuDeviceGetName, char *, int, int)                                                               \
  CALL(GetDeviceAttribute, cuDeviceGetAttribute, int *, int, int)                                                      \
  CALL(RetainContext, cuDevicePrimaryCtxRetain, Handle *, int)                                                         \
  CALL(SetContext, cuCtxSetCurrent, Handle)                                                                            \
  CALL(Synchronize, cuCtxSynchronize)                                                                                  \
  CALL(LoadModule, cuModuleLoadData, Handle *, const void *)                                                           \
  CALL(UnloadModule, cuModuleUnload, Handle)                                                                           \
  CALL(GetFunction, cuModuleGetFunction, Handle *, Handle, const char *)                                               \
  CALL(GetGlobal, cuModuleGetGlobal_v2, DeviceAddress *, size_t *, Handle, const char *)                               \
  CALL(GetFunctionAttribute, cuFuncGetAttribute, int *, int, Handle)                                                   \
  CALL(SetFunctionAttribute, cuFuncSetAttribute, Handle, int, int)                                                     \
  CALL(Allocate, cuMemAlloc_v2, DeviceAddress *, size_t)                                                               \
  CALL(Free, cuMemFree_v2, DeviceAddress)                                                                              \
  CALL(Upload, cuMemcpyHtoD_v2, DeviceAddress, const void *, size_t)                                                   \
  CALL(Download, cuMemcpyDtoH_v2, void *, DeviceAddress, size_t)                                                       \
  CALL(Copy, cuMemcpyDtoD_v2, DeviceAddress, DeviceAddress, size_t)                                                    \
  CALL(Fill, cuMemsetD8_v2, DeviceAddress, unsigned char, size_t)                                                      \
  CALL(LaunchKernel, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
       Handle, void **, void **)                                                                                       \
  CALL(CreateEvent, cuEventCreate, Handle *, unsigned)                                                                 \
  CALL(RecordEvent, cuEventRecord, Handle, Handle)                                                                     \
  CALL(GetElapsedTime, cuEventElapsedTime, float *, Handle, Handle)

// Drivers before CUDA 11.8 lack it.
#define MEMLIFT_CLUSTER_CALLS(CALL)                                                                                    \
  CALL(LaunchInClusters, cuLaunchKernelEx, const LaunchConfiguration *, Handle, void **, void **)

// Drivers before CUDA 12.1 lack some of these.
#define MEMLIFT_MULTICAST_CALLS(CALL)                                                                                  \
  CALL(CountDevices, cuDeviceGetCount, int *)                                                                          \
  CALL(GetMulticastGranule, cuMulticastGetGranularity, size_t *, const MulticastProperties *, int)                     \
  CALL(CreateMulticast, cuMulticastCreate, MemoryHandle *, const MulticastProperties *)                                \
  CALL(AddToMulticast, cuMulticastAddDevice, MemoryHandle, int)                                                        \
  CALL(BindMulticast, cuMulticastBindMem, MemoryHandle, size_t, MemoryHandle, size_t, size_t, uint64_t)                \
  CALL(UnbindMulticast, cuMulticastUnbind, MemoryHandle, int, size_t, size_t)                                          \
  CALL(CreateMemory, cuMemCreate, MemoryHandle *, size_t, const MemoryProperties *, uint64_t)                          \
  CALL(ReleaseMemory, cuMemRelease, MemoryHandle)                                                                      \
  CALL(ReserveAddresses, cuMemAddressReserve, DeviceAddress *, size_t, size_t, DeviceAddress, uint64_t)                \
  CALL(FreeAddresses, cuMemAddressFree, DeviceAddress, size_t)                                                         \
  CALL(Map, cuMemMap, DeviceAddress, size_t, size_t, MemoryHandle, uint64_t)                                           \
  CALL(Unmap, cuMemUnmap, DeviceAddress, size_t)                                                                       \
  CALL(SetAccess, cuMemSetAccess, DeviceAddress, size_t, const MemoryAccess *, size_t)

/// Returns the error of an operation that fails. Nearly every line that talks to the driver can.
#define MEMLIFT_TRY(Operation)                                                                                         \
  do {                                                                                                                 \
    if (llvm::Error Failure = (Operation))                                                                             \
      return Failure;                                                                                                  \
  } while (false)

template <typename... Parameters> struct DriverCall {
  const char *Symbol;
  int (*Function)(Parameters...) = nullptr;
  int (*GetErrorName)(int, const char **) = nullptr;

  llvm::Error operator()(Parameters... Arguments) const { return check(Function(Arguments...)); }

  llvm::Error check(int Status) const {
    if (Status == 0)
      return llvm::Error::success();
    const char *Name = nullptr;
    GetErrorName(Status, &Name);
    return llvm::createStringError("%s gave %s (%d)", Symbol, Name ? Name : "an unknown error", Status);
  }
};

struct Driver {
  /// Fails if there is no driver or no device. The library stays loaded.
  static llvm::Expected<Driver> open();

#define MEMLIFT_DECLARE(Member, Symbol, ...) DriverCall<__VA_ARGS__> Member{#Symbol};
  MEMLIFT_DRIVER_CALLS(MEMLIFT_DECLARE)
  MEMLIFT_CLUSTER_CALLS(MEMLIFT_DECLARE)
  MEMLIFT_MULTICAST_CALLS(MEMLIFT_DECLARE)
#undef MEMLIFT_DECLARE

  bool HasMulticastCalls = true;
  int Device = 0; ///< The first that CUDA_VISIBLE_DEVICES leaves.
};

} // namespace memlift::gpu
