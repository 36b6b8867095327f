// A row of up to 2,048 values is copied to shared memory at once.
#include "../benchmark.h"
#include "streams.cuh"

__device__ inline float warpSum(float x) {
  for (int distance = 16; distance > 0; distance /= 2)
    x += __shfl_xor_sync(0xffffffff, x, distance);
  return x;
}

constexpr int kLongestRow = 2048;

__device__ __forceinline__ void normalise(int cols, const float *x, const float *gain, float *y) {
  const int lane = threadIdx.x % 32;
  float sum = 0.0f, squares = 0.0f;
  for (int i = lane; i < cols; i += 32)
    sum += x[i];
  const float mean = warpSum(sum) / cols;
  for (int i = lane; i < cols; i += 32)
    squares = fmaf(x[i] - mean, x[i] - mean, squares);
  const float scale = rsqrtf(warpSum(squares) / cols + 1e-5f);
  for (int i = lane; i < cols; i += 32)
    y[i] = fmaf((x[i] - mean) * scale, gain[i], gain[cols + i]);
}

__device__ __forceinline__ void normaliseApart(int cols, const float *x, const float *__restrict__ gain,
                                               float *__restrict__ y) {
  normalise(cols, x, gain, y);
}

__global__ void layerNorm(int cols, const float *in, const float *gain, float *out) {
  __shared__ __align__(16) float rows[4][kLongestRow];
  const int row = blockIdx.x * 4 + threadIdx.x / 32;
  const float *x = in + row * cols;
  float *y = out + row * cols, *copy = rows[threadIdx.x / 32];
  if (cols % 4 || cols > kLongestRow || !isAligned(in) || !areApart(y, cols, x, cols) ||
      !areApart(y, cols, gain, 2 * cols))
    return normalise(cols, x, gain, y);
  for (int i = 4 * lane(); i < cols; i += 128)
    copyAsync<16>(copy + i, x + i);
  commitCopies();
  waitForCopies<0>();
  __syncwarp();
  normaliseApart(cols, copy, gain, y);
}
