// A kernel that a GPU cannot compare is named before the bundle travels.
// RUN: rm -rf %t && memlift bundle --variants --rules=async-copy --max-variants=2 %s -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:
// CHECK: warning: 'scatter' is unlikely to be tuned: its result depends on the order of its threads

// memlift-launch: scatter<<<2, 64>>>(data(128), zeros(4))
__global__ void scatter(const float4 *__restrict__ in, float *out) {
  __shared__ float4 tile[64];
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  atomicAdd(&out[threadIdx.x % 4], tile[63 - threadIdx.x].x * tile[63 - threadIdx.x].y);
}

// memlift-launch: count<<<2, 64>>>(data(128), zeros(4))
__global__ void count(const int4 *__restrict__ in, int *out) {
  __shared__ int4 tile[64];
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  atomicAdd(&out[threadIdx.x % 4], tile[63 - threadIdx.x].x);
}
