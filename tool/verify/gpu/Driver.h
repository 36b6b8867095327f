// In: libcuda.so.1, opened at run time. Out: the few driver calls that a bundle needs, with failures as errors.
// The declarations repeat cuda.h, so that memlift builds without it; a test holds them against the real header.
#pragma once

#include "llvm/Support/Error.h"

#include <cstdint>

namespace memlift::gpu {

using DeviceAddress = uint64_t;
using Handle = void *; ///< A context, module, function, stream or event.

/// Members of cuda.h's enumerations.
enum DriverConstant {
  DeviceL2Bytes = 38,
  DeviceMajor = 75,
  DeviceMinor = 76,
  FunctionStaticSharedBytes = 1,
  FunctionMaxDynamicSharedBytes = 8,
  ErrorNotFound = 500,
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
#undef MEMLIFT_DECLARE

  int Device = 0; ///< The first that CUDA_VISIBLE_DEVICES leaves.
};

} // namespace memlift::gpu
