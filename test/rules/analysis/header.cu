// The header says what its functions do. Where it does not, they may start or wait for copies.
// RUN: memlift lint --dump-model %s -- -I%{header} | FileCheck %s --check-prefixes=CHECK,NOW
// RUN: rm -rf %t && mkdir %t && sed '/namespace \(computes\|stores\)/d' %{header}/memlift.cuh > %t/memlift.cuh
// RUN: memlift lint --dump-model %s -- -I%t | FileCheck %s --check-prefixes=CHECK,OLDER
#include "memlift.cuh"

__global__ void calls(const float *in, float *out) {
  __shared__ float tile[32];
  // NOW:     [[#@LINE+3]] branch; uniform
  // NOW-NOT: [[#@LINE+2]] async
  // OLDER:   [[#@LINE+1]] async
  if (memlift::is_aligned(in))
    // CHECK: [[#@LINE+1]] async
    memlift::copy_async(tile[threadIdx.x], in[threadIdx.x]);
  // CHECK: [[#@LINE+1]] async
  memlift::wait_copies();
  // CHECK-NOT: async
  // CHECK:     [[#@LINE+1]] write global 'out'; at 4*tid_x + out;
  memlift::hinted(out[threadIdx.x]) = tile[threadIdx.x];
}
