// The sum stays in a register, and 32 rows are loaded at a time.
#include "../benchmark.h"
#include "streams.cuh"

__global__ void __launch_bounds__(128, 1) columnSums(int rows, int cols, const float *a, const float *y, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= cols || rows <= 0)
    return;
  if (!areApart(out, cols, a, size_t(rows) * cols) || !areApart(out, cols, y, rows)) {
    for (int j = 0; j < rows; ++j)
      out[i] = fmaf(a[j * cols + i], y[j], out[i]);
    return;
  }
  float sum = out[i];
  inBatches<32>(
      rows, [&](int j) { return make_float2(a[j * cols + i], y[j]); },
      [&](int, float2 v) { sum = fmaf(v.x, v.y, sum); });
  out[i] = sum;
}
