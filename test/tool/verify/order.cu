// Kernels whose results, or whose accesses, depend on the order of their threads. The rewrite is this file with REWRITE
// set, which has the warps arrive in another order.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} memlift verify --no-infer %s --against %t.rewrite.cu 2>&1 | FileCheck %s
#define REWRITE 0
__device__ int rank() { return (threadIdx.x + 32 * REWRITE) % 128; }

// CHECK: 'lost_addend' is unchecked: the original's result in 'sum' depends on the order of its threads
// memlift-launch: same_addends<<<1, 128>>>(data(128), zeros(1))
// memlift-launch: shared_addends<<<1, 128>>>(data(128), zeros(1))
// memlift-launch: lost_addend<<<1, 128>>>(data(128), zeros(1))
__global__ void same_addends(const float* in, float* sum) { atomicAdd(sum, in[rank()]); }
__global__ void shared_addends(const float* in, float* out) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, in[rank()]);
  __syncthreads();
  if (threadIdx.x == 0) *out = sum / 128;
}
__global__ void lost_addend(const float* in, float* sum) { atomicAdd(sum, in[REWRITE ? rank() | 1 : rank()]); }

// CHECK: 'other_elements' is unchecked: the original's result in 'out' depends on the order of its threads
// memlift-launch: same_elements<<<1, 128>>>(data(128), zeros(1), zeros(128))
// memlift-launch: other_elements<<<1, 128>>>(data(128), zeros(1), zeros(128))
__global__ void same_elements(const float* in, int* count, float* out) {
  if (in[rank()] > 0) out[atomicAdd(count, 1)] = in[rank()];
}
__global__ void other_elements(const float* in, int* count, float* out) {
  if (in[rank()] > 0) out[atomicAdd(count, 1)] = in[rank()] + REWRITE;
}

// The winner decides which part of `rows` is read. That is no excuse for reading more of `other`.
// CHECK: 'reads_ahead' is wrong: the rewrite touches memory that the original does not: {{.*}} of 'other'
// memlift-launch: reads_ahead<<<1, 128>>>(data(128), data(256), zeros(1))
__global__ void reads_ahead(const volatile int* rows, const volatile int* other, int* ticket) {
  if (atomicAdd(ticket, 1) == 0) (void)rows[threadIdx.x];
  (void)other[threadIdx.x];
  if (REWRITE) (void)other[threadIdx.x + 128];
}

// A buffer that is read only outside the tile loop is held to its elements like any other.
// CHECK: 'outside_loop' is wrong: the rewrite touches memory that the original does not: {{.*}} of 'scale'
// memlift-launch: outside_loop<<<1, 32>>>(data(64), data(64), 2, zeros(32))
__global__ void outside_loop(const volatile float* scale, const float* in, int tiles, float* out) {
  __shared__ float tile[32];
  float sum = scale[threadIdx.x];
  if (REWRITE) (void)scale[threadIdx.x + 32];
  for (int t = 0; t < tiles; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// That the versions agree on zeros makes up for nothing.
// RUN: %{status} memlift verify --kernel=inferred_sum %s --against %t.rewrite.cu 2>&1 | FileCheck %s --check-prefix=INFERRED
// INFERRED: 'inferred_sum' is unchecked: the original's result in 'sum' depends on the order of its threads
__global__ void __launch_bounds__(128) inferred_sum(const float* in, float* sum, int n) {
  for (int i = rank(); i < n; i += 128) atomicAdd(sum, in[i] * (1 + REWRITE * (i / 100)));
}

// CHECK: same_addends {{.*}} same
// CHECK: shared_addends {{.*}} same
// CHECK: same_elements {{.*}} same
// CHECK: exit 1
