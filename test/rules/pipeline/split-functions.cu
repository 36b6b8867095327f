// A function that loads through registers is split into its loads, which run ahead, and its stores.
// RUN: rm -rf %t && mkdir %t && cp %s %t/split.cu
// RUN: memlift fix --eager --simplest --require-same --missed --rules=memlift-pipeline %t/split.cu | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/split.cu | FileCheck %s
// RUN: nvcc -arch=sm_80 -std=c++14 -Werror all-warnings -Xptxas -v -cubin %t/split.cu -o %t/split.cubin 2>&1 \
// RUN:   | not grep -E '[1-9][0-9]* bytes stack frame'
// RUN: memlift lint --eager --simplest --rules=memlift-pipeline %t/split.cu
#include <cuda_fp16.h>

constexpr int T = 32;

// CHECK-LABEL: void load_both(
// CHECK: const float2 v = a[row + lane];
// CHECK-LABEL: void load_both_ahead(memlift::registers &a_next, const float2 *a,
// CHECK-NEXT: const int lane = threadIdx.x;
// CHECK-NEXT: for (
// CHECK-NEXT: a_next.as<float2[memlift::ceil_div(Rows, T)]>()[row / T] = a[row + lane];
// CHECK-NEXT: }
// CHECK-NEXT: memlift::copy_async(straight[lane], b[lane]);
// CHECK-LABEL: void load_both_store(memlift::registers &a_next, const float2 *a,
// CHECK: const float2 v = a_next.as<float2[memlift::ceil_div(Rows, T)]>()[row / T];
// CHECK: = v.y;
// CHECK-NEXT: }
// CHECK-NEXT: }
template <int Rows> __device__ void load_both(const float2 *a, const float *b, float *transposed, float *straight) {
  const int lane = threadIdx.x;
  for (int row = 0; row < Rows; row += T) {
    const float2 v = a[row + lane];
    transposed[row + lane] = v.x;
    transposed[Rows + row + lane] = v.y;
  }
  straight[lane] = b[lane];
}

// CHECK-LABEL: void mixed(
// CHECK: memlift::registers a_next;
// CHECK: load_both_ahead<Rows>(a_next, a, b, transposed, straight);
// CHECK: load_both_store<Rows>(a_next, a, b, transposed, straight);
// memlift-launch: mixed<64><<<1, 32>>>(data(192), data(96), 3, zeros(32))
// memlift-launch: mixed<96><<<1, 32>>>(data(96), data(32), 1, zeros(32))
template <int Rows> __global__ void mixed(const float2 *a, const float *b, int n, float *out) {
  __shared__ float transposed[2 * Rows], straight[T];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    load_both<Rows>(a, b, transposed, straight);
    __syncthreads();
    acc += transposed[2 * Rows - 1 - threadIdx.x] * straight[threadIdx.x ^ 1] + transposed[threadIdx.x ^ 3];
    a += Rows;
    b += T;
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
template __global__ void mixed<64>(const float2 *, const float *, int, float *);
template __global__ void mixed<96>(const float2 *, const float *, int, float *);

// Both halves keep the early return, and the two calls share them.
// CHECK-LABEL: void convert_ahead(
// CHECK-NEXT: if (threadIdx.x >= count)
// CHECK-NEXT: return;
// CHECK-NOT: convert_ahead2
static __device__ void convert(float *to, const __half *from, int count) {
  if (threadIdx.x >= count)
    return;
  to[threadIdx.x] = __half2float(from[threadIdx.x]);
}

// CHECK-LABEL: void called_twice(
// CHECK: convert_ahead(from_next, x,
// CHECK: convert_ahead(from_next2, y,
// memlift-launch: called_twice<<<1, 32>>>(data(70), data(70), 70, zeros(32))
__global__ void called_twice(const __half *a, const __half *b, int n, float *out) {
  __shared__ float x[T], y[T];
  float acc = 0;
  for (int k = 0; k < n; k += T) {
    convert(x, a + k, n - k);
    convert(y, b + k, n - k);
    __syncthreads();
    acc += x[threadIdx.x ^ 1] * y[threadIdx.x ^ 2];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The loader has its own copy of the pointer that the function moves on.
__device__ void scale_row(float *to, const float *&from, float by) {
  to[threadIdx.x] = by * from[threadIdx.x];
  from += T;
}

__device__ void scale_rows(float *to, const float *&from) {
  scale_row(to, from, 2);
  scale_row(to + T, from, 3);
}

// CHECK-LABEL: void nested(
// CHECK: memlift::registers from_next[2];
// CHECK: scale_rows_ahead(from_next[part], from_next2[part], s + part * 2 * T, in);
// memlift-launch: nested<<<1, 32>>>(data(416), 3, zeros(32))
__global__ void nested(const float *in, int n, float *out) {
  __shared__ float s[4 * T];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    for (int part = 0; part < 2; ++part)
      scale_rows(s + part * 2 * T, in);
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ 1] - s[127 - threadIdx.x] + s[48 + threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc + in[threadIdx.x];
}

// The sum is the loop's work, and must not be done twice.
__device__ void load_and_sum(float *to, const int *from, int &sum) {
  const int v = from[threadIdx.x];
  sum += v;
  to[threadIdx.x] = v;
}

// CHECK-LABEL: void sums(
// CHECK: register_pipeline([&, k = 0]()
// memlift-launch: sums<<<1, 32>>>(indices(96, 100), 3, zeros(32))
__global__ void sums(const int *in, int n, float *out) {
  __shared__ float s[T];
  float acc = 0;
  int sum = 0;
  for (int k = 0; k < n; ++k) {
    load_and_sum(s, in + k * T, sum);
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ 1] * sum;
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

__device__ bool load_and_test(float *to, const int *from) {
  to[threadIdx.x] = from[threadIdx.x];
  return from[threadIdx.x] > 0;
}

// SAID: split.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: {{.*}} a function that does more than return a value
__global__ void with_result(const int *in, int n, float *out) {
  __shared__ float s[T];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    const bool positive = load_and_test(s, in + k * T);
    __syncthreads();
    acc += positive * s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
