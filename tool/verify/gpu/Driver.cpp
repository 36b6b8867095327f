#include "tool/verify/gpu/Driver.h"

#include <dlfcn.h>

using namespace llvm;

namespace memlift::gpu {

template <typename... Parameters> static Error bind(void *Library, DriverCall<Parameters...> &Call) {
  Call.Function = reinterpret_cast<decltype(Call.Function)>(dlsym(Library, Call.Symbol));
  Call.GetErrorName = reinterpret_cast<decltype(Call.GetErrorName)>(dlsym(Library, "cuGetErrorName"));
  if (!Call.Function)
    return createStringError("the NVIDIA driver lacks %s; update it", Call.Symbol);
  return Error::success();
}

Expected<Driver> Driver::open() {
  void *Library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!Library)
    return createStringError("cannot load the NVIDIA driver: %s", dlerror());
  Driver Cuda;
#define MEMLIFT_BIND(Member, ...) MEMLIFT_TRY(bind(Library, Cuda.Member));
  MEMLIFT_DRIVER_CALLS(MEMLIFT_BIND)
#undef MEMLIFT_BIND
#define MEMLIFT_BIND(Member, ...) Cuda.HasMulticastCalls &= !errorToBool(bind(Library, Cuda.Member));
  MEMLIFT_MULTICAST_CALLS(MEMLIFT_BIND)
#undef MEMLIFT_BIND
  consumeError(bind(Library, Cuda.LaunchInClusters));
  MEMLIFT_TRY(Cuda.Init(0));
  MEMLIFT_TRY(Cuda.GetDevice(&Cuda.Device, 0));
  return Cuda;
}

} // namespace memlift::gpu
