// Kernels that have a buffer from an earlier run, or from the first of two quick fixes. It counts towards the 48 KB.
// RUN: rm -rf %t && mkdir %t && touch %t/.git && cp %s %t/again.cu
// RUN: memlift fix --no-verify --eager --simplest --rules=coalesce %t/again.cu -- -arch=sm_80 -I %{header}
// RUN: grep -v '^ *//' %t/again.cu | FileCheck %s

#include "memlift.cuh"

// A new buffer for 32 trips would not fit beside the old one, which holds 16.
// CHECK-LABEL: void shares(
// CHECK: memlift::in_warp_tiles<16, 1, memlift::warp_buffer<8, 3968>,
__global__ void shares(const float *in, float *powers, float *out, int n) {
  auto run = memlift::blank_warp_run<31, memlift::warp_buffer<8, 3968>>(powers[threadIdx.x * 31]);
  for (int k = 0; k < 31; ++k)
    run[k] = k;
  run.write_back();
  float sum = 0;
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * n + j];
  out[threadIdx.x] = sum;
}

// The old buffer is too small for any tile, and leaves no room for another.
// CHECK-LABEL: void full(
// CHECK-NOT: in_warp_tiles
__global__ void full(const float *in, float *powers, float *out, int n) {
  __shared__ float sums[3000];
  auto run = memlift::blank_warp_run<9, memlift::warp_buffer<32, 1152>>(powers[threadIdx.x * 9]);
  for (int k = 0; k < 9; ++k)
    run[k] = k;
  run.write_back();
  float sum = 0;
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * n + j];
  sums[threadIdx.x] = sum;
  __syncthreads();
  out[threadIdx.x] = sums[n];
}

// Only a rewritten loop names this array, which counts too.
__shared__ float totals[8192];

// CHECK-LABEL: void hidden(
// CHECK: memlift::in_warp_tiles<8, 1, memlift::warp_buffer<8, 1536>,
__global__ void hidden(const float *in, float *out, int n) {
  memlift::in_batches<4>(
      true, memlift::trips_below<int>(0, n), [=](int j, float &in_j) { in_j = in[j]; },
      [=](int j, const float &in_j) { out[threadIdx.x] = totals[j % 32 * 256 + threadIdx.x] += in_j; });
  float sum = 0;
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * n + j];
  out[threadIdx.x] = sum;
}
