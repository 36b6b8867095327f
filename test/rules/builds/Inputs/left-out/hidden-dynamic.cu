// A debug function reads the dynamic tile through its own extern declaration, before the wait.
// arch: sm_80
// flags: -DNDEBUG
// shown-by: no-flags
// memlift-launch: k<<<2, 128, 4096>>>(data(4096), zeros(256))
#include <cassert>
__device__ float peek(int i) {
  extern __shared__ float smem[];
  return smem[i];
}
__global__ void k(const float *in, float *out) {
  extern __shared__ float row[];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[i];
  assert(peek(threadIdx.x) == in[threadIdx.x]);
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
