// Compiles only if Driver.h agrees with the toolkit's cuda.h: in each symbol's version, in how each parameter is
// passed, and in the constants.
#include "tool/verify/gpu/Driver.h"

#include <cuda.h>
#include <string_view>

namespace memlift::gpu {
namespace {

template <typename Ours, typename Theirs> constexpr bool passedAlike() {
  using OurTarget = std::remove_pointer_t<Ours>;
  if constexpr (std::is_void_v<OurTarget>)
    return std::is_pointer_v<Theirs>;
  else if constexpr (std::is_pointer_v<Ours> && !std::is_same_v<Ours, Theirs>)
    return std::is_pointer_v<Theirs> && passedAlike<OurTarget, std::remove_pointer_t<Theirs>>();
  else
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <typename... Ours, typename... Theirs>
constexpr bool agrees(DriverCall<Ours...> Driver::*, CUresult (*)(Theirs...)) {
  return (passedAlike<Ours, Theirs>() && ...);
}

// cuda.h makes the name of an outdated symbol a macro for its successor.
#define SPELLING(Symbol) #Symbol
#define CHECK(Member, Symbol, ...)                                                                                     \
  static_assert(agrees(&Driver::Member, &(Symbol)), #Symbol);                                                          \
  static_assert(std::string_view(#Symbol) == SPELLING(Symbol) || std::string_view(#Symbol) == "cuEventElapsedTime");
MEMLIFT_DRIVER_CALLS(CHECK)
MEMLIFT_CLUSTER_CALLS(CHECK)
MEMLIFT_MULTICAST_CALLS(CHECK)

static_assert(sizeof(ClusterAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(ClusterAttribute, Shape) == offsetof(CUlaunchAttribute, value.clusterDim));
static_assert(offsetof(LaunchConfiguration, SharedBytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(LaunchConfiguration, Attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(+LaunchClusterShape == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);

static_assert(offsetof(MulticastProperties, Size) == offsetof(CUmulticastObjectProp, size));
static_assert(offsetof(MemoryProperties, Device) == offsetof(CUmemAllocationProp, location.id));
static_assert(offsetof(MemoryAccess, Flags) == offsetof(CUmemAccessDesc, flags));
static_assert(MemoryProperties().Type == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(MemoryProperties().Location == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(MemoryAccess().Location == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(MemoryAccess().Flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
static_assert(+DeviceHasMulticast == CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED);
static_assert(+MulticastRecommendedGranule == CU_MULTICAST_GRANULARITY_RECOMMENDED);

static_assert(sizeof(CUresult) == sizeof(int) && CUDA_SUCCESS == 0);
static_assert(+DeviceL2Bytes == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
static_assert(+DeviceMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(+DeviceMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(+FunctionStaticSharedBytes == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(+FunctionMaxDynamicSharedBytes == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(+FunctionAllowsLargeClusters == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
static_assert(+ErrorNotFound == CUDA_ERROR_NOT_FOUND);

} // namespace
} // namespace memlift::gpu
