// Where neighbouring threads copy neighbouring elements, some of them copy 16 bytes each. Both sides of each test run.
// RUN: rm -rf %t && mkdir %t && cp %s %t/wide.cu
// RUN: memlift fix %{tile-rules} --eager --simplest --require-same %t/wide.cu
// RUN: grep -v '^ *// \(CHECK\|RUN\|memlift\)' %t/wide.cu | FileCheck %s --implicit-check-not='bool wide'
// RUN: nvcc -arch=sm_75 -Werror all-warnings -cubin %t/wide.cu -o %t/wide.cubin
// RUN: memlift lint %{tile-rules} --eager --simplest %t/wide.cu
#include <cooperative_groups.h>
#include <cuda_fp16.h>

constexpr int T = 16;

// CHECK-LABEL: void textbook(
// CHECK: const bool wide = memlift::is_aligned(A, B) && N % 4 == 0 && K % 4 == 0 && T % 4 == 0 && blockDim.x % 4 == 0;
// CHECK: memlift::widen_threads<float, 2>(wide, [&](auto width, int x, int y) {
// CHECK-NEXT: const int load_row = blockIdx.y * T + y;
// CHECK-NEXT: const int load_col = blockIdx.x * T + x;
// CHECK-NEXT: int a = k + x;
// CHECK-NEXT: memlift::copy_async_or_zero(width, As[y][x], load_row < M && a < K ? &A[load_row * K + a] : nullptr);
// CHECK-NEXT: {{^      // Then B}}
// CHECK: memlift::fill(width, Bs[y][x], 0.0f);
// CHECK-NEXT: });
// memlift-launch: textbook<<<dim3(2, 2), dim3(16, 16)>>>(data(30*44), data(44*28), zeros(30*28), 30, 28, 44)
// memlift-launch: textbook<<<1, dim3(16, 16)>>>(data(9*47), data(47*12), zeros(9*12), 9, 12, 47)
__global__ void textbook(const float *A, const float *B, float *C, int M, int N, int K) {
  __shared__ float As[T][T], Bs[T][T];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * T + ty;
  const int col = blockIdx.x * T + tx;
  float acc = 0;
  for (int k = 0; k < K; k += T) {
    int a = k + tx;
    As[ty][tx] = row < M && a < K ? A[row * K + a] : 0.0f;
    // Then B.
    if (k + ty < K && col < N)
      Bs[ty][tx] = B[(k + ty) * N + col];
    else
      Bs[ty][tx] = 0.0f;
    __syncthreads();
    for (int i = 0; i < T; ++i)
      acc += As[ty][i] * Bs[i][tx];
    __syncthreads();
  }
  if (row < M && col < N)
    C[row * N + col] = acc;
}

