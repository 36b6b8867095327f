// What a launch is besides its arguments: the cluster, the block, its registers and its dynamic shared memory.
// The rewrite is this file with REWRITE set.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} memlift verify --arch=sm_90 %s --against %t.rewrite.cu > %t 2>&1
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=SAME < %t
#include <cooperative_groups.h>
#define REWRITE 0

template <int Tag> __device__ void pass_on(const float* in, float* out, bool fenced, unsigned blocks = 0) {
  __shared__ float inbox[64];
  auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 64 + threadIdx.x;
  cluster.sync();
  cluster.map_shared_rank(inbox, (cluster.block_rank() + 1) % (blocks ? blocks : cluster.num_blocks()))[threadIdx.x] = in[i];
  if (fenced) cluster.sync(); else __syncthreads();
  out[i] = inbox[63 - threadIdx.x];
}

// CHECK: 'ring' is wrong: {{.*}} no barrier
// CHECK: to reproduce: {{.*}} cluster 2
__global__ void ring(const float* in, float* out) { pass_on<0>(in, out, !REWRITE); }

// CHECK: 'ring_with_line' is wrong
// CHECK: to reproduce: {{.*}}<<<4, 64>>>(data(256), zeros(256)) cluster 2
// memlift-launch: ring_with_line<<<4, 64>>>(data(256), zeros(256))
__global__ void ring_with_line(const float* in, float* out) { pass_on<1>(in, out, !REWRITE); }

// CHECK: 'needs_two' is wrong
// CHECK: to reproduce: {{.*}} cluster 1
__global__ void needs_two(const float* in, float* out) {
  pass_on<2>(in, out, true);
  if (REWRITE && cooperative_groups::this_cluster().num_blocks() < 2) out[threadIdx.x] = 0;
}

// A rewrite by hand may count on the cluster that a line or the host states.
// SAME-DAG: stated_cluster {{.*}} same
// SAME-DAG: hosts_cluster {{.*}} same
// memlift-launch: stated_cluster<<<4, 64>>>(data(256), zeros(256)) cluster 4
__global__ void stated_cluster(const float* in, float* out) { pass_on<3>(in, out, true, REWRITE ? 4 : 0); }
__global__ void hosts_cluster(const float* in, float* out) { pass_on<4>(in, out, true, REWRITE ? 8 : 0); }
void launch_in_clusters(const float* in, float* out) {
  cudaLaunchAttribute shape[1];
  shape[0].id = cudaLaunchAttributeClusterDimension;
  shape[0].val.clusterDim.x = 8;
  shape[0].val.clusterDim.y = 1;
  shape[0].val.clusterDim.z = 1;
  cudaLaunchConfig_t config = {};
  config.gridDim = 16;
  config.blockDim = 64;
  config.attrs = shape;
  config.numAttrs = 1;
  cudaLaunchKernelEx(&config, hosts_cluster, in, out);
}

// CHECK: 'never_in_clusters' is unchecked: the host sets its cluster's shape, and only clusters of one block ran
__global__ void never_in_clusters(int* out) {
  if (cooperative_groups::this_cluster().num_blocks() % 15 > 1) __trap();
  out[threadIdx.x] = 1;
}

__device__ void polynomials(const float* in, int n, float* out) {
  float sums[80];
#if REWRITE
#pragma unroll
  for (int o = 0; o < 80; ++o) sums[o] = o;
  for (int i = 0; i < n; ++i)
#pragma unroll
    for (int o = 0; o < 80; ++o) sums[o] = fmaf(sums[o], in[(i + threadIdx.x) % 64], 1);
#pragma unroll
  for (int o = 0; o < 80; ++o) out[o * blockDim.x + threadIdx.x] = sums[o];
#else
#pragma unroll 1
  for (int o = 0; o < 80; ++o) {
    sums[0] = o;
    for (int i = 0; i < n; ++i) sums[0] = fmaf(sums[0], in[(i + threadIdx.x) % 64], 1);
    out[o * blockDim.x + threadIdx.x] = sums[0];
  }
#endif
}

// CHECK: 'full_block' is wrong: the launch would fail: on sm_90 the rewrite takes {{[0-9]+}} registers
// memlift-launch: full_block<<<1, 1024>>>(data(64), 1, zeros(80 * 1024))
__global__ void full_block(const float* in, int n, float* out) { polynomials(in, n, out); }

// CHECK: 'any_block' is wrong: the launch would fail: {{.*}} and not of 1024
// SAME-DAG: small_block {{.*}} same
// memlift-launch: any_block<<<1, 64>>>(data(64), zeros(80 * 64))
__global__ void any_block(const float* in, float* out) { polynomials(in, in[0] < 9 ? 2 : 3, out); }
__global__ void small_block(const float* in, float* out) { polynomials(in, in[0] < 9 ? 2 : 3, out); }
void launch_polynomials(const float* in, float* out, int threads) {
  any_block<<<1, threads>>>(in, out);
  small_block<<<1, 64>>>(in, out);
}

