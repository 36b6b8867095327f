// A variable that is given loads and fills, on whichever paths, becomes a pointer to its load.
// RUN: rm -rf %t && mkdir %t && cp %s %t/held.cu
// RUN: memlift fix --eager --simplest --require-same --rules=async-copy %t/held.cu
// RUN: grep -v '^ *//' %t/held.cu | FileCheck %s
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -cubin %t/held.cu -o %t/held.cubin

#include <cuda_fp16.h>

#define REAL float

// CHECK-LABEL: void paths(
// memlift-launch: paths<<<1, 32>>>(data(64), 21, 3.0f, zeros(32))
__global__ void paths(const float *in, int n, float pad, float *out) {
  __shared__ float a[32], b[32], c[32], d[32], e[32];
  const int t = threadIdx.x;
  // CHECK: const REAL *zeroed = nullptr;
  // CHECK-NEXT: if (t < n) zeroed = &in[t];
  // CHECK-NEXT: memlift::copy_async_or_zero(a[t], zeroed);
  REAL zeroed{0};
  if (t < n) zeroed = in[t];
  a[t] = zeroed;

  // CHECK: const float *either = nullptr;
  // CHECK-NEXT: if (t < 4) either = nullptr;
  // CHECK-NEXT: else if (t < n) either = (in + t);
  // CHECK-NEXT: else either = &in[t - n];
  // CHECK-NEXT: memlift::copy_async_or(b[t], either, pad);
  float either;
  if (t < 4) either = pad;
  else if (t < n) either = __ldg(in + t);
  else either = in[t - n];
  b[t] = either;

  // CHECK: const float *signed_zero = nullptr;
  // CHECK: late = t % 2 ? &in[from] : nullptr;
  // CHECK: memlift::copy_async_or(c[t], signed_zero, -0.0f);
  // CHECK-NEXT: memlift::copy_async_or_zero(d[t], late);
  float signed_zero = -0.0f;
  float late(0);
  if (t < n) {
    const int from = 2 * t;
    signed_zero = in[from];
    late = t % 2 ? in[from] : 0;
  }
  c[t] = signed_zero;
  d[t] = late;

  // CHECK: const float *cached = &in[t];
  // CHECK-NEXT: memlift::copy_async(e[t], *cached);
  const float cached = __ldg(&in[t]);
  e[t] = cached;
  __syncthreads();
  out[t] = a[31 - t] + 2 * b[31 - t] + copysignf(1, c[31 - t]) + 3 * d[31 - t] + e[31 - t];
}

// CHECK-LABEL: void together(
// CHECK: float const *left = nullptr;
// CHECK-NEXT: float const *right = nullptr;
// CHECK-NEXT: float kept = in[1];
// CHECK-NEXT: float const &plain = in[t];
// memlift-launch: together<<<1, 32>>>(data(64), 21, zeros(32))
__global__ void together(const float *in, int n, float *out) {
  __shared__ float a[32], b[32], c[32];
  const int t = threadIdx.x;
  float left = 0, right(0), kept = in[1], plain = in[t];
  if (t < n) {
    left = in[t];
    right = in[n + t];
  }
  a[t] = left;
  b[t] = right;
  c[t] = plain;
  __syncthreads();
  out[t] = a[31 - t] + 2 * b[31 - t] + c[31 - t] + kept;
}

// CHECK-LABEL: void widened(
// CHECK: memlift::widen<half>(
// CHECK: const half *value = nullptr;
// CHECK: memlift::copy_async_or_zero(width, s[i], value);
// memlift-launch: widened<<<1, 32>>>(data(512), 200, zeros(32))
// memlift-launch: widened<<<1, 32>>>(data(512), 203, zeros(32))
__global__ void widened(const half *in, int n, float *out) {
  __shared__ half s[512];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) {
    half value = __float2half(0.0f);
    if (i < n) value = in[i];
    s[i] = value;
  }
  __syncthreads();
  out[threadIdx.x] = __half2float(s[180 + threadIdx.x]);
}

