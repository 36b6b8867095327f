// Trap: the loop gathers through an index list and overwrites the next entry of that list as it goes.
// arch: sm_90
// expect: run-ahead either
// memlift-launch: follow_hints<<<1, 32>>>(indices(41*30, 64), data(64), zeros(40*30), 40, 30, 64)
// memlift-launch: follow_hints<<<2, 32>>>(indices(2*33, 5), data(5, 1), zeros(33, 1), 1, 33, 5)
// memlift-launch: follow_hints<<<1, 32>>>(nullptr, nullptr, nullptr, 0, 8, 1)
#include <cuda_runtime.h>

// `hint` has steps + 1 rows.
__global__ void follow_hints(int* hint, const float* table, float* out, int steps, int n, int table_size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  for (int s = 0; s < steps; s++) {
    int at = hint[s * n + i];
    float v = table[at];
    out[s * n + i] = v;
    if (v > 0.0f) hint[(s + 1) * n + i] = (at + 1) % table_size;
  }
}
