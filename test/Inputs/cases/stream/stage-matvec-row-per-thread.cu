// Row-major matrix times a vector, one thread per row.
// arch: sm_90
// expect: coalesce rewrite
// memlift-launch: matvec<<<2, 64>>>(data(100*96), data(96), zeros(100), 100, 96)
// memlift-launch: matvec<<<1, 64>>>(data(37*71, 1), data(71, 3), zeros(37, 1), 37, 71)
// memlift-launch: matvec<<<1, 64>>>(data(1), data(1), zeros(1), 1, 1)
// memlift-launch: matvec<<<1, 64>>>(nullptr, nullptr, data(40), 40, 0)
#include <cuda_runtime.h>

__global__ void matvec(const float* A, const float* x, float* y, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    float sum = 0.0f;
    for (int j = 0; j < cols; j++) sum += A[row * cols + j] * x[j];
    y[row] = sum;
  }
}

void run_matvec(const float* A, const float* x, float* y, int rows, int cols) {
  matvec<<<(rows + 63) / 64, 64>>>(A, x, y, rows, cols);
}
