// A lambda that reads the tile is called only in debug builds, before the wait.
// arch: sm_80
// flags: -DNDEBUG
// shown-by: no-flags
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
#include <cassert>
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  auto own = [&] { return row[threadIdx.x]; };
  float first = 0;
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[i];
  assert(own() == in[threadIdx.x]);
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
