// The headers that a loop may have. Each buffer ends where its loop does, so a load for one trip too many is a fault.
// RUN: rm -rf %t && mkdir %t && cp %s %t/headers.cu
// RUN: memlift fix --eager --simplest --require-same --rules=run-ahead --set=batch=4 %t/headers.cu -- -arch=sm_75 -std=c++14 -Werror all-warnings
// RUN: grep -v '^ *//' %t/headers.cu | FileCheck %s
// RUN: memlift lint --eager --rules=run-ahead %t/headers.cu -- -arch=sm_75

#include <stdint.h>

// CHECK-LABEL: void down(
// CHECK: float sum = 0;
// CHECK-NEXT: memlift::in_batches<4>(true, memlift::trips_down_to<int>(n - 1, 0), [&](int t, float &x_t) {
// CHECK-NEXT:   x_t = x[t * 8 + threadIdx.x];
// CHECK-NEXT: }, [&](int t, const float &x_t) { // from the top
// CHECK-NEXT:   sum += x_t;
// CHECK-NEXT:   y[t * 8 + threadIdx.x] = sum;
// CHECK-NEXT: });
// memlift-launch: down<<<1, 8>>>(data(11*8), zeros(11*8), 11)
__global__ void down(const float *__restrict__ x, float *__restrict__ y, int n) {
  float sum = 0;
#pragma unroll 2
  for (int t = n - 1; t >= 0; --t) { // from the top
    sum += x[t * 8 + threadIdx.x];
    y[t * 8 + threadIdx.x] = sum;
  }
}

// CHECK-LABEL: void flipped(
// CHECK: memlift::trips_above<size_t>(n, 0, step)
// CHECK: }, [&](size_t, const int &x_t) {
// memlift-launch: flipped<<<1, 8>>>(data(8*31), zeros(8), 30, 3)
// memlift-launch: flipped<<<1, 8>>>(nullptr, zeros(8), 0, 0)
__global__ void flipped(const int *x, int *y, unsigned n, int step) {
  int sum = 0;
  for (size_t t = n; 0 < t; t = t - step)
    sum ^= x[t * 8 + threadIdx.x];
  y[threadIdx.x] = sum;
}

// CHECK-LABEL: void counter_lives_on(
// CHECK: i = threadIdx.x;
// CHECK-NEXT: i = memlift::in_batches<4>(true, memlift::trips_up_to<int>(i, last, blockDim.x),
// memlift-launch: counter_lives_on<<<1, 8>>>(data(77), zeros(8), 76)
__global__ void counter_lives_on(const int *x, int *y, int last) {
  int i, sum = 0;
  for (i = threadIdx.x; i <= last; i += blockDim.x) sum += x[i];
  y[threadIdx.x] = sum + i;
}

// CHECK-LABEL: void while_loop(
// CHECK: memlift::trips_below<int>(i, n, blockDim.x)
// CHECK:   y[i] = x_i + 1;
// CHECK-NEXT: });
// memlift-launch: while_loop<<<1, 8>>>(data(77), zeros(77), 77)
__global__ void while_loop(const int *__restrict__ x, int *__restrict__ y, int n) {
  int i = threadIdx.x;
  while (i < n) {
    y[i] = x[i] + 1;
    i += blockDim.x;
  }
}

// CHECK-LABEL: void two_steps(
// CHECK: [&, from = from](int t, int &x_t) mutable {
// CHECK-NEXT:   if (t % 3 == 1) { from += 8; return; }
// CHECK:     { y += 8; return; }
// memlift-launch: two_steps<<<1, 8>>>(data(11*8), zeros(11*8), 11)
__global__ void two_steps(const int *__restrict__ x, int *__restrict__ y, int n) {
  if (n > 1)
    for (int t = 0, from = threadIdx.x; t < n; ++t, from += 8, y += 8) {
      if (t % 3 == 1)
        continue;
      y[threadIdx.x] = x[from];
    }
}

// CHECK-LABEL: void sparse_rows(
// CHECK: memlift::trips_below<int>(starts[threadIdx.x], starts[threadIdx.x + 1])
// memlift-launch: sparse_rows<<<1, 8>>>(ascending(9, 11), data(88), zeros(8))
__global__ void sparse_rows(const int *starts, const float *values, float *y) {
  float sum = 0;
  for (int j = starts[threadIdx.x]; j < starts[threadIdx.x + 1]; ++j)
    sum += values[j];
  y[threadIdx.x] = sum;
}

#define THREADS 8
#define BLOCK_LOOP(i, n) for (size_t i = threadIdx.x; i < (n); i += THREADS)
// CHECK-LABEL: void from_macro(
// CHECK: memlift::trips_below<size_t>(threadIdx.x, n, THREADS)
// memlift-launch: from_macro<<<1, 8>>>(data(77), zeros(77), 77)
__global__ void from_macro(const int *__restrict__ x, int *__restrict__ y, size_t n) {
  BLOCK_LOOP(at, n) { y[at] = x[at] + 1; }
}

#define WIDE_LOOP_OF(i, n, type)                                                                                       \
  int64_t wide = blockIdx.x * blockDim.x + threadIdx.x;                                                                \
  for (type i = wide; wide < (n); wide += blockDim.x * gridDim.x, i = wide)
#define WIDE_LOOP(i, n) WIDE_LOOP_OF(i, n, int)
// CHECK-LABEL: void wide_counter(
// CHECK: int64_t wide = blockIdx.x * blockDim.x + threadIdx.x;
// CHECK: memlift::trips_below<int64_t>(wide, n, blockDim.x * gridDim.x)
// CHECK: [&](int index, int &x_index) {
// memlift-launch: wide_counter<<<1, 8>>>(data(77), zeros(77), 77)
__global__ void wide_counter(const int *x, int *y, int n) {
  WIDE_LOOP(index, n) {
    y[index] = x[index] + 1;
  }
}
