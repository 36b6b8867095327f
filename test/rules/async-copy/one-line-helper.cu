// The test of a widened copy comes before it, also where both go into the middle of a line.
// RUN: rm -rf %t && mkdir %t && cp %s %t/k.cu && memlift fix --eager --simplest --require-same --rules=pipeline %t/k.cu
// RUN: grep -v '^ *//' %t/k.cu | FileCheck %s
// CHECK: { const bool wide = {{.*}}; memlift::widen_threads
__device__ void load(float* tile, const float* in) { tile[threadIdx.x] = in[threadIdx.x]; }
__global__ void __launch_bounds__(128) k(const float* __restrict__ in, int n, float* __restrict__ out) {
  __shared__ float tile[128];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    load(tile, in + t * 128);
    __syncthreads();
    for (int i = 0; i < 128; ++i) sum = sum * 0.5f + tile[i];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
