// Each thread keeps four groups of eight steps in flight, in a ring of its own in shared memory.
#include "../benchmark.h"
#include "streams.cuh"

struct Linear {
  float h = 0.0f;
  __device__ float step(float gate, float x) { return h = fmaf(gate, h, x); }
};

__global__ void linearScan(int steps, int channels, const float *a, const float *b, float *y) {
  __shared__ float ring[5 * 8][2][128];
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = thread / channels * steps * channels + thread % channels;
  const size_t span = size_t(steps) * channels;
  Linear state;
  if (!areApart(y + first, span, a + first, span) || !areApart(y + first, span, b + first, span)) {
    for (int t = 0, i = first; t < steps; ++t, i += channels)
      y[i] = state.step(a[i], b[i]);
    return;
  }
  inRing<5, 8>(
      steps,
      [&](int t, int slot) {
        copyAsync<4>(&ring[slot][0][threadIdx.x], &a[first + t * channels]);
        copyAsync<4>(&ring[slot][1][threadIdx.x], &b[first + t * channels]);
      },
      [&](int t, int slot) {
        y[first + t * channels] = state.step(ring[slot][0][threadIdx.x], ring[slot][1][threadIdx.x]);
      });
}