// Zeros at the end are left to cp.async. Any others take the plain copy.
// CHECK-LABEL: void lanes(
// memlift-launch: lanes<<<1, 32>>>(data(32), 77, zeros(32), zeros(32))
__global__ void lanes(const float4 *in, int n, float4 *tails, float4 *holes) {
  __shared__ float4 a[32], b[32];
  const int t = threadIdx.x;
  // CHECK: const float4 *tail = nullptr;
  // CHECK-NEXT: unsigned tail_zeros = 0;
  // CHECK: if (4 * t + 2 >= n) memlift::lanes_of<float>(tail_zeros).clear(2);
  // CHECK: memlift::copy_async_lanes(a[t], tail, tail_zeros);
  float4 tail = make_float4(0, 0, 0, 0);
  if (4 * t < n) tail = in[t];
  if (4 * t + 1 >= n) tail.y = 0;
  if (4 * t + 2 >= n) tail.z = 0;
  if (4 * t + 3 >= n) tail.w = 0;
  a[t] = tail;

  // CHECK: auto parts = memlift::lanes_of<short>(holed_zeros);
  // CHECK-NEXT: parts.clear(t % 8);
  // CHECK-NEXT: if (t > 20) memlift::lanes_of<float>(holed_zeros).clear(3);
  float4 holed = in[t];
  short *const parts{reinterpret_cast<short *>(&holed)};
  parts[t % 8] = 0;
  if (t > 20) ((float *)&holed)[3] = 0.0f;
  b[t] = holed;
  __syncthreads();
  tails[t] = a[31 - t];
  holes[t] = b[31 - t];
}

// Two threads fill each slot alike. The plain copy must not show either of them a lane that is then cleared.
// CHECK-LABEL: void lanes_twice(
// memlift-launch: lanes_twice<<<1, 32>>>(data(16), 16, zeros(32))
__global__ void lanes_twice(const float4 *in, int slots, float4 *out) {
  __shared__ float4 s[32];
  const int slot = threadIdx.x % slots;
  // CHECK: memlift::copy_async_lanes(s[slot], holed, holed_zeros);
  float4 holed = in[slot];
  if (slot > 3) holed.y = 0;
  s[slot] = holed;
  __syncthreads();
  out[threadIdx.x] = s[slots - 1 - slot];
}

// A default template argument says what the vector is, so there is nothing to assert of it.
// CHECK-LABEL: void stage(
// CHECK: memlift::copy_async_or_zero(*reinterpret_cast<int4 *>(&s[4 * i]), value);
template <class T, class Vector = int4> __device__ void stage(T *s, const T *in, int n) {
  for (int i = threadIdx.x; i < 64; i += 32) {
    Vector value{0, 0, 0, 0};
    if (4 * i < n) value = *reinterpret_cast<const Vector *>(&in[4 * i]);
    *reinterpret_cast<int4 *>(&s[4 * i]) = value;
  }
}
// memlift-launch: by_default<<<1, 32>>>(data(256), 200, zeros(32))
__global__ void by_default(const float *in, int n, float *out) {
  __shared__ __align__(16) float s[256];
  stage(s, in, n);
  __syncthreads();
  out[threadIdx.x] = s[180 + threadIdx.x];
}

// With a float for T, the fill is no zero.
// CHECK-LABEL: void rounded(
// CHECK: memlift::copy_async_or(s[threadIdx.x], value, 0.5);
// memlift-launch: rounded<int><<<1, 32>>>(data(32), 20, zeros(32))
template <class T> __global__ void rounded(const T *in, int n, T *out) {
  __shared__ T s[32];
  T value = 0.5;
  if (threadIdx.x < n) value = in[threadIdx.x];
  s[threadIdx.x] = value;
  __syncthreads();
  out[threadIdx.x] = s[31 - threadIdx.x];
}
template __global__ void rounded<int>(const int *, int, int *);
