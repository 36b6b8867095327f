// Kernels that differ only in their names, by which the tests tell the driver's double how each behaves.
#include "sizes.h"

// memlift-launch: wins<<<1, 32>>>(data(192), zeros(32), 192)
__global__ void wins(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[Width];
  float sum = 0;
  for (int k = 0; k < n; k += Width) {
    tile[threadIdx.x] = in[k + threadIdx.x];
    __syncthreads();
    sum += tile[Width - 1 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
