// Rewrites that only move loads and stores, and are wrong in ways that leave little trace.
// RUN: rm -rf %t && mkdir -p %t && cd %t && sed '1i #define MOVED' %s > moved.cu
// RUN: %{status} memlift verify %s --against moved.cu --no-infer --format=json -- -arch=sm_90 | FileCheck %s

#include <cuda_pipeline.h>

// The sum is stored even where no trip did.
// CHECK:      "kernel": "always_stores"
// CHECK-NEXT: "verdict": "wrong"
// CHECK:      "reason": "the rewrite writes out[0], which the original only reads"
// memlift-launch: always_stores<<<1, 32>>>(positive(128), data(32), 4)
__global__ void always_stores(const float *in, float *out, int n) {
#ifdef MOVED
  float least = out[threadIdx.x];
  for (int t = 0; t < n; ++t)
    least = in[t * 32 + threadIdx.x] + 9 < least ? 0 : least;
  out[threadIdx.x] = least;
#else
  for (int t = 0; t < n; ++t)
    if (in[t * 32 + threadIdx.x] + 9 < out[threadIdx.x])
      out[threadIdx.x] = 0;
#endif
}

// Hoisted, the product is no longer beside its difference, where ptxas fuses the two.
// CHECK:      "kernel": "hoists_product"
// CHECK-NEXT: "verdict": "wrong"
// CHECK:      "reason": "out[{{[0-9]+}}] is
// memlift-launch: hoists_product<<<1, 32>>>(data(2), data(128), 4)
__global__ void hoists_product(const float *factors, float *out, int n) {
#ifdef MOVED
  const float own[] = {factors[0], factors[1]};
  factors = own;
#endif
  for (int t = 0; t < n; ++t)
    out[t * 32 + threadIdx.x] -= factors[0] * factors[1];
}

// A thread overwrites the source of its own copy. These data hide that, and the original's race is no excuse.
// CHECK:      "kernel": "overtakes_copy"
// CHECK-NEXT: "verdict": "wrong"
// CHECK:      "reason": "thread 0 writes {{.*}} is still in flight"
// memlift-launch: overtakes_copy<<<1, 32>>>(data(33), zeros(32))
__global__ void overtakes_copy(int *values, int *out) {
  __shared__ int tile[32];
  const int t = threadIdx.x;
  values[32] = t;
#ifdef MOVED
  __pipeline_memcpy_async(&tile[t], &values[t], sizeof(int));
#else
  tile[t] = values[t];
#endif
  values[t] = min(values[t], 1 << 30);
#ifdef MOVED
  __pipeline_commit();
  __pipeline_wait_prior(0);
#endif
  __syncthreads();
  out[t] = tile[t ^ 1];
}

// A right one has its traffic counted: 16 loads and stores of 4 sectors and a first load, against one store.
// CHECK:      "kernel": "sinks"
// CHECK-NEXT: "verdict": "same"
// CHECK:      "traffic": {
// CHECK:      "before": {
// CHECK-NEXT:   "sectors": 132,
// CHECK-NEXT:   "roundTrips": 16
// CHECK:      "after": {
// CHECK-NEXT:   "sectors": 72,
// CHECK-NEXT:   "roundTrips": 1{{$}}
// memlift-launch: sinks<<<1, 32>>>(data(512), data(32))
__global__ void sinks(const float *in, float *out) {
#ifdef MOVED
  float sum = out[threadIdx.x];
  for (int t = 0; t < 16; ++t)
    sum += in[t * 32 + threadIdx.x];
  out[threadIdx.x] = sum;
#else
  for (int t = 0; t < 16; ++t)
    out[threadIdx.x] += in[t * 32 + threadIdx.x];
#endif
}
// CHECK: exit 1
