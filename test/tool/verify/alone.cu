// With no other version, each kernel runs on its own, on its launch lines and on inferred launches.
// RUN: %{status} memlift verify --arch=sm_90 --rules=multimem %s > %t 2>&1
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=CLEAN < %t
//
// Each printed line reproduces its fault.
// RUN: cp %s %t.pasted.cu && sed -n 's/.*to reproduce: //p' %t | grep -v -e textured -e through_variable >> %t.pasted.cu
// RUN: %{status} memlift verify --arch=sm_90 --rules=multimem --no-infer %t.pasted.cu 2>&1 | grep -c 'is faulty' > %t.count
// RUN: grep -c 'is faulty' %t | diff - %t.count
#include <cuda_pipeline.h>

// CHECK: alone.cu:[[@LINE+5]]:17: error: 'late_wait' is faulty: {{.*}} with no barrier after {{.*}} waited
// CHECK: alone.cu:[[@LINE+10]]: note: the kernel stops here
// CHECK: alone.cu:[[@LINE+5]]: note: the other access is here
// CHECK: alone.cu:[[@LINE+1]]:1: note: to reproduce:
// memlift-launch: late_wait<<<1, dim3(32, 4)>>>(data(32), zeros(128))
__global__ void late_wait(const float* gain, float* out) {
  __shared__ float g[32];
  if (threadIdx.y == 0) __pipeline_memcpy_async(&g[threadIdx.x], &gain[threadIdx.x], 4);
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  out[threadIdx.y * 32 + threadIdx.x] = g[threadIdx.x];
}

// CHECK: 'short_buffer' is faulty: thread 31 writes 4 bytes at byte 124 of 'out', which has 124 bytes
// memlift-launch: short_buffer<<<1, 32>>>(zeros(31))
__global__ void short_buffer(int* out) { out[threadIdx.x] = 1; }

template <int Tag> __device__ float sum_tiles(const float* in, int n, bool first_barrier, bool last_barrier) {
  __shared__ float tile[64];
  float sum = 0;
  for (int k = 0; k < n; k += 64) {
    tile[threadIdx.x] = in[k + threadIdx.x];
    if (first_barrier) __syncthreads();
    sum += tile[63 - threadIdx.x];
    if (last_barrier) __syncthreads();
  }
  return sum;
}

// CHECK: 'no_barrier' is faulty
// CHECK: note: that launch was inferred: no inferred launch on which it does its work runs clean
__global__ void no_barrier(const float* in, int n, float* out) { out[threadIdx.x] = sum_tiles<0>(in, n, false, true); }

// The launch line makes one trip, and the race needs two.
// CHECK: 'second_trip' is faulty
// CHECK: note: that launch was inferred: it runs clean in the same block with smaller sizes
// memlift-launch: second_trip<<<1, 64>>>(data(64), 64, zeros(64))
__global__ void second_trip(const float* in, int n, float* out) { out[threadIdx.x] = sum_tiles<1>(in, n, true, false); }

// CHECK: 'one_mode' is faulty
// CHECK: to reproduce: {{.*}}, 77)
__global__ void one_mode(const float* in, float* out, int mode) { out[threadIdx.x] = sum_tiles<2>(in, 256, true, mode != 77); }

