// Host code and tile sizes whose meaning a rewritten launch would change, and their harmless neighbours.
// RUN: memlift lint %s %{every-site} --rules=pipeline --stages=3 --missed -- -isystem %S/Inputs > %t 2>&1 || true
// RUN: FileCheck %s --implicit-check-not=warning: < %t
#include <arch.h>

float *In, *Out;
int count();

// CHECK: a launch does not give its bytes in words that can be repeated
__global__ void member(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
struct Runner {
  int bytes, halve();
  void run() { member<<<1, 32, bytes>>>(In, halve(), Out); }
};

// CHECK: a launch does not give its bytes in words that can be repeated
__global__ void captured(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_captured(int bytes) {
  auto shrink = [&] { return bytes /= 2; };
  captured<<<1, 32, bytes>>>(In, shrink(), Out);
}

// CHECK: warning: tile loop can become a 3-stage {{.*}}'kept'
__global__ void kept(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_kept(dim3 block, int bytes) {
  bytes += 4;
  cudaFuncSetAttribute(kept, cudaFuncAttributeMaxDynamicSharedMemorySize, 99 * 1024);
  kept<<<count(), block, bytes * block.x>>>(In, count(), Out);
}

// CHECK: 'limited' keeps its launch, since the host sets its limit
__global__ void limited(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_limited(int bytes) {
  cudaFuncSetAttribute(limited, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  limited<<<1, 32, bytes>>>(In, 3, Out);
}

// CHECK: 'prepared' keeps its launch, since an argument of a launch may change
__global__ void prepared(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
int prepare(cudaLaunchConfig_t &);
void run_prepared() {
  cudaLaunchConfig_t config = {};
  cudaLaunchKernelEx(&config, prepared, In, prepare(config), Out);
}

// CHECK: 'substituted' keeps its launch, since a macro that launches it has a parameter
__global__ void substituted(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
#define RUN(threads, shared_bytes) substituted<<<1, threads, shared_bytes>>>(In, 3, Out)
void run_substituted() { RUN(32, 128); }

// CHECK: 'pasted_wide' keeps its launch, since text that this build leaves out names it
__global__ void pasted_wide(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_pasted_wide() { pasted_wide<<<1, 32>>>(In, 3, Out); }
#define PASTED(kind) pasted_##kind<<<1, 32>>>(In, 3, Out)

// CHECK: 'prefixed' keeps its launch, since a macro or a directive writes its declaration
#ifdef BY_NAME
extern "C"
#endif
__global__ void prefixed(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_prefixed() { prefixed<<<1, 32>>>(In, 3, Out); }

// CHECK: their size may follow __CUDA_ARCH__
__global__ void by_library(const float *in, int n, float *out) {
  __shared__ float tile[LIBRARY_ARCH ? 8192 : 32];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_by_library() { by_library<<<1, 32>>>(In, 3, Out); }

// CHECK: their size may follow __CUDA_ARCH__
template <class T> struct Shape { static constexpr int length = 32; };
#ifdef __CUDA_ARCH__
template <> struct Shape<float> { static constexpr int length = 8192; };
#endif
__global__ void specialised(const float *in, int n, float *out) {
  __shared__ float tile[Shape<float>::length];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_specialised() { specialised<<<1, 32>>>(In, 3, Out); }

// CHECK: 'kSize' would have two meanings there
constexpr int kSize = 8192;
__global__ void hiding(const float *in, int n, float *out) {
  constexpr int kOuter = kSize;
  constexpr int kSize = 1;
  __shared__ float tile[kOuter * kSize];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_hiding() { hiding<<<1, 32>>>(In, 3, Out); }

// CHECK: a `#pragma pack` is in force there
#pragma pack(1)
__global__ void packed(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_packed() { packed<<<1, 32>>>(In, 3, Out); }
