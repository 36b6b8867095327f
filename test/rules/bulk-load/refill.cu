// A bulk copy overwrites what plain loads read a step before, and the check fails it without the header's proxy fence.
// RUN: rm -rf %t && mkdir %t && cd %t && touch .git && cp %s k.cu
// RUN: memlift fix --eager --simplest --arch=sm_90 --rules=bulk-load --require-same k.cu | FileCheck %s
// CHECK: memlift-bulk-load {{.*}} same (cpu,
// RUN: sed -i '/fence\.proxy\.async/s/"fence[^"]*"/""/' memlift.cuh
// RUN: not memlift verify %s --against k.cu --arch=sm_90 | FileCheck %s --check-prefix=UNFENCED
// UNFENCED: is wrong: {{.*}}fence
// memlift-launch: walk<<<1, 128>>>(indices(2048, 8), data(1024), 4, zeros(128))
__global__ void walk(const int *__restrict__ rows, const float *__restrict__ w, int steps, float *__restrict__ out) {
  __shared__ int row[256];
  float sum = 0;
  int at = 0;
  for (int s = 0; s < steps; ++s) {
    for (int c = threadIdx.x; c < 256; c += blockDim.x) row[c] = rows[at * 256 + c];
    for (int i = 0; i < 8; ++i) sum += w[i * 128 + threadIdx.x];
    __syncthreads();
    at = row[s];
    sum += row[255 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
