// Trap: masked threads return before the row loop, so they can neither help to copy nor reach a barrier.
// arch: sm_90
// expect: coalesce either
// memlift-launch: masked_l1<<<2, 64>>>(data(100*48), indices(100, 2), data(48*100), 100, 48)
// memlift-launch: masked_l1<<<1, 64>>>(data(33*37, 1), indices(33, 3), data(33*37, 2), 33, 37)
// memlift-launch: masked_l1<<<1, 64>>>(nullptr, zeros(64), nullptr, 64, 64)
#include <cuda_runtime.h>

__global__ void masked_l1(const float* x, const int* keep, float* y, int rows, int cols) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows || !keep[r]) return;

  float norm = 1e-6f;
  for (int c = 0; c < cols; ++c) norm += fabsf(x[r * cols + c]);
  for (int c = 0; c < cols; ++c) y[r * cols + c] = x[r * cols + c] / norm;
}

void run_masked_l1(const float* x, const int* keep, float* y, int rows, int cols) {
  masked_l1<<<(rows + 63) / 64, 64>>>(x, keep, y, rows, cols);
}
