// Adds two vectors of half precision in a grid-stride loop.
#include "benchmark.h"

#include <cuda_fp16.h>

// memlift-launch: addHalves<<<1, 256>>>(32768, data(32768), data(32768), zeros(32768))
__global__ void addHalves(int n, const __half *a, const __half *b, __half *out) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = __half(float(a[i]) + float(b[i]));
}

void launchAddHalves(int blocks, int n, const __half *a, const __half *b, __half *out) {
  addHalves<<<blocks, 256>>>(n, a, b, out);
}
