// A gated recurrence along time over [batch][time][channel]; one thread per (batch, channel).
// arch: sm_90
// expect: run-ahead rewrite
// memlift-launch: gated_scan<<<dim3(1, 2), 64>>>(data(2*75*40), data(2*75*40), zeros(2*75*40), 75, 40)
// memlift-launch: gated_scan<<<dim3(1, 1), 64>>>(data(33, 1), data(33, 3), zeros(33, 2), 1, 33)
// memlift-launch: gated_scan<<<dim3(1, 1), 64>>>(nullptr, nullptr, nullptr, 0, 20)
// memlift-launch: gated_scan<<<dim3(1, 1), 64>>>(data(70*20), data(71*20), alias(1, 20), 70, 20)
#include <cuda_runtime.h>

__device__ __forceinline__ float sigmoid(float v) { return 1.0f / (1.0f + __expf(-v)); }

__global__ void gated_scan(const float* gate, const float* x, float* y, int steps, int channels) {
  const int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= channels) return;
  const int base = blockIdx.y * steps * channels + c;

  float h = 0.0f;
  for (int t = 0; t < steps; ++t) {
    const int i = base + t * channels;
    const float g = sigmoid(gate[i]);
    h = fmaf(g, h - x[i], x[i]);
    y[i] = h;
  }
}

void run_gated_scan(const float* gate, const float* x, float* y, int batch, int steps, int channels) {
  gated_scan<<<dim3((channels + 63) / 64, batch), 64>>>(gate, x, y, steps, channels);
}
