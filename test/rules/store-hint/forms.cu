// The ways in which a store can be written. Each is `same` with its hint, and a second run finds nothing more.
// RUN: rm -rf %t && mkdir %t && cp %s %t/forms.cu
// RUN: memlift fix --eager --simplest --require-same --rules=store-hint %t/forms.cu -- -Werror all-warnings
// RUN: grep -v '^ *//' %t/forms.cu | FileCheck %s
// RUN: memlift lint --eager --simplest --rules=store-hint %t/forms.cu
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define AT(row, column) out[(row) * 32 + (column)]
#define SQUARE(x) ((x) * (x))

// CHECK-LABEL: conversions(
// CHECK-NEXT: const int t
// CHECK-NEXT: memlift::hinted(h[t]) = in[t];
// CHECK-NEXT: memlift::hinted(h[t + 32]) = in[t] * 0.1;
// CHECK-NEXT: memlift::hinted(b[t]) = t * 77;
// CHECK-NEXT: memlift::hinted(pairs[t]) = {in[t], 1.0f};
// CHECK-NEXT: memlift::hinted(pairs[t + 32]) = {};
// CHECK-NEXT: memlift::hinted(flags[t]) = t & 6;
// memlift-launch: conversions<<<1, 32>>>(data(32), zeros(64), zeros(32), data(64), zeros(32))
__global__ void conversions(const float *in, __half *h, __nv_bfloat16 *b, float2 *pairs, bool *flags) {
  const int t = threadIdx.x;
  h[t] = in[t];
  h[t + 32] = in[t] * 0.1;
  b[t] = t * 77;
  pairs[t] = {in[t], 1.0f};
  pairs[t + 32] = {};
  flags[t] = t & 6;
}

__device__ int triple(int value) { return 3 * value; }
__device__ int advance(int &cursor) { return cursor++; }

// CHECK-LABEL: effects(
// CHECK: memlift::hinted(out[cursor++]) = triple(cursor);
// CHECK-NEXT: memlift::hinted(more[cursor++]) = cursor;
// CHECK-NEXT: memlift::hinted(last[advance(cursor)]) = cursor + 1;
// CHECK-NEXT: memlift::hinted(sums[threadIdx.x]) = memlift::hinted(low[threadIdx.x]) = cursor * 37;
// memlift-launch: effects<<<1, 32>>>(zeros(128), zeros(128), zeros(128), zeros(32), zeros(32))
__global__ void effects(int *out, int *more, int *last, int *sums, signed char *low) {
  int cursor = 4 * threadIdx.x;
  out[cursor++] = triple(cursor);
  more[cursor++] = cursor;
  last[advance(cursor)] = cursor + 1;
  sums[threadIdx.x] = low[threadIdx.x] = cursor * 37;
}

// CHECK-LABEL: layout(
// CHECK: if (t % 2) memlift::hinted(AT(0, t)) = SQUARE(t); else memlift::hinted(AT(1, t)) = 0;
// CHECK-NEXT: for (int row = 2; row < rows; ++row) memlift::hinted(out[row * 32 +
// CHECK-NEXT: t]) /* last */
// CHECK-NEXT: = row;
// memlift-launch: layout<<<1, 32>>>(data(4*32), 4)
__global__ void layout(int *out, int rows) {
  const int t = threadIdx.x;
  if (t % 2) AT(0, t) = SQUARE(t); else AT(1, t) = 0;
  for (int row = 2; row < rows; ++row) out[row * 32 +
                                           t] /* last */
      = row;
}

// Nothing tells the compiler that these neighbours are aligned, so it would not merge them.
// CHECK-LABEL: unaligned(
// CHECK-NEXT: memlift::hinted(out[2 * threadIdx.x]) = 1;
// CHECK-NEXT: memlift::hinted(out[2 * threadIdx.x + 1]) = 2;
// memlift-launch: unaligned<<<1, 32>>>(zeros(64))
__global__ void unaligned(float *out) {
  out[2 * threadIdx.x] = 1;
  out[2 * threadIdx.x + 1] = 2;
}

