// The comment above a barrier goes with it.
// RUN: rm -rf %t && mkdir %t && cp %s %t/k.cu && memlift fix %{every-site} --no-verify %t/k.cu
// RUN: sed -n '/^__global__/,$p' %t/k.cu | FileCheck %s --implicit-check-not='//' --implicit-check-not=__syncthreads
// CHECK: tiles.wait();
// CHECK-NEXT: __syncthreads();
__global__ void total(const float4 *in, int n, float *out) {
  __shared__ float4 tile[256];
  float sum = 0;
  for (int k = 0; k < n; k += 256) {
    tile[threadIdx.x] = in[k + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 256; ++i) sum += tile[i].x * threadIdx.x + tile[i].y;
    // This barrier is essential: without it a fast warp
    // overwrites the tile that a slow one still reads.
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
