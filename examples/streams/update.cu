// C += alpha A B on square matrices, a thread for each element, which it updates in memory.
#include "benchmark.h"

// memlift-launch: gemmUpdate<<<1, dim3(32, 8)>>>(128, 0.75f, data(128*128), data(128*128), zeros(128*128))
__global__ void gemmUpdate(int n, float alpha, const float *a, const float *b, float *c) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < n && j < n)
    for (int k = 0; k < n; ++k)
      c[i * n + j] = fmaf(alpha * a[i * n + k], b[k * n + j], c[i * n + j]);
}

void launchGemmUpdate(int n, float alpha, const float *a, const float *b, float *c) {
  gemmUpdate<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(n, alpha, a, b, c);
}
