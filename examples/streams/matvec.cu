// A matrix times a vector, a thread for each row. The rows are a multiple of 128.
#include "benchmark.h"

// memlift-launch: matvec<<<1, 128>>>(256, data(128*256), data(256), zeros(128))
__global__ void matvec(int cols, const float *a, const float *x, float *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int j = 0; j < cols; ++j)
    sum = fmaf(a[i * cols + j], x[j], sum);
  y[i] = sum;
}

void launchMatvec(int rows, int cols, const float *a, const float *x, float *y) {
  matvec<<<rows / 128, 128>>>(cols, a, x, y);
}
