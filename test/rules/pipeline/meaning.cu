// Loops in which the loader's text, taken alone, would mean something else than it did in the loop.
// RUN: rm -rf %t && mkdir %t && cp %s %t/meaning.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-pipeline %t/meaning.cu | FileCheck %s
// RUN: nvcc -arch=sm_80 -Werror all-warnings -cubin %t/meaning.cu -o %t/meaning.cubin
#include <cuda_fp16.h>

// Entering the loop again, the loader starts from where the last run left the pointer.
// CHECK-DAG: outer_bump {{.*}} same
// memlift-launch: outer_bump<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void outer_bump(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  for (int r = 0; r < 3; ++r) {
    for (int k = 0; k < n; k += 64) {
      s[t] = g[t];
      g += 64;
      __syncthreads();
      acc += s[63 - t];
      __syncthreads();
    }
  }
  out[t] = acc;
}

// A declarator that the loader does not use has an effect that it needs.
// CHECK-DAG: pruned_call {{.*}} same
__device__ int advance(int &p) {
  p += 64;
  return p;
}
// memlift-launch: pruned_call<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void pruned_call(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  int pos = 0;
  for (int k = 0; k < n; k += 64) {
    int i = pos + t, w = advance(pos);
    s[t] = g[i];
    __syncthreads();
    acc += s[63 - t] * w;
    __syncthreads();
  }
  out[t] = acc;
}

// A lambda that captures by copy would copy a stage.
// CHECK-DAG: lambda_by_copy {{.*}} same
// memlift-launch: lambda_by_copy<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void lambda_by_copy(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  for (int k = 0; k < n; k += 64) {
    auto at = [=](int i) { return s[i]; };
    s[t] = g[k + t];
    __syncthreads();
    acc += at(63 - t);
    __syncthreads();
  }
  out[t] = acc;
}

// The warp barrier orders two stores to one slot.
// CHECK-DAG: syncwarp_between {{.*}} same
// memlift-launch: syncwarp_between<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void syncwarp_between(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  for (int k = 0; k < n; k += 64) {
    s[t] = 0.0f;
    __syncwarp();
    if (t % 2 == 0) s[t + 1] = g[k + t];
    __syncthreads();
    acc += s[63 - t];
    __syncthreads();
  }
  out[t] = acc;
}

// The warp barrier protects the tile from the next entry's first fill.
// CHECK-DAG: leading_syncwarp {{.*}} same
// memlift-launch: leading_syncwarp<<<1, 64>>>(data(4096), zeros(64), 192)
__global__ void leading_syncwarp(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  for (int r = 0; r < 3; ++r) {
    for (int k = 0; k < n; k += 64) {
      __syncwarp();
      s[t] = g[r * n + k + t];
      __syncthreads();
      acc += s[t ^ 1];
    }
  }
  out[t] = acc;
}

// The using-declaration decides which constant is meant.
// CHECK-DAG: using_shadow {{.*}} same
constexpr int Off = 0;
namespace cfg {
constexpr int Off = 4;
}
// memlift-launch: using_shadow<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void using_shadow(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = Off;
  __shared__ float s[64];
  for (int k = 0; k < n; k += 64) {
    using cfg::Off;
    s[t] = g[k + t + Off];
    __syncthreads();
    acc += s[63 - t];
    __syncthreads();
  }
  out[t] = acc;
}

// One load is part of another's address.
// CHECK-DAG: nested_fetch {{.*}} same
// memlift-launch: nested_fetch<<<1, 64>>>(data(256), indices(256, 256), zeros(64), 256)
__global__ void nested_fetch(const float *__restrict__ g, const int *__restrict__ idx, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  for (int k = 0; k < n; k += 64) {
    s[t] = 2.0f * __ldg(&g[idx[k + t]]);
    __syncthreads();
    acc += s[63 - t];
    __syncthreads();
  }
  out[t] = acc;
}

// The load is inside a conversion operator.
// CHECK-DAG: half_cast {{.*}} same
// memlift-launch: half_cast<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void half_cast(const __half *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  for (int k = 0; k < n; k += 64) {
    s[t] = static_cast<float>(g[k + t]);
    __syncthreads();
    acc += s[63 - t];
    __syncthreads();
  }
  out[t] = acc;
}
