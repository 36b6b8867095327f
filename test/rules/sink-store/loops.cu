// Each kernel is rewritten and `same`, also where the buffers overlap and where a loop has no trip.
// RUN: rm -rf %t && mkdir %t && cp %s %t/loops.cu
// RUN: memlift fix --eager --simplest --require-same --rules=sink-store %t/loops.cu -- -arch=sm_80 -Werror all-warnings
// RUN: grep -v '^ *//' %t/loops.cu | FileCheck %s

#include <cuda_fp16.h>

#ifdef FIXED_SIZE
#define CHOOSE(fixed, given) fixed
#else
#define CHOOSE(fixed, given) given
#endif
#define SIZE CHOOSE(64, n)
#define REAL float

// memlift-launch: chosen_bound<<<1, 8>>>(5, data(5*8), data(5), data(8))
// memlift-launch: chosen_bound<<<1, 8>>>(0, nullptr, nullptr, data(8))
// memlift-launch: chosen_bound<<<1, 8>>>(5, data(5*8), data(5), alias(1, 16))
__global__ void chosen_bound(int n, REAL *a, REAL *x, REAL *y) {
  int i = threadIdx.x, j;
  y[i] = 0;
  for (j = 0; j < SIZE; j++) {
    y[i] += a[j * 8 + i] * x[j];
  }
}
// CHECK-LABEL: void chosen_bound(
// CHECK:      y[i] = 0;
// CHECK-NEXT: const auto j_range = memlift::sweeps_below<int>(0, SIZE, 1);
// CHECK-NEXT: const bool apart = 0 < SIZE &&
// CHECK-NEXT: memlift::are_disjoint(y + i, a + (j_range * 8 + i), x + j_range);
// CHECK-NEXT: memlift::in_registers(apart, y + i, [&](REAL &y_i) {
// CHECK-NEXT:   for (j = 0; j < SIZE; j++) {
// CHECK-NEXT:     y_i += a[j * 8 + i] * x[j];
// CHECK-NEXT:   }
// CHECK-NEXT: });

// memlift-launch: nest<<<1, 8>>>(data(3*4*8), 3, 4, data(8))
// memlift-launch: nest<<<1, 8>>>(nullptr, 3, 0, nullptr)
__global__ void nest(const float *in, unsigned rows, size_t columns, float *out) {
  if (threadIdx.x < 7)
    for (unsigned r = 0; r < rows; ++r)
      for (size_t c = 0; c < columns; c = c + 1) {
        const int at = threadIdx.x + 1;
        out[at] += in[(r * columns + c) * 8 + threadIdx.x];
      }
}
// CHECK-LABEL: void nest(
// CHECK:      (unsigned int)0 < rows && (size_t)0 < columns &&
// CHECK: in_registers(apart, out + (int)(threadIdx.x + 1), [&](float &out_at) {
// CHECK-NEXT: for (unsigned r
// CHECK-NEXT: for (size_t c
// CHECK-NEXT: out_at += in[

// Threads 4 to 7 have no element in `sum` or `last`, and never touch one.
// memlift-launch: guarded<<<1, 8>>>(data(6*8), 6, 4, data(4), data(4))
// memlift-launch: guarded<<<1, 8>>>(data(6*8), 6, 4, data(4), alias(3))
__global__ void guarded(const int *in, int n, int live, int *sum, int *last) {
  const int i = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    if (i >= live || in[k * 8 + i] % 3 == 0)
      continue;
    sum[i] ^= in[k * 8 + i];
    last[i] = k;
  }
}
// CHECK-LABEL: void guarded(
// CHECK: memlift::if_used(sum + i), memlift::if_used(last + i), [&](memlift::on_use<int> sum_i, memlift::on_use<int> last_i) {
// CHECK: sum_i() ^= in[
// CHECK-NEXT: last_i = k;

#ifndef COUNT
#define COUNT n
#endif

