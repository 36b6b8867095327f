// Tiles that cannot have a second stage, or that cp.async cannot fill, are loaded a tile ahead into registers.
// RUN: rm -rf %t && mkdir %t && cp %s %t/registers.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-pipeline %t/registers.cu
// RUN: grep -v '^ *//' %t/registers.cu | FileCheck %s
// RUN: nvcc -arch=sm_80 -Werror all-warnings -Xptxas -v -cubin %t/registers.cu -o %t/registers.cubin 2>&1 \
// RUN:   | not grep -E '[1-9][0-9]* bytes stack frame'
// RUN: memlift lint %{tile-rules} --eager --simplest %t/registers.cu
#include <cuda_fp16.h>

constexpr int T = 32;

// CHECK-LABEL: void converted(
// CHECK: __half in_next{};
// CHECK-NEXT: auto tiles = memlift::register_pipeline([&, k = 0]() mutable {
// CHECK-NEXT: if (k >= n) return;
// CHECK-NEXT: if (k + threadIdx.x < n) in_next = in[k + threadIdx.x];
// CHECK-NEXT: k += T;
// CHECK-NEXT: });
// CHECK-NEXT: for (
// CHECK-NEXT: s[threadIdx.x] = k + threadIdx.x < n ? __half2float(in_next) : 1.0f;
// CHECK-NEXT: __syncthreads();
// CHECK-NEXT: tiles.load_next();
// CHECK-NEXT: acc +=
// CHECK-NEXT: __syncthreads();
// memlift-launch: converted<<<1, 32>>>(data(70), 70, zeros(32))
__global__ void converted(const __half *in, int n, float *out) {
  __shared__ float s[T];
  float acc = 0;
  for (int k = 0; k < n; k += T) {
    s[threadIdx.x] = k + threadIdx.x < n ? __half2float(in[k + threadIdx.x]) : 1.0f;
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The transposed tile goes through registers, and the straight one through cp.async.
// CHECK-LABEL: void mixed(
// CHECK: float2 a_next[memlift::ceil_div(2 * T, T)]{};
// CHECK: memlift::pipeline<2>
// CHECK: a_next[row / T] = a[(k * 2 * T) + row + threadIdx.x];
// CHECK: memlift::copy_async(straight[threadIdx.x], b[k * T + threadIdx.x]);
// CHECK: const float2 v = a_next[row / T];
// memlift-launch: mixed<<<1, 32>>>(data(192), data(96), 3, zeros(32))
__global__ void mixed(const float2 *a, const float *b, int n, float *out) {
  __shared__ float transposed[2][2 * T], straight[T];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    for (int row = 0; row < 2 * T; row += T) {
      const float2 v = a[(k * 2 * T) + row + threadIdx.x];
      transposed[0][row + threadIdx.x] = v.x;
      transposed[1][row + threadIdx.x] = v.y;
    }
    straight[threadIdx.x] = b[k * T + threadIdx.x];
    __syncthreads();
    acc += transposed[threadIdx.x & 1][63 - threadIdx.x] * straight[threadIdx.x ^ 1] + transposed[0][threadIdx.x ^ 3];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: void strided(
// CHECK: short in_next[memlift::ceil_div(80, T)]{};
// CHECK: for (int i = threadIdx.x, i_round = 0; i_round < memlift::ceil_div(80, T) && i < 80; i += T, ++i_round)
// CHECK-NEXT: in_next[i_round] = in[k * 80 + i];
// memlift-launch: strided<<<1, 32>>>(data(240), 3, zeros(32))
__global__ void strided(const short *in, int n, int *out) {
  __shared__ short s[80];
  int acc = 0;
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < 80; i += T)
      s[i] = 3 * in[k * 80 + i];
    __syncthreads();
    acc += s[79 - threadIdx.x] - s[threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// Which slots are written changes with the outer loop, so a later row reads what an earlier one left.
// CHECK-LABEL: void stale_across_entries(
// CHECK: memlift::register_pipeline
// memlift-launch: stale_across_entries<<<1, 32>>>(data(288), 3, zeros(32))
__global__ void stale_across_entries(const int *in, int n, int *out) {
  __shared__ int s[T];
  int acc = 0;
  for (int row = 0; row < 3; ++row) {
    const int width = T - 5 * row;
    for (int k = 0; k < n; ++k) {
      if (threadIdx.x < width)
        s[threadIdx.x] = in[(row * n + k) * T + threadIdx.x];
      __syncthreads();
      acc = acc * 3 + s[31 - threadIdx.x];
      __syncthreads();
    }
  }
  out[threadIdx.x] = acc;
}

// A ring: each iteration fills one half and reads both.
// CHECK-LABEL: void ring(
// CHECK: memlift::register_pipeline
// memlift-launch: ring<<<1, 32>>>(data(160), 5, zeros(32))
__global__ void ring(const int *in, int n, int *out) {
  __shared__ int s[2][T];
  int acc = 0;
  for (int k = 0; k < n; ++k) {
    s[k & 1][threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    if (k)
      acc = acc * 3 + s[0][threadIdx.x ^ 1] - s[1][threadIdx.x ^ 2];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// Threads that have returned no longer fill their slots.
// CHECK-LABEL: void some_return(
// CHECK: memlift::register_pipeline
// memlift-launch: some_return<<<1, 64>>>(data(256), 4, zeros(64))
__global__ void some_return(const int *in, int n, int *out) {
  __shared__ int s[2 * T];
  int acc = 0;
  for (int k = 0; k < n; ++k) {
    if (k == 2 && threadIdx.x >= T)
      return;
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ T];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
