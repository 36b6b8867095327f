// Trap: row r is only r + 1 long; the rest of the output keeps its bytes and the trip count differs in each lane.
// arch: sm_90
// expect: coalesce either
// memlift-launch: scale_lower<<<2, 32>>>(data(50*50), data(50), data(50*50), 50, 50)
// memlift-launch: scale_lower<<<1, 64>>>(data(36*40+37, 1), data(37), data(36*40+37, 1), 37, 40)
// memlift-launch: scale_lower<<<1, 32>>>(data(1), data(1), data(1), 1, 64)
// memlift-launch: scale_lower<<<1, 32>>>(data(32*32), data(32), alias(0), 32, 32)
#include <cuda_runtime.h>

__global__ void scale_lower(const double* L, const double* d, double* out, int n, int ld) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r < n) {
    for (int c = 0; c <= r; ++c) out[r * ld + c] = L[r * ld + c] * d[c];
  }
}
