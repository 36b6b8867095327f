// A decaying average along time, weighted by exp(key), with a thread for each batch and channel.
#include "benchmark.h"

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

// memlift-launch: wkv<<<1, 128>>>(256, 128, data(256*128), data(256*128), zeros(256*128))
__global__ void wkv(int steps, int channels, const float *a, const float *b, float *y) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = thread / channels * steps * channels + thread % channels;
  Average state;
  for (int t = 0; t < steps; ++t) {
    const int i = first + t * channels;
    y[i] = state.step(a[i], b[i]);
  }
}

void launchWkv(int batch, int steps, int channels, const float *a, const float *b, float *y) {
  wkv<<<batch * channels / 128, 128>>>(steps, channels, a, b, y);
}