// These rewrites are right only in blocks of 64.
__device__ void clear(int* out) { for (int i = threadIdx.x; i < 64; i += REWRITE ? 64 : blockDim.x) out[i] = 1; }
// CHECK: 'unknown_block' is unchecked: nothing states the block, so add a '// memlift-launch:' line; the versions differ in blocks of 32
// CHECK: 'stated_block' is same
// CHECK: note: the versions would differ in blocks of 32, which nothing asks for
// memlift-launch: stated_block<<<1, 64>>>(zeros(64))
__global__ void unknown_block(int* out) { clear(out); }
__global__ void stated_block(int* out) { clear(out); }

// This one reads blockDim as the original does, so it has to be right in other blocks than the line's.
// CHECK: 'generic_block' is wrong
// CHECK: to reproduce: {{.*}}<<<1, 64>>>
// memlift-launch: generic_block<<<1, 32>>>(zeros(64))
__global__ void generic_block(int* out) {
  for (int i = threadIdx.x; i < 64; i += blockDim.x) out[i] = REWRITE ? threadIdx.x : threadIdx.x % 32;
}

// A block reads a wider halo, which its neighbour reads anyway. That is no error on a grid that covers `n`.
// SAME-DAG: wider_halo {{.*}} same
__global__ void __launch_bounds__(32) wider_halo(const volatile int* __restrict__ in, int* __restrict__ out, int n) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  if (REWRITE && i + 4 < n) (void)in[i + 4];
  if (i < n) out[i] = in[i];
}

// A rewrite may count on pointers that are aligned in every launch line, unless it sets out to test them.
// CHECK: 'assumes_alignment' is same
// CHECK: note: the versions would differ with a misaligned pointer
// CHECK: 'tests_one_pointer' is wrong: {{.*}} not a multiple of 8
// memlift-launch: assumes_alignment<<<1, 32>>>(data(64), zeros(64))
// memlift-launch: tests_one_pointer<<<1, 32>>>(data(64), zeros(64))
__device__ void copy_pair(const int* __restrict__ in, int* __restrict__ out, bool wide) {
  if (REWRITE && wide) {
    const int2 both = __ldcg(reinterpret_cast<const int2*>(in) + threadIdx.x);
    out[2 * threadIdx.x] = both.x;
    out[2 * threadIdx.x + 1] = both.y;
    return;
  }
  for (int i = 0; i < 2; ++i) out[2 * threadIdx.x + i] = in[2 * threadIdx.x + i];
}
__global__ void assumes_alignment(const int* __restrict__ in, int* __restrict__ out) { copy_pair(in, out, true); }
__global__ void tests_one_pointer(const int* __restrict__ in, int* __restrict__ out) {
  copy_pair(in, out, size_t(out) % 8 == 0);
}

// The block is followed through callers, locals, members and function pointers.
// CHECK: // memlift-launch: through_callers<<<1, dim3(12, 5)>>>
// CHECK: // memlift-launch: through_members<<<1, dim3(7, 3)>>>
// CHECK: // memlift-launch: through_pointer<<<1, 44>>>
__device__ void mark(int* out) { out[threadIdx.y * blockDim.x + threadIdx.x] = 1; }
__global__ void through_callers(int* out) { mark(out); }
__global__ void through_members(int* out) { mark(out); }
__global__ void through_pointer(int* out) { mark(out); }
static dim3 block_of(int rows) { return dim3(12, rows); }
static void launch_one(dim3 block, int* out) { through_callers<<<1, block>>>(out); }
void launch_all(int* out) {
  launch_one(block_of(5), out);
  dim3 block;
  block.x = 7;
  block.y = 3;
  through_members<<<1, block>>>(out);
  auto kernel = through_pointer;
  void* arguments[] = {&out};
  cudaLaunchKernel((void*)kernel, 1, 44, arguments, 0, nullptr);
}

template <int Size> __device__ void reverse(int* values) {
  __shared__ int tile[Size];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[31 - threadIdx.x];
}

// CHECK: 'hosts_shared' is wrong: the launch would fail: the rewrite needs
__global__ void hosts_shared(int* values) { reverse<4096 << REWRITE>(values); }
void launch_shared(int* values) {
  void* arguments[] = {&values};
  cudaLaunchKernel((const void*)hosts_shared, dim3(1), dim3(32), arguments, 24 * 1024, nullptr);
}

extern __shared__ int room[];
// CHECK: 'unknown_shared' is unchecked: the rewrite takes more static shared memory
__global__ void __launch_bounds__(32) unknown_shared(int* values, int n) {
  for (int i = threadIdx.x; i < n; i += 32) room[i] = i;
  reverse<32 << REWRITE>(values);
  values[threadIdx.x] += room[0];
}

// The line gives twice what the original uses, so inferred launches do too.
// SAME-DAG: second_stage {{.*}} same
// memlift-launch: second_stage<<<1, 32, 2 * 64 * 4>>>(data(64), 64)
__global__ void second_stage(int* values, int n) {
  int* stage = room + REWRITE * n;
  for (int i = threadIdx.x; i < n; i += 32) stage[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += 32) values[i] = stage[n - 1 - i];
}
// CHECK: exit 1
