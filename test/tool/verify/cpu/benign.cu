// A right rewrite is `same` whatever its original does in global memory, be it benign, customary or a real race.
// RUN: rm -rf %t && mkdir %t && cp %s %t/k.cu && cd %t && touch .git
// RUN: memlift fix --eager --rules=async-copy --require-same --arch=sm_80 k.cu 2>&1 | FileCheck %s
// CHECK-COUNT-6: memlift-async-copy {{.*}} same (cpu
#include <cooperative_groups.h>

__global__ void anyOdd(const int *in, int *found) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  if (tile[63 - threadIdx.x] % 2)
    *found = 1;
}

// memlift-launch: lastBlockSums<<<3, 64>>>(data(192), zeros(3), zeros(1), zeros(1))
__global__ void lastBlockSums(const int *__restrict__ in, int *partial, unsigned *retired, int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x)
    return;
  partial[blockIdx.x] = tile[7] + tile[40];
  __threadfence();
  if (atomicInc(retired, gridDim.x) != gridDim.x - 1)
    return;
  for (int block = 0; block < gridDim.x; ++block)
    *out += partial[block];
  *retired = 0;
}

// memlift-launch: twoPhases<<<2, 64>>>(data(128), zeros(128), zeros(128))
__global__ void twoPhases(const int *__restrict__ in, int *middle, int *out) {
  __shared__ int tile[64];
  const int i = blockIdx.x * 64 + threadIdx.x;
  tile[threadIdx.x] = in[i];
  __syncthreads();
  middle[i] = tile[63 - threadIdx.x];
  cooperative_groups::this_grid().sync();
  out[i] = middle[gridDim.x * 64 - 1 - i];
}

// Blocks repeat each other's work, with no atomic.
// memlift-launch: repeated<<<3, 64>>>(data(64), data(64))
__global__ void repeated(const int *__restrict__ in, int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] += tile[63 - threadIdx.x];
}

// memlift-launch: scatter<<<1, 64>>>(indices(64, 8), zeros(8))
__global__ void scatter(const int *__restrict__ to, int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = to[threadIdx.x];
  __syncthreads();
  out[tile[63 - threadIdx.x]] = threadIdx.x;
}

struct Record {
  int key, value, unused;
};
__global__ void records(const int *__restrict__ in, Record *out) {
  __shared__ int tile[64];
  __shared__ Record staged[64];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  staged[threadIdx.x].key = threadIdx.x;
  staged[threadIdx.x].value = tile[63 - threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];
}
