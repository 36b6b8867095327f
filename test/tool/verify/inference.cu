// Launches are inferred for kernels with no launch line and no launch site. Each kernel's rewrite, which is this file
// with REWRITE set, is wrong on just one kind of launch.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} memlift verify %s --against %t.rewrite.cu 2>&1 | FileCheck %s
//
// Against itself every kernel is the same, and the printed lines, once pasted, give the very same launches.
// RUN: memlift verify %s --against %s > %t.inferred
// RUN: cp %s %t.pasted.cu && grep '^// memlift-launch' %t.inferred >> %t.pasted.cu
// RUN: memlift verify --no-infer %t.pasted.cu --against %t.pasted.cu > %t.given
// RUN: not grep -e inferred -e 'does not count' %t.given
// RUN: grep -o 'same (cpu.*' %t.inferred > %t.table && grep -o 'same (cpu.*' %t.given | diff %t.table -
#include <cstdint>
#define REWRITE 0

// Sums tiles of 48, which is no power of two and not the block's size. `wrong` spoils the result.
template <class Pointer> __device__ void sum_tiles(Pointer in, float* out, int n, bool wrong) {
  __shared__ float tile[48];
  float sum = REWRITE && wrong;
  for (int base = 0; base < n; base += 48) {
    for (int i = threadIdx.x; i < 48; i += blockDim.x) tile[i] = base + i < n ? in[base + i] : 0;
    __syncthreads();
    sum += tile[47 - threadIdx.x % 48];
    __syncthreads();
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// CHECK: 'trips<0>' is wrong
// CHECK: 'trips<1>' is wrong
// CHECK: 'trips<2>' is wrong
// CHECK: 'trips<3>' is wrong
// CHECK: 'trips<10>' is wrong
// CHECK: to reproduce: // memlift-launch: trips<10><<<1, {{[0-9]+}}>>>(data(480), data({{[0-9]+}}), 480)
template <int N> __global__ void trips(const float* in, float* out, int n) { sum_tiles(in, out, n, n == 48 * N); }
template __global__ void trips<0>(const float*, float*, int);
template __global__ void trips<1>(const float*, float*, int);
template __global__ void trips<2>(const float*, float*, int);
template __global__ void trips<3>(const float*, float*, int);
template __global__ void trips<10>(const float*, float*, int);

// CHECK: 'ragged' is wrong
__global__ void ragged(const float* in, float* out, int n) { sum_tiles(in, out, n, n > 96 && n % 48); }

// CHECK: 'misaligned' is wrong
// CHECK: to reproduce: {{.*}}(data({{[0-9]+}}, 1), data({{[0-9]+}}),
__global__ void misaligned(const float* in, float* out, const float* more, int n) {
  sum_tiles(in, out, n + (*more > 9), uintptr_t(in) % 8 && uintptr_t(more) % 16 == 0);
}

// CHECK: 'odd_stride' is wrong
__global__ void odd_stride(const float* in, float* out, int n, int stride) {
  sum_tiles(in + blockIdx.x * stride, out, n, blockIdx.x * stride % 2);
}

// CHECK: 'overlap' is wrong
// CHECK: to reproduce: {{.*}} alias(0
__global__ void overlap(const float* in, float* out, int n) { sum_tiles(in, out, n, in == out); }

// CHECK: 'members' is wrong
// CHECK: to reproduce: {{.*}}({data({{[0-9]+}}), {{[0-9]+}}, 0}, {data(
struct View { const float* values; int count; bool scaled; };
__global__ void members(View in, float* const* outs) { sum_tiles(in.values, outs[0], in.count, !in.scaled); }

// CHECK: 'constants' is wrong
// CHECK: to reproduce: {{.*}} with length = 96
__constant__ int length;
__constant__ float table[1024];
__global__ void constants(float* out) { sum_tiles(table, out, length, length == 96 && table[0] != 0); }

// CHECK: 'rows' is wrong
// CHECK: to reproduce: {{.*}}ascending(
__global__ void rows(const int* starts, const float* in, float* out) {
  const int first = starts[blockIdx.x], count = starts[blockIdx.x + 1] - first;
  sum_tiles(in + first, out, count, count > 3 * 48);
}

// The indices have to stay inside a table whose size is another argument, in dynamic shared memory.
// CHECK: 'lookup' is wrong
// CHECK: to reproduce: {{.*}}lookup<<<1, 256, 1024>>>(data(256), 256, indices(256, 256), data(256))
__global__ void lookup(const float* values, int size, const int* keys, float* out) {
  extern __shared__ float cache[];
  for (int i = threadIdx.x; i < size; i += blockDim.x) cache[i] = values[i];
  __syncthreads();
  out[threadIdx.x] = cache[keys[threadIdx.x]] + REWRITE;
}

// CHECK: 'stencil' is wrong
// CHECK: to reproduce: {{.*}}stencil<<<1, dim3(24, 4)>>>(data({{[0-9]+}}) + 256,
__global__ void stencil(const float* in, float* out, int pitch) {
  __shared__ float patch[4 + 2][24 + 2];
  for (int i = threadIdx.y * 24 + threadIdx.x; i < 6 * 26; i += 24 * 4)
    patch[i / 26][i % 26] = in[(i / 26 - 1) * pitch + i % 26 - 1];
  __syncthreads();
  out[threadIdx.y * pitch + threadIdx.x] = patch[threadIdx.y][threadIdx.x] + patch[threadIdx.y + 2][threadIdx.x + 2] + REWRITE;
}

// With data of both signs every result would be NaN, in both versions.
// CHECK: 'logarithms' is wrong
// CHECK: to reproduce: {{.*}}positive(
__global__ void __launch_bounds__(96) logarithms(const float* in, float* out) {
  float sum = 0;
  for (int i = 0; i < 32; ++i) sum += sqrtf(in[i]);
  out[threadIdx.x] = sum * (1 + REWRITE);
}

// What the kernel rules out is not tried.
// CHECK: 'promises' is same
__global__ void promises(const float* __restrict__ in, float* __restrict__ out, int n, int stride) {
  const bool broken = uintptr_t(in) % 16 || stride % 4 || in == out;
  __builtin_assume(stride % 4 == 0);
  sum_tiles(static_cast<const float*>(__builtin_assume_aligned(in, 16)) + stride, out, n, broken);
}

// CHECK: 'whole_tiles' is same
// CHECK: note: 'n' was tried only in multiples of 32, as the original has no guard for a partial tile
__global__ void whole_tiles(const float* in, float* out, int n) {
  __shared__ float tile[32];
  float sum = 0;
#if REWRITE
  for (int base = 0; base + 32 <= n; base += 32) {
#else
  for (int base = 0; base < n; base += 32) {
#endif
    tile[threadIdx.x] = in[base + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
// CHECK: exit 1
