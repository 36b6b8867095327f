// A kernel that a GPU cannot compare is named before the bundle travels. One with floating-point atomics is timed.
// RUN: rm -rf %t && memlift bundle --variants --rules=async-copy --max-variants=2 %s -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:
// CHECK: warning: 'compact' is unlikely to be tuned: its result depends on the order of its threads
// RUN: %{status} %{gpu} DOUBLE_REWRITTEN_US=50 %t/run | FileCheck %s --check-prefix=TIMED
// TIMED:      compact ({{.*}}): unchecked
// TIMED:      scatter ({{.*}}): same, within the original's own spread
// TIMED-NEXT:   same {{.*}} 2.00x

// memlift-launch: compact<<<2, 64>>>(data(128), zeros(1), zeros(128))
__global__ void compact(const float4 *__restrict__ in, int *count, float *out) {
  __shared__ float4 tile[64];
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  out[atomicAdd(count, 1)] = tile[63 - threadIdx.x].x;
}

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
