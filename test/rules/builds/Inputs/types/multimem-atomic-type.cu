// The scope is part of an alias of cuda::atomic, and the multicast store keeps today's: scope::gpu.
// arch: sm_90
// shown-by: edit s/^(using Flag = .*thread_scope_)device/\1system/
#include <cuda/atomic>
using Flag = cuda::atomic<unsigned, cuda::thread_scope_device>;
// memlift-multicast: mc maps flags[0..world)
__global__ void k(Flag **flags, Flag *mc, int rank, int world, unsigned epoch) {
  if (threadIdx.x == 0)
    for (int p = 0; p < world; ++p) flags[p][rank * gridDim.x + blockIdx.x].store(epoch, cuda::memory_order_release);
}
