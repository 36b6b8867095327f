// The sum stays in a register, and nvcc batches the loads.
#include "../benchmark.h"
#include "streams.cuh"

__global__ void gemmUpdate(int n, float alpha, const float *a, const float *b, float *c) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= n || j >= n)
    return;
  if (const size_t count = size_t(n) * n; !areApart(c, count, a, count) || !areApart(c, count, b, count)) {
    for (int k = 0; k < n; ++k)
      c[i * n + j] = fmaf(alpha * a[i * n + k], b[k * n + j], c[i * n + j]);
    return;
  }
  float sum = c[i * n + j];
  for (int k = 0; k < n; ++k)
    sum = fmaf(alpha * a[i * n + k], b[k * n + j], sum);
  c[i * n + j] = sum;
}
