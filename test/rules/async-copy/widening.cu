// Contiguous copies move 16 bytes at a time, behind a test of whatever is not proved. Both sides of each test run.
// RUN: rm -rf %t && mkdir %t && cp %s %t/wide.cu
// RUN: memlift fix --eager --simplest --rules=memlift-async-copy,memlift-pipeline --require-same %t/wide.cu
// RUN: grep -v '^ *//' %t/wide.cu | FileCheck %s --implicit-check-not='bool wide'
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -cubin %t/wide.cu -o %t/wide.cubin
// RUN: memlift lint --eager --simplest --rules=memlift-async-copy,memlift-pipeline %t/wide.cu
// RUN: memlift verify %s --against %t/wide.cu --kernel=named_size -- -DSIZE=126
// RUN: memlift verify %s --against %t/wide.cu --kernel=named_padding -- -DPAD=1
#include <cuda_fp16.h>

constexpr int kThreads = 32;

// CHECK-LABEL: void ragged(
// CHECK-NEXT: __shared__ __align__(16) float s[256];
// CHECK-NEXT: const bool wide = memlift::is_aligned(in) && n % 4 == 0 && blockDim.x == kThreads;
// CHECK-NEXT: memlift::widen<float>(wide, [&](auto width) {
// CHECK-NEXT: for (int i = threadIdx.x * width; i < 256; i += kThreads * width)
// CHECK-NEXT: memlift::copy_async_or_zero(width, s[i], i < n ? &in[i] : nullptr);
// CHECK-NEXT: });
// CHECK-NEXT: memlift::wait_copies();
// memlift-launch: ragged<<<1, 32>>>(data(200), 200, zeros(32))
// memlift-launch: ragged<<<1, 32>>>(data(201), 201, zeros(32))
// memlift-launch: ragged<<<1, 32>>>(data(200, 1), 200, zeros(32))
__global__ void ragged(const float *in, int n, float *out) {
  __shared__ float s[256];
  for (int i = threadIdx.x; i < 256; i += kThreads)
    s[i] = i < n ? in[i] : 0.0f;
  __syncthreads();
  for (int i = 0; i < 8; ++i)
    out[threadIdx.x] += s[255 - 8 * threadIdx.x - i];
}

// Halves become asynchronous this way. The test comes before the pointer is bumped.
// CHECK-LABEL: void halves(
// CHECK: const bool wide = memlift::is_aligned(in) && ld % 8 == 0 && blockDim.x == 16;
// CHECK-NEXT: in += blockIdx.x * ld;
// CHECK: memlift::pipeline<
// CHECK: memlift::copy_async(width, s[r][c], in[r * ld + k + c]);
// CHECK: memlift::fill(width, s[r][c], __float2half(1));
// memlift-launch: halves<<<2, dim3(16, 2)>>>(data(8*96), 96, 7, zeros(32))
// memlift-launch: halves<<<2, dim3(16, 2)>>>(data(9*100), 100, 7, zeros(32))
__global__ void halves(const __half *in, int ld, int rows, float *out) {
  __shared__ __half s[8][40];
  const int t = threadIdx.y * 16 + threadIdx.x;
  in += blockIdx.x * ld;
  float acc = 0;
  for (int k = 0; k < 96; k += 32) {
#pragma unroll 2
    for (int e = t; e < 8 * 32; e += blockDim.x * blockDim.y) {
      const int r = e / 32, c = e % 32;
      if (r < rows)
        s[r][c] = in[r * ld + k + c];
      else
        s[r][c] = __float2half(1);
    }
    __syncthreads();
    for (int r = 0; r < 8; ++r)
      acc += __half2float(s[r][31 - t]);
    __syncthreads();
  }
  if (blockIdx.x)
    out[t] = acc;
}

