// memlift-multimem. Each GPU writes its shard into the same place of every GPU's buffer.
// This is a whole program: `nvcc -arch=sm_90 allgather.cu && ./a.out`. It builds with no driver present.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

// memlift-launch: allGather<<<2, 32>>>(data(70), replicas(2, 2*70), multicast(1), 1, 2, 70)
// memlift-launch: allGather<<<2, 32>>>(data(70), replicas(4, 4*70), nullptr, 3, 4, 70)
// memlift-launch: allGather<<<528, 256>>>(data(1<<20), replicas(2, 2<<20), multicast(1), 0, 2, 1<<20)
// memlift-multicast: everyone maps peers[0..world)
__global__ void allGather(const float4 *__restrict__ shard, float4 *const *peers, [[maybe_unused]] float4 *everyone,
                          int rank, int world, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const float4 value = shard[i];
    for (int peer = 0; peer < world; ++peer)
      peers[peer][size_t(rank) * count + i] = value;
  }
}

static void check(int status, const char *call) {
  if (status != 0) {
    std::fprintf(stderr, "%s failed with error %d\n", call, status);
    std::exit(2);
  }
}
#define CHECK(call) check(call, #call)

// The runtime finds the driver's functions, so the program need not link with libcuda.
static void *driverFunction(const char *name) {
  void *function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12010, cudaEnableDefault), name);
  check(function ? 0 : CUDA_ERROR_NOT_FOUND, name);
  return function;
}
#define DRIVER(name, ...) check(reinterpret_cast<decltype(&name)>(driverFunction(#name))(__VA_ARGS__), #name)

struct Buffers {
  std::vector<float4 *> peers;
  float4 *everyone = nullptr; // Null where the fabric has no multicast.
};

static float4 *mapForAll(CUmemGenericAllocationHandle memory, size_t bytes, size_t granule, int world) {
  CUdeviceptr address = 0;
  DRIVER(cuMemAddressReserve, &address, bytes, granule, 0, 0);
  DRIVER(cuMemMap, address, bytes, 0, memory, 0);
  for (int device = 0; device < world; ++device) {
    const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    DRIVER(cuMemSetAccess, address, bytes, &access, 1);
  }
  return reinterpret_cast<float4 *>(address);
}

// One buffer on each GPU, and if they all can, one multicast address for them. They last until the program ends.
static Buffers allocate(int world, size_t bytes) {
  bool multicast = world > 1;
  for (int device = 0; device < world; ++device) {
    int supported = 0;
    CHECK(cudaSetDevice(device));
    DRIVER(cuDeviceGetAttribute, &supported, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, device);
    multicast &= supported != 0;
  }

  CUmemAllocationProp where = {};
  where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmulticastObjectProp group = {unsigned(world), bytes, 0, 0};
  size_t granule = 0;
  if (multicast)
    DRIVER(cuMulticastGetGranularity, &granule, &group, CU_MULTICAST_GRANULARITY_RECOMMENDED);
  else
    DRIVER(cuMemGetAllocationGranularity, &granule, &where, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  group.size = bytes = (bytes + granule - 1) / granule * granule;

  // Every device has to join before any memory is bound.
  CUmemGenericAllocationHandle object = 0;
  if (multicast) {
    DRIVER(cuMulticastCreate, &object, &group);
    for (int device = 0; device < world; ++device)
      DRIVER(cuMulticastAddDevice, object, device);
  }
  Buffers buffers;
  for (int device = 0; device < world; ++device) {
    CUmemGenericAllocationHandle memory = 0;
    where.location.id = device;
    DRIVER(cuMemCreate, &memory, bytes, &where, 0);
    if (multicast)
      DRIVER(cuMulticastBindMem, object, 0, memory, 0, bytes, 0);
    buffers.peers.push_back(mapForAll(memory, bytes, granule, world));
  }
  if (multicast)
    buffers.everyone = mapForAll(object, bytes, granule, world);
  return buffers;
}

template <class T> static T *upload(const T *values, size_t count) {
  T *copy = nullptr;
  CHECK(cudaMalloc(&copy, count * sizeof(T)));
  CHECK(cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

int main() {
  constexpr int kCount = 1 << 16;
  int world = 0;
  CHECK(cudaGetDeviceCount(&world));
  std::vector<float> expected(size_t(4) * kCount * world), gathered(expected.size());
  for (size_t i = 0; i < expected.size(); ++i)
    expected[i] = float(i);
  const Buffers buffers = allocate(world, expected.size() * sizeof(float));

  for (int rank = 0; rank < world; ++rank) {
    CHECK(cudaSetDevice(rank));
    const auto *shard = reinterpret_cast<const float4 *>(upload(&expected[size_t(4) * kCount * rank], 4 * kCount));
    allGather<<<128, 256>>>(shard, upload(buffers.peers.data(), world), buffers.everyone, rank, world, kCount);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
  }
  int wrong = 0;
  for (const float4 *replica : buffers.peers) {
    CHECK(cudaMemcpy(gathered.data(), replica, gathered.size() * sizeof(float), cudaMemcpyDeviceToHost));
    wrong += gathered != expected;
  }
  std::printf("%d of %d replicas are wrong, %s a multicast address\n", wrong, world,
              buffers.everyone ? "with" : "without");
  return wrong != 0;
}