// CHECK-LABEL: in_place(
// CHECK: memlift::hinted(x[i]) = x[i] * 3 + 1;
// memlift-launch: in_place<<<2, 32>>>(data(200), 200)
__global__ void in_place(float *x, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] = x[i] * 3 + 1;
}

// A store that only some instantiations have does not keep the others from being `same`.
// CHECK-LABEL: optional(
// CHECK-NEXT: if constexpr (Extra) memlift::hinted(out[threadIdx.x + 32]) = 1;
// CHECK-NEXT: if (!Extra) memlift::hinted(out[threadIdx.x + 64]) = 2;
// CHECK-NEXT: memlift::hinted(out[threadIdx.x]) = 1.5f;
// memlift-launch: optional<<<1, 32>>>(zeros(96))
template <class T, bool Extra> __global__ void optional(T *out) {
  if constexpr (Extra) out[threadIdx.x + 32] = 1;
  if (!Extra) out[threadIdx.x + 64] = 2;
  out[threadIdx.x] = 1.5f;
}
template __global__ void optional<__half, true>(__half *);
template __global__ void optional<double, false>(double *);

// Every caller passes global memory to the first, and only one does to the second.
// CHECK-LABEL: void emit(
// CHECK-SAME: { memlift::hinted(to[threadIdx.x]) = value; }
// CHECK-NEXT: void put(float *to, float value) { to[threadIdx.x] = value; }
// CHECK: void put_hinted(float *to, float value) { memlift::hinted(to[threadIdx.x]) = value; }
// CHECK: put(stage, 2);
// CHECK: put_hinted(second, stage[31 - threadIdx.x]);
// CHECK: [&](int at) { memlift::hinted(second[at]) = at; }
__device__ void emit(float *to, float value) { to[threadIdx.x] = value; }
__device__ void put(float *to, float value) { to[threadIdx.x] = value; }
// memlift-launch: functions<<<1, 32>>>(zeros(64), zeros(64))
__global__ void functions(float *first, float *second) {
  __shared__ float stage[32];
  emit(first, 1);
  emit(first + 32, 4);
  put(stage, 2);
  __syncthreads();
  put(second, stage[31 - threadIdx.x]);
  const auto number = [&](int at) { second[at] = at; };
  number(threadIdx.x + 32);
}

// No element is used twice in a way that the compiler could see.
// CHECK-LABEL: two_passes(
// CHECK: memlift::hinted(out[threadIdx.x]) = 0;
// CHECK: memlift::hinted(out[c]) = in[c];
// CHECK: memlift::hinted(out[c]) = out[c] / sum;
// CHECK: float rounded = memlift::hinted(h[threadIdx.x]) = sum;
// memlift-launch: two_passes<<<1, 32>>>(positive(70), zeros(70), zeros(32), zeros(32), 70, false)
// memlift-launch: two_passes<<<1, 32>>>(positive(70), data(70), zeros(32), zeros(32), 70, true)
__global__ void two_passes(const float *in, float *out, __half *h, float *sums, int n, bool masked) {
  if (masked) {
    out[threadIdx.x] = 0;
    return;
  }
  float sum = 0;
  for (int c = threadIdx.x; c < n; c += blockDim.x) sum += out[c] = in[c];
  for (int c = threadIdx.x; c < n; c += blockDim.x) out[c] = out[c] / sum;
  const float rounded = h[threadIdx.x] = sum;
  sums[threadIdx.x] = rounded;
}

struct Buffers {
  float *direct;
  float **table;
};
__device__ int g_last[32];

// CHECK-LABEL: indirect(
// CHECK-NEXT: memlift::hinted(buffers.direct[threadIdx.x]) = 1;
// CHECK-NEXT: memlift::hinted(buffers.table[1][threadIdx.x]) = 2;
// CHECK-NEXT: memlift::hinted(g_last[threadIdx.x]) = 3;
// memlift-launch: indirect<<<1, 32>>>({zeros(32), replicas(2, 32)})
__global__ void indirect(Buffers buffers) {
  buffers.direct[threadIdx.x] = 1;
  buffers.table[1][threadIdx.x] = 2;
  g_last[threadIdx.x] = 3;
}
