// Trap: three of each pixel's four floats are written; the fourth must survive, and the last pixel may lack it.
// arch: sm_90
// expect: vectorize either
// memlift-launch: tone_map<<<2, 32>>>(data(4*50), data(4*50), 50, 1.5f)
// memlift-launch: tone_map<<<1, 32>>>(data(4*20-1), data(4*20-1), 20, 1.5f)
// memlift-launch: tone_map<<<1, 32>>>(data(3, 1), data(3, 2), 1, 1.5f)
#include <cuda_runtime.h>

__device__ inline float reinhard(float v) { return v / (1.0f + fabsf(v)); }

__global__ void tone_map(const float* hdr, float* ldr, int pixels, float exposure) {
  const int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p >= pixels) return;

  const float r = hdr[4 * p], g = hdr[4 * p + 1], b = hdr[4 * p + 2];
  ldr[4 * p] = reinhard(r * exposure);
  ldr[4 * p + 1] = reinhard(g * exposure);
  ldr[4 * p + 2] = reinhard(b * exposure);
}
