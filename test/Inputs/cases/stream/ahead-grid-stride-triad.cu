// A grid-stride triad on a small fixed grid, so that each thread makes many trips.
// arch: sm_90
// expect: run-ahead rewrite
// memlift-launch: triad<float><<<2, 32>>>(data(4500), data(4500), zeros(4500), 0.75f, 4500)
// memlift-launch: triad<float><<<2, 32>>>(data(1, 1), data(1, 2), zeros(1, 3), 0.75f, 1)
// memlift-launch: triad<float><<<2, 32>>>(nullptr, nullptr, nullptr, 0.75f, 0)
// memlift-launch: triad<float><<<1, 32>>>(data(2332, 1), data(2300), alias(0, 32), 0.75f, 2300)
#include <cuda_runtime.h>

#define GRID_STRIDE_LOOP(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

template <typename T>
__global__ void triad(const T* b, const T* c, T* a, T scale, int n) {
  GRID_STRIDE_LOOP(i, n) {
    a[i] = b[i] + scale * c[i];
  }
}

void run_triad(const float* b, const float* c, float* a, float scale, int n, int sm_count) {
  triad<float><<<sm_count, 128>>>(b, c, a, scale, n);
}