// With one tile there is no second group, so the wait lets the only copy stay in flight.
// CHECK: 'short_pipeline' is faulty: {{.*}} still in flight
__global__ void short_pipeline(const float* in, int tiles, float* out) {
  __shared__ float stages[3][32];
  for (int t = 0; t < 2 && t < tiles; ++t) {
    __pipeline_memcpy_async(&stages[t][threadIdx.x], &in[t * 32 + threadIdx.x], 4);
    __pipeline_commit();
  }
  float sum = 0;
  for (int t = 0; t < tiles; ++t) {
    __pipeline_wait_prior(1);
    __syncthreads();
    if (t + 2 < tiles) __pipeline_memcpy_async(&stages[(t + 2) % 3][threadIdx.x], &in[(t + 2) * 32 + threadIdx.x], 4);
    __pipeline_commit();
    sum += stages[t % 3][31 - threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

// CHECK: 'wrong_parity' is faulty
__global__ void __launch_bounds__(64) wrong_parity(const int* in, int rounds, int* out) {
  __shared__ int box[64];
  __shared__ unsigned long long full;
  const unsigned barrier = __cvta_generic_to_shared(&full);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(barrier) : "memory");
  int sum = 0;
  for (int round = 0; round < rounds; ++round) {
    __syncthreads();
    box[threadIdx.x] = in[round * 64 + threadIdx.x];
    asm volatile("{ .reg .pred done; mbarrier.arrive.shared.b64 _, [%0];"
                 "again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again; }" ::"r"(barrier) : "memory");
    sum += box[63 - threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

// CHECK: 'always_overruns' is faulty: {{.*}} of shared 'tile', which has 256 bytes
__global__ void always_overruns(const float* in, float* out) {
  __shared__ float tile[64];
  for (int i = threadIdx.x; i <= 64; i += blockDim.x) tile[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x % 64];
}

// CHECK: 'last_thread_overruns' is faulty: thread 127 writes
__global__ void last_thread_overruns(const float* in, float* out, int n) {
  __shared__ float tile[128];
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) tile[threadIdx.x + 1] = in[i];
  __syncthreads();
  if (i < n) out[i] = tile[1];
}

// A table that is too small for large sizes is a fault only if the host passes one.
template <int Tag> __device__ void look_up(const float* in, float* out, int n) {
  __shared__ float table[48];
  for (int i = threadIdx.x; i < n; i += blockDim.x) table[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = table[threadIdx.x % n];
}
// CHECK: 'host_overruns' is faulty
// CHECK: to reproduce: {{.*}}, 49)
// CHECK: note: that launch was inferred: the host code makes this launch
// CLEAN-DAG: small_table {{.*}} clean
__global__ void host_overruns(const float* in, float* out, int n) { look_up<0>(in, out, n); }
__global__ void small_table(const float* in, float* out, int n) { look_up<1>(in, out, n); }

extern __shared__ float room[];
// CHECK: 'little_room' is faulty: {{.*}} of dynamic shared 'room', which has 64 bytes
__global__ void little_room(const float* in, float* out) {
  room[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = room[63 - threadIdx.x];
}

void launch(const float* in, float* out, int n) {
  last_thread_overruns<<<(n + 127) / 128, 128>>>(in, out, n);
  host_overruns<<<1, 64>>>(in, out, 49);
  small_table<<<1, 64>>>(in, out, n);
  little_room<<<1, 64, 64>>>(in, out);
}

// CHECK: 'blocks_race' is faulty: {{.*}} of 'total'
__global__ void __launch_bounds__(32) blocks_race(const int* in, int* total) {
  const int sum = __reduce_add_sync(~0u, in[blockIdx.x * 32 + threadIdx.x]);
  if (threadIdx.x == 0) *total += sum;
}

// CHECK: 'threads_race' is faulty: {{.*}} of 'total'
// CHECK: note: that launch was inferred: it runs clean only with sizes that leave work for a thread or two
// CHECK: 'in_place' is faulty: {{.*}} of 'row'
__global__ void threads_race(const float* in, float* total, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) *total += in[i];
}
__global__ void in_place(float* row, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1) row[i] = row[i - 1] + row[i + 1];
}

// The second sum overwrites what other warps may still read of the first.
// CHECK: 'two_sums' is faulty: {{.*}} of shared 'sums'
// CHECK: note: that launch was inferred: it runs clean in a block of one warp
__device__ int block_sum(int value) {
  __shared__ int sums[32];
  value = __reduce_add_sync(~0u, value);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return __reduce_add_sync(~0u, threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0);
}
__global__ void two_sums(const int* in, int* out) { out[threadIdx.x] = block_sum(in[threadIdx.x] - block_sum(in[threadIdx.x])); }

// These fail on many launches that their programs would never make.
// CLEAN-DAG: one_block_size {{.*}} clean
// CLEAN-DAG: strided {{.*}} clean
// CLEAN-DAG: vectors {{.*}} clean
// CLEAN-DAG: scatter {{.*}} clean
// CLEAN-DAG: one_warp {{.*}} clean
// CLEAN-DAG: partitioned {{.*}} clean
__global__ void one_block_size(const float* in, int n, float* out) { out[threadIdx.x] = sum_tiles<3>(in, n, true, true); }
__global__ void strided(float* a, float* b, int rows, int columns, int pitch, int a_stride, int b_stride) {
  for (int row = 0; row < rows; ++row)
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
      a[blockIdx.x * a_stride + row * pitch + i] = row + blockIdx.x;
      b[blockIdx.x * b_stride + row * pitch + i] = i + blockIdx.x;
    }
}
__global__ void vectors(const float* in, float* out, int width) {
  const int at = blockIdx.x * width + 4 * threadIdx.x;
  if (4 * threadIdx.x < width) *reinterpret_cast<float4*>(out + at) = *reinterpret_cast<const float4*>(in + at);
}
__global__ void scatter(const int* places, const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[places[i]] = in[i];
}
__global__ void one_warp(const float* in, float* out) {
  __shared__ float tile[32];
  tile[threadIdx.x % 32] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = tile[31 - threadIdx.x % 32];
}
__global__ void partitioned(const float* in, float* out, int threads) {
  float *first = room, *second = room + threads;
  first[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  second[threadIdx.x] = first[threads - 1 - threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = second[threads - 1 - threadIdx.x];
}

// CLEAN-DAG: fixed_rows {{.*}} clean
__global__ void fixed_rows(float* out) { out[blockIdx.x * 120 + threadIdx.x] = threadIdx.x + 128; }

// The caller's block is meant for one instantiation.
// CLEAN-DAG: dispatched<16> {{.*}} clean
// CLEAN-DAG: dispatched<32> {{.*}} clean
template <int Side> __global__ void dispatched(const float* in, float* out) {
  __shared__ float tile[Side][Side];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * Side + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * Side + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
static void dispatch(int side, const float* in, float* out) {
  if (side == 16) dispatched<16><<<1, dim3(side, side)>>>(in, out);
  else dispatched<32><<<1, dim3(side, side)>>>(in, out);
}
void launch_wide(const float* in, float* out) { dispatch(32, in, out); }

// The line does not say that its two blocks are one cluster.
// CLEAN-DAG: pair_of_blocks {{.*}} clean
// memlift-launch: pair_of_blocks<<<2, 1>>>(zeros(2))
__global__ void pair_of_blocks(int* out) {
  __shared__ int box;
  box = blockIdx.x;
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  out[blockIdx.x] = *static_cast<int*>(__cluster_map_shared_rank(&box, 1));
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
}

// CHECK: warning: 'textured' is unchecked: the CPU cannot run it: {{.*}}tex
// CHECK: warning: 'through_variable' is unchecked: no launch could be inferred
__global__ void textured(cudaTextureObject_t image, float* out) { out[threadIdx.x] = tex1Dfetch<float>(image, 0); }
__device__ int* target;
__global__ void through_variable() { target[threadIdx.x] = 1; }

// CHECK: 28 kernels: 11 clean, 15 faulty, 2 unchecked.
// CHECK: exit 1
