// A block that passes over some tiles with `continue`: the loader passes over the same ones.
// RUN: rm -rf %t && mkdir %t && cp %s %t/skips.cu
// RUN: memlift fix --eager --simplest --stages=3 --require-same --missed --rules=memlift-pipeline %t/skips.cu \
// RUN:   | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/skips.cu | FileCheck %s
// RUN: nvcc -arch=sm_80 -Werror all-warnings -cubin %t/skips.cu -o %t/skips.cubin

// CHECK-LABEL: void masked(
// CHECK: memlift::pipeline<3>
// CHECK-NEXT: for (;; ++k) {
// CHECK-NEXT: if (k >= n) return;
// CHECK: continue;
// CHECK: memlift::copy_async
// CHECK-NEXT: break;
// memlift-launch: masked<<<1, 32>>>(data(384), indices(12, 2), 12, zeros(32))
// memlift-launch: masked<<<1, 32>>>(data(96), zeros(3), 3, zeros(32))
__global__ void masked(const float *in, const int *mask, int n, float *out) {
  __shared__ float s[32];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    acc += 1;
    if (!mask[k]) continue;
    s[threadIdx.x] = in[k * 32 + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The pointer moves only past the tiles that are used.
// CHECK-LABEL: void packed(
// CHECK: memlift::register_pipeline
// memlift-launch: packed<<<1, 32>>>(data(192), 8, zeros(32))
__global__ void packed(const short *in, int n, float *out) {
  __shared__ float s[32];
  float acc = 0;
  int k = 0;
  while (k < n) {
    __syncthreads();
    if (++k % 3 == 1) continue;
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    acc = acc * k + s[threadIdx.x ^ 1];
    in += 32;
  }
  out[threadIdx.x] = acc + *in;
}

// SAID: skips.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: some threads may skip an iteration's barrier
__global__ void by_thread(const float *in, const int *mask, int n, float *out) {
  __shared__ float s[32];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    if (!mask[k + threadIdx.x]) continue;
    s[threadIdx.x] = in[k * 32 + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// SAID: skips.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: an iteration writes to a tile and then skips
__global__ void marked(const float *in, int n, float *out) {
  __shared__ float s[33];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x == 0) s[32] = k;
    if (k % 2) continue;
    s[threadIdx.x] = in[k * 32 + threadIdx.x];
    __syncthreads();
    acc = acc * s[32] + s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
