// Each warp moves its 32 rows through shared memory, and the results return through the same tile.
#include "../benchmark.h"
#include "streams.cuh"

__global__ void rowSoftmax(int cols, const float *in, float *out) {
  const size_t count = size_t(gridDim.x) * blockDim.x * cols;
  if (cols % 32 || !isAligned(in) || !isAligned(out) || !areApart(in, count, out, count)) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const float *x = in + row * cols;
    float *y = out + row * cols;
    float top = -INFINITY, sum = 0.0f;
    for (int j = 0; j < cols; ++j)
      top = fmaxf(top, x[j]);
    for (int j = 0; j < cols; ++j)
      sum = __fadd_rn(sum, expf(x[j] - top));
    for (int j = 0; j < cols; ++j)
      y[j] = expf(x[j] - top) / sum;
    return;
  }
  float top = -INFINITY, sum = 0.0f;
  const auto forOwn = [](Tile &tile, auto use) {
#pragma unroll
    for (int j = 0; j < 8; ++j)
      use(tile.rows[lane()][j]);
  };
  forEachTile(in, nullptr, cols, [&](int, Tile &tile) {
    forOwn(tile, [&](Four four) {
      for (const float x : four.at)
        top = fmaxf(top, x);
    });
  });
  forEachTile(in, nullptr, cols, [&](int, Tile &tile) {
    forOwn(tile, [&](Four four) {
      for (const float x : four.at)
        sum = __fadd_rn(sum, expf(x - top));
    });
  });
  forEachTile(in, nullptr, cols, [&](int first, Tile &tile) {
    forOwn(tile, [&](Four &place) {
      Four four = place;
      for (float &x : four.at)
        x = expf(x - top) / sum;
      place = four;
    });
    __syncwarp();
#pragma unroll
    for (int pass = 0; pass < 8; ++pass) {
      const int row = 4 * pass + lane() / 8;
      reinterpret_cast<Four *>(out + (firstOfWarp() + row) * cols + first)[lane() % 8] = tile.rows[row][lane() % 8];
    }
  });
}
