// A layer norm in which a warp reads its row three times. `gain` holds the scales and then the offsets.
#include "benchmark.h"

__device__ inline float warpSum(float x) {
  for (int distance = 16; distance > 0; distance /= 2)
    x += __shfl_xor_sync(0xffffffff, x, distance);
  return x;
}

// memlift-launch: layerNorm<<<1, 128>>>(768, data(4*768), data(2*768), zeros(4*768))
__global__ void layerNorm(int cols, const float *in, const float *gain, float *out) {
  const int lane = threadIdx.x % 32, row = blockIdx.x * 4 + threadIdx.x / 32;
  const float *x = in + row * cols;
  float *y = out + row * cols;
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

void launchLayerNorm(int rows, int cols, const float *in, const float *gain, float *out) {
  layerNorm<<<rows / 4, 128>>>(cols, in, gain, out);
}
