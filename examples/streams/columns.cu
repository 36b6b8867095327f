// Adds the weighted rows of a matrix into a vector in memory, a thread for each column.
#include "benchmark.h"

// memlift-launch: columnSums<<<1, 128>>>(256, 128, data(256*128), data(256), zeros(128))
__global__ void columnSums(int rows, int cols, const float *a, const float *y, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < cols)
    for (int j = 0; j < rows; ++j)
      out[i] = fmaf(a[j * cols + i], y[j], out[i]);
}

void launchColumnSums(int rows, int cols, const float *a, const float *y, float *out) {
  columnSums<<<(cols + 127) / 128, 128>>>(rows, cols, a, y, out);
}