// Indices that only the copy uses move to it, with their comment.
// CHECK-LABEL: void row_offsets(
// CHECK-NOT: threadIdx
// CHECK: const bool wide =
// CHECK: memlift::widen_threads<E, 1>(wide, [&](auto width, unsigned x) {
// CHECK-NEXT: // What this thread loads.
// CHECK-NEXT: const unsigned row = x / BK;
// memlift-launch: row_offsets<float, 8><<<1, 64>>>(data(32*24), 24, zeros(64))
// memlift-launch: row_offsets<short, 8><<<1, 64>>>(data(32*24), 24, zeros(64))
// memlift-launch: row_offsets<short, 8><<<1, 64>>>(data(32*24, 4), 24, zeros(64))
template <class E, int BK> __global__ void row_offsets(const E *A, int K, float *out) {
  __shared__ E As[32 * BK];
  // What this thread loads.
  const unsigned row = threadIdx.x / BK;
  const unsigned col = threadIdx.x % BK;
  float acc = 0;
  for (unsigned k = 0; k < K; k += BK) {
#pragma unroll
    for (unsigned offset = 0; offset < 32; offset += 64 / BK)
      As[(row + offset) * BK + col] = A[(row + offset) * K + col];
    __syncthreads();
    A += BK;
    for (int i = 0; i < BK; ++i)
      acc += As[threadIdx.x / 2 * BK + i];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
template __global__ void row_offsets<float, 8>(const float *, int, float *);
template __global__ void row_offsets<short, 8>(const short *, int, float *);

// CHECK-LABEL: void bytes(
// CHECK: const bool wide = memlift::is_aligned(in) && n % 16 == 0 && blockDim.x % 16 == 0;
// memlift-launch: bytes<<<2, 64>>>(data(112), 112, zeros(128))
// memlift-launch: bytes<<<2, 64>>>(data(100), 100, zeros(128))
// memlift-launch: bytes<<<2, 40>>>(data(80), 80, zeros(80))
__global__ void bytes(const unsigned char *in, int n, int *out) {
  __shared__ unsigned char s[64];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  out[i] = s[blockDim.x - 1 - threadIdx.x];
}

// A block of three sides that is larger than the copy, and a value that passes through a variable.
// CHECK-LABEL: void cube(
// CHECK: const bool wide =
// CHECK: memlift::widen_threads<double, 3>(
// memlift-launch: cube<<<1, dim3(6, 5, 3)>>>(data(80), zeros(90))
// memlift-launch: cube<<<1, dim3(5, 6, 3)>>>(data(80), zeros(90))
__global__ void cube(const double *in, double *out) {
  __shared__ double s[80];
  const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (t < 80) {
    const double value = in[t];
    s[t] = value;
  }
  __syncthreads();
  out[t] = s[79 - t % 80];
}

// CHECK-LABEL: void staged_value(
// CHECK: const bool wide =
// CHECK-NEXT: memlift::widen_threads<int, 1>(
// CHECK-NEXT: {{^    const int &value = in}}
// memlift-launch: staged_value<<<1, 128>>>(data(128), zeros(128))
__global__ void staged_value(const int *in, int *out) {
  __shared__ int s[128];
  int value = in[threadIdx.x];
  s[threadIdx.x] = value;
  __syncthreads();
  out[threadIdx.x] = s[127 - threadIdx.x];
}

// A function tests its own parameters.
// CHECK-LABEL: void load_line(
// CHECK-NEXT: const bool wide = memlift::is_aligned(from) && n % 8 == 0;
// CHECK-NEXT: memlift::widen<__half>(
static __device__ void load_line(__half *tile, const __half *from, int n, int t) {
  for (int i = t; i < 256; i += blockDim.x * blockDim.y)
    tile[i] = i < n ? from[i] : __half(0.0f);
}
// CHECK-LABEL: void load_rows(
// CHECK-NEXT: const bool wide = memlift::is_aligned(from) && ld % 4 == 0 && blockDim.x % 4 == 0;
// CHECK-NEXT: memlift::widen_threads<float, 2>(
static __device__ void load_rows(float (*tile)[32], const float *from, int ld) {
  tile[threadIdx.y][threadIdx.x] = __ldg(&from[threadIdx.y * ld + threadIdx.x]);
}
// memlift-launch: calls<<<1, dim3(32, 4)>>>(data(600), data(4*96), 600, 96, zeros(128))
// memlift-launch: calls<<<1, dim3(32, 4)>>>(data(601), data(4*97), 601, 97, zeros(128))
__global__ void calls(const __half *in, const float *weights, int n, int ld, float *out) {
  __shared__ __half line[256];
  __shared__ float rows[4][32];
  const int t = threadIdx.y * blockDim.x + threadIdx.x;
  float acc = 0;
  for (int k = 0; k < n; k += 256) {
    load_line(line, in + k, n - k, t);
    load_rows(rows, weights + k / 8, ld);
    __syncthreads();
    acc += __half2float(line[255 - t]) * rows[3 - threadIdx.y][threadIdx.x ^ 5];
    __syncthreads();
  }
  out[t] = acc;
}

// Each row of threads has a pointer of its own, so work moves only within a row.
// CHECK-LABEL: void row_pointers(
// CHECK: const bool wide =
// CHECK: memlift::widen_threads<short, 1>(
// memlift-launch: row_pointers<<<1, dim3(16, 2)>>>(data(40), 24, zeros(32))
__global__ void row_pointers(const short *in, int ld, int *out) {
  __shared__ short s[2][16];
  in += threadIdx.y * ld;
  s[threadIdx.y][threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 16 + threadIdx.x] = s[1 - threadIdx.y][15 - threadIdx.x];
}

// A name that is taken gets a prefix, and a member of that name stays. An index that only the copy uses keeps its own.
// CHECK-LABEL: void taken_names(
// CHECK: const bool wide =
// CHECK: memlift::widen_threads<float, 2>(wide, [&](auto width, int load_x, unsigned int line) {
// CHECK-NEXT: memlift::copy_async(width, s[line][load_x], in[line * 32 + load_x + skip.x * 4]);
// memlift-launch: taken_names<<<1, dim3(32, 4)>>>(data(136), zeros(32))
__global__ void taken_names(const float *in, float *out) {
  __shared__ float s[4][32];
  constexpr int2 skip = {2, 0};
  const int x = threadIdx.x;
  const unsigned line = threadIdx.y;
  s[line][x] = in[line * 32 + x + skip.x * 4];
  __syncthreads();
  out[x] = s[3][31 - x];
}

// No edit reaches into a macro, so the names that it spells are declared again.
// CHECK-LABEL: void in_macros(
// CHECK: const bool wide =
// CHECK: memlift::widen_block<float, 1>(wide, [&](auto width, uint3 threadIdx) {
// CHECK-NEXT: const int first = blockIdx.x * 128 + threadIdx.x;
// CHECK-NEXT: memlift::copy_async(width, s[OWN], in[FIRST]);
#define OWN threadIdx.x
#define FIRST first
// memlift-launch: in_macros<<<2, 128>>>(data(256), zeros(256))
__global__ void in_macros(const float *in, float *out) {
  __shared__ float s[128];
  const int first = blockIdx.x * 128 + threadIdx.x;
  s[OWN] = in[FIRST];
  __syncthreads();
  out[first] = s[127 - OWN];
}

// None of the rest may be widened. A name or a value in the index has changed since it was worked out.
// CHECK-LABEL: void index_is_old(
// memlift-launch: index_is_old<<<1, 128>>>(data(256), 0, zeros(128))
__global__ void index_is_old(const int *in, int first, int *out) {
  __shared__ int s[128], t[128];
  const int i = first + threadIdx.x;
  first += 64;
  s[threadIdx.x] = in[i];
  __syncthreads();
  const int j = first + threadIdx.x;
  {
    const int first = 4;
    t[threadIdx.x] = in[j + first];
  }
  __syncthreads();
  out[threadIdx.x] = s[127 - threadIdx.x] + t[127 - threadIdx.x];
}

// The index does not come from the name threadIdx.
// CHECK-LABEL: void other_indices(
// memlift-launch: other_indices<<<1, 128>>>(data(128), zeros(128))
__global__ void other_indices(const int *in, int *out) {
  __shared__ int s[128], t[128], u[128];
  const int rank = cooperative_groups::this_thread_block().thread_index().x;
  s[threadIdx.x] = in[rank];
  t[threadIdx.x] = in[::threadIdx.x];
  in += threadIdx.x;
  u[threadIdx.x] = *in;
  __syncthreads();
  out[threadIdx.x] = s[127 - threadIdx.x] + t[127 - threadIdx.x] + u[127 - threadIdx.x];
}

// A guard that cuts a piece, a halo, a fill of the thread's own, a clamp and a swizzle.
// CHECK-LABEL: void cut_pieces(
// memlift-launch: cut_pieces<<<1, 128>>>(data(128), 100, zeros(128))
__global__ void cut_pieces(const int *in, int n, int *out) {
  __shared__ int a[128], b[132], c[128], d[128], e[128];
  const int t = threadIdx.x;
  if (t < 126)
    a[t] = in[t];
  b[t + 1] = in[t];
  c[t] = t < n ? in[t] : t;
  d[t] = in[min(t, n - 1)];
  e[t ^ 1] = in[t];
  __syncthreads();
  out[t] = a[t / 2] + b[128 - t] + c[127 - t] + d[127 - t] + e[127 - t];
}

// CHECK-LABEL: void rows_have_left(
// memlift-launch: rows_have_left<<<1, dim3(32, 4)>>>(data(128), 1, zeros(128))
__global__ void rows_have_left(const int *in, int first, int *out) {
  __shared__ int s[4][32];
  if (threadIdx.y < first)
    return;
  s[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = s[3][31 - threadIdx.x];
}

// CHECK-LABEL: void warp_reads_back(
// memlift-launch: warp_reads_back<<<1, 128>>>(data(128), zeros(128))
__global__ void warp_reads_back(const int *in, int *out) {
  __shared__ int s[128];
  s[threadIdx.x] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = s[threadIdx.x ^ 31];
}
