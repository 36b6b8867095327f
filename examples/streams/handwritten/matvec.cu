// Each warp moves its 32 rows through shared memory, 32 columns at a time.
#include "../benchmark.h"
#include "streams.cuh"

__global__ void matvec(int cols, const float *a, const float *x, float *y) {
  if (cols % 32 || !isAligned(a) || !isAligned(x)) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int j = 0; j < cols; ++j)
      sum = fmaf(a[i * cols + j], x[j], sum);
    y[i] = sum;
    return;
  }
  float sum = 0.0f;
  forEachTile(a, x, cols, [&](int, Tile &tile) {
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const Four left = tile.rows[lane()][j], right = tile.vector[j];
#pragma unroll
      for (int e = 0; e < 4; ++e)
        sum = fmaf(left.at[e], right.at[e], sum);
    }
  });
  y[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
