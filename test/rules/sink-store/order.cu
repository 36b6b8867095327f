// What a thread's accesses have to be tested for, before its loads may pass its stores.
// RUN: rm -rf %t && mkdir %t && cp %s %t/order.cu
// RUN: memlift fix --no-verify --eager --simplest --missed --rules=run-ahead %t/order.cu -- -arch=sm_80 2>&1 | FileCheck %s --check-prefix=LEFT
// RUN: grep -v '^ *//' %t/order.cu | FileCheck %s

#include <cooperative_groups.h>

// With a stride of 0, each trip would read what the last one wrote.
__global__ void in_place(float *x, int n, int stride) {
  for (int k = 0; k < n; ++k)
    x[k * stride] = sqrtf(x[k * stride]);
}
// CHECK-LABEL: void in_place(
// CHECK: stride != 0

__global__ void same_offset(const float *in, int n, float *out) {
  for (int k = 0; k < n; ++k)
    out[2 * k] = in[2 * k];
}
// CHECK-LABEL: void same_offset(
// CHECK: memlift::are_disjoint_or_same(out + (2 * k_range), in + (2 * k_range))

struct Buffers {
  const float *in;
  float *out;
};
__global__ void members(Buffers all, int n) {
  for (int k = 0; k < n; ++k)
    all.out[k] = all.in[k];
}
// CHECK-LABEL: void members(
// CHECK: memlift::are_disjoint_or_same(all.out + k_range, all.in + k_range)

// In place, the next trip would read this one's result.
__global__ void neighbours(const float *in, int n, float *out) {
  for (int k = 1; k < n; ++k)
    out[k] = in[k - 1] + in[k] + in[k + 1];
}
// CHECK-LABEL: void neighbours(
// CHECK: memlift::are_disjoint(out + k_range, memlift::span_of(in + (k_range - 1), in + (k_range + 1)))

__global__ void by_rank(const float *in, int n, float *out) {
  const auto block = cooperative_groups::this_thread_block();
  for (int k = block.thread_rank(); k < n; k += block.size())
    out[k] = in[n - k];
}
// CHECK-LABEL: void by_rank(
// CHECK: memlift::sweeps_below<int>(block.thread_rank(), n, block.size())

// The loop's first barrier publishes another thread's store.
__global__ void published(float *__restrict__ x, int n, float *__restrict__ out) {
  x[threadIdx.x] = 1;
  float sum = 0;
  // LEFT: :[[@LINE+1]]:3: remark: {{.*}} another thread may write what a load would read before a barrier
  for (int k = 0; k < n; ++k) {
    __syncthreads();
    sum += x[k];
  }
  out[threadIdx.x] = sum;
}
