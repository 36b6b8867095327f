// The atomic's scope is a named constant, and the multicast store spells today's value: scope::gpu stays.
// arch: sm_90
// shown-by: edit s/^(constexpr auto kScope = cuda::thread_scope_)device/\1system/
#include <cuda/atomic>
constexpr auto kScope = cuda::thread_scope_device;
// memlift-multicast: mc maps flags[0..world)
__global__ void k(unsigned **flags, unsigned *mc, int rank, int world, unsigned epoch) {
  if (threadIdx.x == 0)
    for (int p = 0; p < world; ++p)
      cuda::atomic_ref<unsigned, kScope>(flags[p][rank * gridDim.x + blockIdx.x]).store(epoch, cuda::memory_order_release);
}
