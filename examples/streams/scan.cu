// A gated recurrence along time over [batch][time][channel], a thread for each batch and channel.
#include "benchmark.h"

struct Linear {
  float h = 0.0f;
  __device__ float step(float gate, float x) { return h = fmaf(gate, h, x); }
};

// memlift-launch: linearScan<<<1, 128>>>(256, 128, data(256*128), data(256*128), zeros(256*128))
__global__ void linearScan(int steps, int channels, const float *a, const float *b, float *y) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = thread / channels * steps * channels + thread % channels;
  Linear state;
  for (int t = 0; t < steps; ++t) {
    const int i = first + t * channels;
    y[i] = state.step(a[i], b[i]);
  }
}

void launchLinearScan(int batch, int steps, int channels, const float *a, const float *b, float *y) {
  linearScan<<<batch * channels / 128, 128>>>(steps, channels, a, b, y);
}