// CHECK-LABEL: void adjacent(
// CHECK: const bool wide = memlift::is_aligned(in);
// CHECK-NEXT: memlift::copy_async_run<2>(wide, s[2 * threadIdx.x], in[2 * threadIdx.x]);
// CHECK-NEXT: memlift::wait_copies();
// memlift-launch: adjacent<<<1, 32>>>(data(64), zeros(32))
// memlift-launch: adjacent<<<1, 32>>>(data(64, 1), zeros(32))
__global__ void adjacent(const double *in, double *out) {
  __shared__ double s[64];
  s[2 * threadIdx.x] = in[2 * threadIdx.x];
  s[2 * threadIdx.x + 1] = in[2 * threadIdx.x + 1];
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x] - s[threadIdx.x];
}

// A thread's own row, in dynamic shared memory.
// CHECK-LABEL: void own_row(
// CHECK: const bool wide = memlift::is_aligned(rows, in) && d % 4 == 0;
// CHECK: for (int x = 0; x < d; x += width)
// memlift-launch: own_row<<<1, 32, 32*8*4>>>(data(32*8), 8, zeros(32))
// memlift-launch: own_row<<<1, 32, 32*7*4>>>(data(32*7), 7, zeros(32))
__global__ void own_row(const int *in, int d, int *out) {
  extern __shared__ int rows[];
  for (int x = 0; x < d; x++)
    rows[threadIdx.x * d + x] = in[threadIdx.x * d + x];
  __syncthreads();
  for (int x = 0; x < d; x++)
    out[threadIdx.x] += rows[x * 32 + threadIdx.x];
}

// The test fails, at no cost, if the size is later changed to one that splits a piece.
#ifndef SIZE
#define SIZE 128
#endif
// CHECK-LABEL: void named_size(
// CHECK: const bool wide = memlift::is_aligned(in) && SIZE % 4 == 0;
// memlift-launch: named_size<<<1, 32>>>(data(SIZE), zeros(32))
__global__ void named_size(const int *in, int *out) {
  __shared__ int s[SIZE];
  for (int i = threadIdx.x; i < SIZE; i += blockDim.x)
    s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[SIZE - 1 - threadIdx.x];
}

// So it does if the rows are later padded.
#ifndef PAD
#define PAD 4
#endif
// CHECK-LABEL: void named_padding(
// CHECK: const bool wide = memlift::is_aligned(in) && PAD % 4 == 0;
// memlift-launch: named_padding<<<1, 32>>>(data(128), zeros(32))
__global__ void named_padding(const int *in, int *out) {
  __shared__ int s[4][32 + PAD];
  for (int i = threadIdx.x; i < 128; i += blockDim.x)
    s[i / 32][i % 32] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[3][31 - threadIdx.x];
}

// Rows from an outer loop.
// CHECK-LABEL: void outer_rows(
// CHECK: const bool wide = memlift::is_aligned(in) && ld % 4 == 0;
// CHECK: for (int c = threadIdx.x * width; c < 64; c += blockDim.x * width)
// memlift-launch: outer_rows<<<1, dim3(8, 2)>>>(data(4*68), 68, zeros(16))
// memlift-launch: outer_rows<<<1, dim3(8, 2)>>>(data(4*65), 65, zeros(16))
__global__ void outer_rows(const int *in, int ld, int *out) {
  __shared__ int s[4][64];
  for (int r = threadIdx.y; r < 4; r += 2)
    for (int c = threadIdx.x; c < 64; c += blockDim.x)
      s[r][c] = in[r * ld + c];
  __syncthreads();
  out[threadIdx.y * 8 + threadIdx.x] = s[3 - threadIdx.y][63 - 7 * threadIdx.x];
}

// Where a thread stops depends on where it starts, so the loop keeps its start and step.
// CHECK-LABEL: void stops_early(
// CHECK: const bool wide =
// CHECK: for (int i = x; i < 128 && (i < 16 || i >= 32); i += 32)
// memlift-launch: stops_early<<<1, 32>>>(data(128), zeros(32))
__global__ void stops_early(const float *in, float *out) {
  __shared__ float s[128];
  for (int i = threadIdx.x; i < 128 && (i < 16 || i >= 32); i += 32)
    s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[96 + threadIdx.x / 2];
}

