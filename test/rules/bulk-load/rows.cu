// The ways in which a block covers a row. Each kernel has a launch that goes in bulk and one that cannot.
// RUN: rm -rf %t && mkdir %t && cp %s %t/rows.cu
// RUN: memlift fix --eager --simplest --require-same --missed --rules=bulk-load %t/rows.cu -- -arch=sm_90 | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/rows.cu | FileCheck %s
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -cubin %t/rows.cu -o %t/rows.cubin

// CHECK-LABEL: void by_thread(
// CHECK-NEXT: __shared__ memlift::mbarrier bulk_barrier;
// CHECK-NEXT: memlift::bulk_loads bulk(bulk_barrier);
// CHECK-NEXT: __shared__ __align__(16) float s[4][32];
// CHECK: bulk.copy_async_or_zero(memlift::row(x, blockDim.x).below(first + x, n), s[y][x],
// CHECK-NEXT: bulk.wait();
// CHECK-NEXT: __syncthreads();
// memlift-launch: by_thread<<<2, dim3(32, 4)>>>(data(4*44), 44, 3, zeros(256))
// memlift-launch: by_thread<<<2, dim3(32, 4)>>>(data(4*41), 41, 4, zeros(256))
__global__ void by_thread(const float *in, int n, int rows, float *out) {
  __shared__ float s[4][32];
  const int x = threadIdx.x, y = threadIdx.y, first = blockIdx.x * 32;
  s[y][x] = y < rows && first + x < n ? in[y * n + first + x] : 0.0f;
  __syncthreads();
  out[blockIdx.x * 128 + y * 32 + x] = s[y ^ 1][31 - x];
}

// With fewer threads than the stride, the original leaves gaps, and so has the rewrite.
// CHECK-LABEL: void flat(
// CHECK: bulk.copy_async(memlift::row(i % 16, 16).below(i, rows * 16).when(blockDim.x == 64), s[i / 16][i % 16],
// memlift-launch: flat<<<1, 64>>>(data(7*24), 24, 7, zeros(64))
// memlift-launch: flat<<<1, 4>>>(data(4), 24, 1, zeros(64))
__global__ void flat(const short *in, int pitch, int rows, int *out) {
  __shared__ short s[8][16];
  for (int i = threadIdx.x; i < rows * 16; i += 64)
    s[i / 16][i % 16] = in[i / 16 * pitch + i % 16];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % rows][threadIdx.x % 16 ^ 1];
}

// CHECK-LABEL: void by_warp(
// CHECK: if (bulk.copy_async(memlift::row(c, 48).when(blockDim.x % 32 == 0), s[r][c], from[c])) break;
// memlift-launch: by_warp<<<1, 64>>>(data(9*48), indices(6, 9), 48, zeros(64))
// memlift-launch: by_warp<<<1, 96>>>(data(9*49), indices(6, 9), 49, zeros(96))
__global__ void by_warp(const int *table, const int *ids, int pitch, int *out) {
  __shared__ int s[6][48];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int r = warp; r < 6; r += blockDim.x / 32) {
    const int *from = table + ids[r] * pitch;
    for (int c = lane; c < 48; c += 32)
      s[r][c] = from[c];
  }
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 6][47 - lane] - s[5 - warp][lane];
}

// A `break` would need an `if`, which would take the `else`.
// CHECK-LABEL: void before_else(
// CHECK: {{^ *}}bulk.copy_async(
// memlift-launch: before_else<<<2, 32>>>(data(33), zeros(64))
// memlift-launch: before_else<<<2, 32>>>(data(33, 1), zeros(64))
__global__ void before_else(const int *in, int *out) {
  __shared__ int s[32];
  if (blockIdx.x)
    for (int c = threadIdx.x; c < 32; c += blockDim.x)
      s[c] = in[c];
  else
    s[threadIdx.x] = 7;
  __syncthreads();
  out[blockIdx.x * 32 + threadIdx.x] = s[threadIdx.x ^ 1];
}

// The comparison is unsigned, so a row that starts before the array loses its first elements.
// CHECK-LABEL: void starts_early(
// CHECK: memlift::row(x, kWidth)
// memlift-launch: starts_early<<<1, 32>>>(data(28), -4, 28, zeros(32))
// memlift-launch: starts_early<<<1, 32>>>(data(32), 0, 32, zeros(32))
constexpr int kWidth = 32;
__global__ void starts_early(const int *in, int first, unsigned n, int *out) {
  __shared__ int s[kWidth];
  const int x = threadIdx.x % kWidth;
  s[x] = first + x < n ? in[first + x] : 0;
  __syncthreads();
  out[x] = s[x ^ 5];
}

// SAID: rows.cu:[[@LINE+4]]:5: remark: copy not made in bulk: a condition skips some elements of a row
__global__ void with_gaps(const int *in, int *out) {
  __shared__ int s[32];
  if (threadIdx.x % 4)
    s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x | 1];
}

// SAID: rows.cu:[[@LINE+4]]:3: remark: copy not made in bulk: neighbouring threads or iterations do not copy
__global__ void own_row(const int *in, const int *ids, int *out) {
  __shared__ int s[32];
  const int *from = in + ids[threadIdx.x];
  s[threadIdx.x] = from[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ 1];
}

// SAID: rows.cu:[[@LINE+5]]:3: remark: copy not made in bulk: the kernel may have written the source
__global__ void written_before(int *data, int *out) {
  __shared__ int s[32];
  data[31 - threadIdx.x] = threadIdx.x;
  __syncthreads();
  s[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ 1];
}

// SAID: rows.cu:[[@LINE+5]]:3: remark: copy not made in bulk: some threads may not reach the barrier
__global__ void rows_return(const int *in, int rows, int *out) {
  __shared__ int s[4][32];
  if (threadIdx.y >= rows)
    return;
  s[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = s[0][threadIdx.x ^ 1];
}

// SAID: rows.cu:[[@LINE+4]]:5: remark: copy not made in bulk: a whole row is not a multiple of 16 bytes
__global__ void odd_length(const int *in, int *out) {
  __shared__ int s[49];
  if (threadIdx.x < 49)
    s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 49];
}

// A pitch of several terms still parts one row from the next.
// CHECK-LABEL: void sum_for_pitch(
// CHECK: bulk.copy_async(memlift::row(threadIdx.x, blockDim.x), s[threadIdx.y * (n + 1) + threadIdx.x],
// memlift-launch: sum_for_pitch<<<1, dim3(32, 4)>>>(data(256), 63, zeros(128))
// memlift-launch: sum_for_pitch<<<1, dim3(32, 4)>>>(data(256), 32, zeros(128))
__global__ void sum_for_pitch(const int *in, int n, int *out) {
  __shared__ int s[256];
  s[threadIdx.y * (n + 1) + threadIdx.x] = in[threadIdx.y * (n + 1) + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = s[threadIdx.y * (n + 1) + 31 - threadIdx.x];
}