// The product stays fused with its sum, and `= {}` assigns the element.
// memlift-launch: masked<<<1, 8>>>(data(9*8), data(9), 9, data(8), data(8))
__global__ void masked(const float *in, const float *w, int n, float *sum, float *seen) {
#pragma unroll 2
  for (int k = 0; k < COUNT; ++k)
    if (w[k] > -0.5f) {
      sum[threadIdx.x] += in[k * 8 + threadIdx.x] * w[k];
      seen[threadIdx.x] = {};
    }
}
// CHECK-LABEL: void masked(
// CHECK-NEXT: {{^  }}const auto k_range = memlift::sweeps_below<int>(0, COUNT, 1);
// CHECK:      {{^}}#pragma unroll 2
// CHECK-NEXT: {{^    }}for (int k
// CHECK:      sum_cell() += in[
// CHECK-NEXT: seen_cell = {};

__device__ void keep_larger(float *best, float value) {
  if (value > *best)
    *best = value;
}

// All threads share `best[0]` in the second launch, where none of them stores.
// memlift-launch: largest<<<1, 8>>>(data(9*8), 9, 1, zeros(8))
// memlift-launch: largest<<<1, 8>>>(zeros(9*8), 9, 0, zeros(1))
__global__ void largest(const float *in, int n, int stride, float *best) {
  in += threadIdx.x;
  for (int k = n; k > 0; --k, in += 8)
    keep_larger(best + threadIdx.x * stride, *in);
}
// CHECK-LABEL: void largest(
// CHECK: in_registers(apart, best + threadIdx.x * stride, [&](float &[[BEST:[a-z_]+]]) {
// CHECK: keep_larger(&[[BEST]], *in);

// memlift-launch: averages<<<1, 8>>>(data(9*8), 9, 0.9f, data(8), data(8))
__global__ void averages(const float *in, int n, float decay, float *mean, float *square) {
  const int i = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    mean[i] = decay * mean[i] + (1 - decay) * in[k * 8 + i];
    square[i] = decay * square[i] + in[k] * in[k];
  }
}
// CHECK-LABEL: void averages(
// CHECK: [&](float &mean_i, float &square_i) {

struct Totals {
  float sum;
  int count, untouched;
};
__device__ float2 &operator+=(float2 &to, float2 more) {
  to.x += more.x;
  to.y += more.y;
  return to;
}

// memlift-launch: records<<<1, 8>>>(data(5*8), 5, data(8), data(8), data(8))
__global__ void records(const float2 *in, int n, Totals *totals, float2 *pair, __half *coarse) {
  const int i = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    const float2 value = in[k * 8 + i];
    totals[i].sum += value.x;
    ++totals[i].count;
    pair[i] += value;
    coarse[i] += __float2half(value.y);
  }
}
// CHECK-LABEL: void records(
// CHECK: [&](float &totals_sum, int &totals_count, float2 &pair_i, __half &coarse_i) {

// The second launch gathers from the very element that it adds into.
// memlift-launch: sparse<<<1, 4>>>(indices(5, 12), indices(12, 7), data(12), data(7), data(4))
// memlift-launch: sparse<<<1, 1>>>(permutation(9), indices(12, 2), data(12), data(2), alias(3))
__global__ void sparse(const int *start, const int *column, const float *value, const float *x, float *y) {
  const int row = threadIdx.x;
  for (int k = start[row]; k < start[row + 1]; ++k)
    y[row] += value[k] * x[column[k]];
}
// CHECK-LABEL: void sparse(
// CHECK: sweeps_below<int>(start[row], start[row + 1], 1);
// CHECK: are_disjoint(y + row, {{.*}}start + (row + 1)
// CHECK: y_row += value[k] * memlift::latest(x[column[k]], y_row_home, y_row);

// memlift-launch: hoisted<<<1, 8>>>(data(6*8), data(8), 6, zeros(6*8))
// memlift-launch: hoisted<<<1, 8>>>(data(6*8), data(7*8), 6, alias(1))
__global__ void hoisted(const float *in, const float *scale, int n, float *out) {
  for (int k = 0; k < n; ++k)
    out[k * 8 + threadIdx.x] = in[k * 8 + threadIdx.x] * scale[threadIdx.x];
}
// CHECK-LABEL: void hoisted(
// CHECK: in_registers(apart, scale + threadIdx.x, [&](const float &scale_cell) {
