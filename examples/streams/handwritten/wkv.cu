// Each thread keeps four groups of eight steps in flight, in a ring of its own in shared memory.
#include "../benchmark.h"
#include "streams.cuh"

// The sums are scaled by the largest exponent so far.
struct Average {
  float numerator = 0.0f, denominator = 0.0f, top = -1e30f;
  __device__ float step(float key, float value) {
    const float now = key + 0.25f, peak = fmaxf(top, now), past = expf(top - peak), fresh = expf(now - peak);
    const float y = fmaf(past, numerator, fresh * value) / fmaf(past, denominator, fresh);
    const float decayed = top - 0.125f;
    top = fmaxf(decayed, key);
    const float keep = expf(decayed - top), add = expf(key - top);
    numerator = fmaf(keep, numerator, add * value);
    denominator = fmaf(keep, denominator, add);
    return y;
  }
};

__global__ void wkv(int steps, int channels, const float *a, const float *b, float *y) {
  __shared__ float ring[5 * 8][2][128];
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = thread / channels * steps * channels + thread % channels;
  const size_t span = size_t(steps) * channels;
  Average state;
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