// None of the rest may be widened. Each thread reads back its own slots with no barrier.
// CHECK-LABEL: void reads_own_slots(
// memlift-launch: reads_own_slots<<<1, 32>>>(data(128), zeros(32))
__global__ void reads_own_slots(const int *in, int *out) {
  __shared__ int s[128];
  for (int i = threadIdx.x; i < 128; i += blockDim.x)
    s[i] = in[i];
  out[threadIdx.x] = s[threadIdx.x + out[threadIdx.x] * 32];
}

// Only some threads reach the loop.
// CHECK-LABEL: void some_have_left(
// memlift-launch: some_have_left<<<1, 32>>>(data(128), 8, zeros(32))
__global__ void some_have_left(const int *in, int n, int *out) {
  __shared__ int s[128];
  if (threadIdx.x >= n)
    return;
  for (int i = threadIdx.x; i < 128; i += blockDim.x)
    s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[96 + (threadIdx.x ^ 1)];
}

// Each thread has a source of its own.
// CHECK-LABEL: void own_source(
// memlift-launch: own_source<<<1, 32>>>(data(256), zeros(32))
__global__ void own_source(const int *in, int *out) {
  __shared__ int s[128];
  const int *mine = in + 4 * threadIdx.x;
  for (int i = threadIdx.x; i < 128; i += blockDim.x)
    s[i] = mine[i];
  __syncthreads();
  out[threadIdx.x] = s[127 - 3 * threadIdx.x];
}

// Each thread has just written its own part of the source.
// CHECK-LABEL: void source_just_written(
// memlift-launch: source_just_written<<<1, 32>>>(data(128), zeros(32))
__global__ void source_just_written(int *data, int *out) {
  __shared__ int s[128];
  data[threadIdx.x] = threadIdx.x;
  for (int i = threadIdx.x; i < 128; i += blockDim.x)
    s[i] = data[i];
  __syncthreads();
  out[threadIdx.x] = s[31 - threadIdx.x];
}

// Rows of 33 are misaligned, rows of 6 split a piece, and so does a bound of 30.
// CHECK-LABEL: void odd_shapes(
// memlift-launch: odd_shapes<<<1, 32>>>(data(256), zeros(32))
__global__ void odd_shapes(const int *in, int *out) {
  __shared__ int padded[4][33], narrow[16][8], few[32];
  for (int i = threadIdx.x; i < 128; i += 32)
    padded[i / 32][i % 32] = in[i];
  for (int i = threadIdx.x; i < 96; i += 32)
    narrow[i / 6][i % 6] = in[i];
  for (int i = threadIdx.x; i < 30; i += 32)
    few[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = padded[3][threadIdx.x ^ 1] + narrow[threadIdx.x / 2][5] + few[threadIdx.x % 30];
}

// One value goes to every slot.
// CHECK-LABEL: void broadcast(
// memlift-launch: broadcast<<<1, 32>>>(data(128), zeros(32))
__global__ void broadcast(const float *in, float *out) {
  __shared__ float s[128];
  const float first = in[0];
  for (int i = threadIdx.x; i < 128; i += 32)
    s[i] = first;
  __syncthreads();
  out[threadIdx.x] = s[127 - threadIdx.x];
}

// Only the warp's barrier orders the two writes to one slot.
// CHECK-LABEL: void ordered_in_warp(
// memlift-launch: ordered_in_warp<<<1, 64>>>(data(128), zeros(64))
__global__ void ordered_in_warp(const float *in, float *out) {
  __shared__ float s[128];
  if (threadIdx.x == 33)
    s[32] = 1;
  __syncwarp();
  for (int i = threadIdx.x; i < 128; i += 64)
    s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x];
}
