// A softmax in three passes, a thread for each row. The rows are a multiple of 128.
#include "benchmark.h"

// memlift-launch: rowSoftmax<<<1, 128>>>(256, data(128*256), zeros(128*256))
__global__ void rowSoftmax(int cols, const float *in, float *out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const float *x = in + row * cols;
  float *y = out + row * cols;
  float top = -INFINITY, sum = 0.0f;
  for (int j = 0; j < cols; ++j)
    top = fmaxf(top, x[j]);
  for (int j = 0; j < cols; ++j)
    sum = __fadd_rn(sum, expf(x[j] - top));
  for (int j = 0; j < cols; ++j)
    y[j] = expf(x[j] - top) / sum;
}

void launchRowSoftmax(int rows, int cols, const float *in, float *out) {
  rowSoftmax<<<rows / 128, 128>>>(cols, in, out);
}
