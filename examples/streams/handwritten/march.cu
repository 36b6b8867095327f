// A thread carries its own column from step to step, and loads the rest eight steps at a time.
#include "../benchmark.h"
#include "streams.cuh"

__device__ inline float blend(float below, float centre, float above, float west, float east, float north,
                              float south) {
  return fmaf(0.1f, below + above + west + east + north + south, 0.4f * centre);
}

struct Fresh {
  float above, west, east, north, south;
};

__global__ void march(int n, int depth, const float *in, float *out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || x >= n - 1 || y < 1 || y >= n - 1)
    return;
  const int first = (n + y) * n + x;
  if (const size_t count = size_t(n) * n * depth; depth < 3 || !areApart(in, count, out, count)) {
    for (int z = 0; z < depth - 2; ++z) {
      const int i = first + z * n * n;
      out[i] = blend(in[i - n * n], in[i], in[i + n * n], in[i - 1], in[i + 1], in[i - n], in[i + n]);
    }
    return;
  }
  float below = in[first - n * n], centre = in[first];
  inBatches<8>(
      depth - 2,
      [&](int z) {
        const float *at = in + first + z * n * n;
        return Fresh{at[n * n], at[-1], at[1], at[-n], at[n]};
      },
      [&](int z, Fresh f) {
        out[first + z * n * n] = blend(below, centre, f.above, f.west, f.east, f.north, f.south);
        below = centre;
        centre = f.above;
      });
}
