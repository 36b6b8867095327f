// Trap: blocks of 48, 20 and 1 threads leave warps without all 32 lanes, and a 1024-thread block has many.
// arch: sm_90
// expect: coalesce either
// memlift-launch: row_argmax<<<2, 48>>>(data(96*40), zeros(96), 96, 40)
// memlift-launch: row_argmax<<<3, 20>>>(data(55*33, 1), zeros(55), 55, 33)
// memlift-launch: row_argmax<<<3, 1>>>(data(3*64), zeros(3), 3, 64)
// memlift-launch: row_argmax<<<1, 1024>>>(data(600*36), zeros(600), 600, 36)
#include <cuda_runtime.h>
#include <float.h>

__global__ void row_argmax(const float* logits, int* label, int rows, int classes) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;

  const float* row = logits + (size_t)r * classes;
  float best = -FLT_MAX;
  int at = 0;
  for (int c = 0; c < classes; c++) {
    if (row[c] > best) {
      best = row[c];
      at = c;
    }
  }
  label[r] = at;
}
