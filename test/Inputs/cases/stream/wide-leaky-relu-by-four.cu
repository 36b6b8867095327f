// Leaky ReLU with four adjacent floats per thread and a scalar tail.
// arch: sm_90
// expect: vectorize rewrite
// memlift-launch: leaky_relu<<<2, 64>>>(data(443), zeros(443), 443, 0.1f)
// memlift-launch: leaky_relu<<<1, 64>>>(data(130, 1), zeros(130, 2), 130, 0.1f)
// memlift-launch: leaky_relu<<<1, 64>>>(data(1), zeros(1), 1, 0.1f)
// memlift-launch: leaky_relu<<<1, 64>>>(data(5), alias(0, 1), 4, 0.1f)
#include <cuda_runtime.h>

constexpr int kPerThread = 4;

__device__ inline float leaky(float v, float slope) { return v > 0.0f ? v : v * slope; }

__global__ void leaky_relu(const float* in, float* out, int n, float slope) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * kPerThread;
  if (first + kPerThread <= n) {
#pragma unroll
    for (int k = 0; k < kPerThread; ++k) out[first + k] = leaky(in[first + k], slope);
  } else {
    for (int i = first; i < n; ++i) out[i] = leaky(in[i], slope);
  }
}

void run_leaky_relu(const float* in, float* out, int n, float slope) {
  const int per_block = 64 * kPerThread;
  leaky_relu<<<(n + per_block - 1) / per_block, 64>>>(in, out, n, slope);
}
