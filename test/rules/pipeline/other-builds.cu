// The rewrite also holds for text that this build leaves out, and for other values of the tile's size.
// RUN: rm -rf %t && mkdir %t && cp %s %t/builds.cu
// RUN: memlift fix %{tile-rules} --eager --simplest --require-same %t/builds.cu -- -arch=sm_90 -DNDEBUG
// RUN: FileCheck %s < %t/builds.cu
// RUN: memlift verify %s --against %t/builds.cu -- -arch=sm_80 -DTILE=256
// CHECK: {{^}}  float g_next[TILE / 64]{};
// CHECK: {{^}}  load_async(s, g);
// CHECK-COUNT-2: {{^}}  auto tiles = memlift::pipeline<
#include <cassert>

#ifndef TILE
#define TILE 128
#endif
// memlift-launch: arch_tile<<<1, 64>>>(data(4096), zeros(64), 1024)
__global__ void arch_tile(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[TILE];
  for (int k = 0; k < n; k += TILE) {
    for (int i = 0; i < TILE / 64; ++i)
      s[i * 64 + t] = 2.0f * g[k + i * 64 + t];
    __syncthreads();
    for (int i = 0; i < TILE; ++i)
      acc += s[i];
    __syncthreads();
  }
  out[t] = acc;
}

static __device__ void load(float *to, const float *from) {
  for (int i = threadIdx.x; i < 64; i += blockDim.x)
    to[i] = from[i];
}
// memlift-launch: ampere_only<<<1, 64>>>(data(64), zeros(64))
__global__ void ampere_only(const float *g, float *out) {
#if __CUDA_ARCH__ < 900
  __shared__ float u[64];
  load(u, g);
  __syncthreads();
  out[threadIdx.x] = u[63 - threadIdx.x];
#endif
}
// memlift-launch: inactive_caller<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void inactive_caller(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  load(s, g);
  __syncthreads();
  acc += s[63 - t];
  out[t] = acc;
}

// memlift-launch: inactive_after<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void inactive_after(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  const float *p = g;
  for (int k = 0; k < n; k += 64) {
    s[t] = p[t];
    p += 64;
    __syncthreads();
    acc += s[63 - t];
    __syncthreads();
  }
#if __CUDA_ARCH__ < 900
  acc += p[t];
#endif
  out[t] = acc;
}

// memlift-launch: ndebug<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void ndebug(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  for (int k = 0; k < n; k += 64) {
    const int i = k + t;
    s[t] = g[i];
    assert(i < n);
    __syncthreads();
    acc += s[63 - t];
    __syncthreads();
  }
  out[t] = acc;
}
