// A rewrite by hand may change the arithmetic or add a limit, so it also gets values and sizes at the ends of their
// ranges. The rewrite is this file with REWRITE set.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} memlift verify %s --against %t.rewrite.cu > %t 2>&1
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=SAME < %t
//
// Each printed line reproduces its difference.
// RUN: cp %s %t.pasted.cu && sed -n 's/.*to reproduce: //p' %t >> %t.pasted.cu
// RUN: %{status} memlift verify --no-infer %t.pasted.cu --against %t.rewrite.cu 2>&1 | grep -c ' is wrong' > %t.count
// RUN: grep -c ' is wrong' %t | diff - %t.count
#include <cuda_fp16.h>
#define REWRITE 0
#define KERNEL __global__ void __launch_bounds__(32)
#define I threadIdx.x

// CHECK: 'keeps_nan' is wrong: out[1] is 0.0 after the rewrite, but NAN
// CHECK: to reproduce: {{.*}} or {NAN}
// CHECK: note: that launch was inferred; if your program cannot make it,
KERNEL keeps_nan(const float* in, float* out) { out[I] = REWRITE ? fmaxf(in[I], 0) : in[I] < 0 ? 0 : in[I]; }

// CHECK: 'finds_infinity' is wrong
// memlift-launch: finds_infinity<<<1, 32>>>(data(32), zeros(32))
KERNEL finds_infinity(const float* in, int* out) { out[I] = REWRITE ? isnan(in[I]) : !isfinite(in[I]); }

// CHECK: 'masks' is wrong
KERNEL masks(const float* in, const int* mask, float* out) {
  const float size = fabsf(in[I]);
  out[I] = REWRITE ? size * (mask[I] != 0) : mask[I] ? size : 0;
}

// CHECK: 'ignores_output' is wrong
KERNEL ignores_output(float* out, float beta) {
  const float old = out[I];
  out[I] = !REWRITE && beta == 0 ? 1 : fmaf(beta, old, 1);
}

// CHECK: 'first_of_ties' is wrong
KERNEL first_of_ties(const float* in, int* out) {
  int best = 0;
  for (int i = 1; i < 64; ++i)
    if (REWRITE ? in[i] >= in[best] : in[i] > in[best]) best = i;
  out[I] = best;
}

// CHECK: 'meets_argument' is wrong
KERNEL meets_argument(const float* in, int* out, float bound) { out[I] = REWRITE ? in[I] >= bound : in[I] > bound; }

// CHECK: 'clamps' is wrong
KERNEL clamps(const half* in, half* out) { out[I] = REWRITE ? in[I] : __hmin(in[I], __float2half(6)); }

// CHECK: 'keeps_subnormals' is wrong
KERNEL keeps_subnormals(float* values) {
  if (REWRITE) asm("mul.rn.ftz.f32 %0, %0, %0;" : "+f"(values[I]));
  else asm("mul.rn.f32 %0, %0, %0;" : "+f"(values[I]));
}

// CHECK: 'narrow_product' is wrong
// CHECK: 'narrow_key' is wrong
// CHECK: 'narrow_seed' is wrong
KERNEL narrow_product(const int* in, int* out) { out[I] = REWRITE ? __mul24(in[I], 7) : in[I] * 7; }
KERNEL narrow_key(const long* in, long* out) { out[I] = REWRITE ? int(in[I]) : in[I]; }
KERNEL narrow_seed(unsigned long seed, unsigned* out) { out[I] = ((REWRITE ? unsigned(seed) : seed) + I) * 77777 >> 20; }

// CHECK: 'negative_scale' is wrong
// CHECK: 'negative_shift' is wrong
KERNEL negative_scale(const float* in, float* out, float scale) {
  out[I] = REWRITE ? fmaxf(in[I], in[I + 1]) * scale : fmaxf(in[I] * scale, in[I + 1] * scale);
}
KERNEL negative_shift(const float* in, float* out, int shift) {
  const int at = (int(I) + shift) % 32;
  out[I] = in[REWRITE ? at : (at + 32) % 32];
}

// CHECK: 'longest_remainder' is wrong
KERNEL longest_remainder(const int* in, int* out, int n) {
  const int first = 4 * I, left = min(n - first, 4);
  for (int i = 0; i < (REWRITE ? left - (left + 1) / 4 + left / 4 : left); ++i) out[first + i] = in[first + i];
}

// CHECK: 'long_row' is wrong: {{.*}} of shared 'row'
// memlift-launch: long_row<<<1, 32>>>(data(100), zeros(100), 100)
KERNEL long_row(const int* __restrict__ in, int* __restrict__ out, int n) {
  __shared__ int row[8192];
  int sum = 0;
  for (int i = I; i < n; i += 32) sum += REWRITE ? row[i] = in[i] : in[i];
  for (int i = I; i < n; i += 32) out[i] = (REWRITE ? row[i] : in[i]) - sum;
}

// CHECK: 'most_warps' is wrong
// CHECK: to reproduce: {{.*}}, 1024>>>
__global__ void most_warps(const int* in, int* out) {
  __shared__ int sums[REWRITE ? 16 : 32];
  const int sum = __reduce_add_sync(~0u, in[I]);
  if (I % 32 == 0) sums[I / 32] = sum;
  __syncthreads();
  out[I] = sums[I % (blockDim.x / 32)];
}

// CHECK: 'grid_sides' is wrong
// CHECK: to reproduce: {{.*}}dim3(3, 2)
KERNEL grid_sides(int* out) {
  out[(blockIdx.y * gridDim.x + blockIdx.x) * 32 + I] = blockIdx.y * (REWRITE ? gridDim.y : gridDim.x);
}

// Volatile accesses never race, so only the original tells that they need its fence.
// CHECK: 'last_block' is unchecked: {{.*}} lacks the original's release at device scope
__device__ unsigned retired;
KERNEL last_block(const int* in, volatile int* parts, int* out) {
  if (I) return;
  parts[blockIdx.x] = in[blockIdx.x];
  if (REWRITE) __threadfence_block(); else __threadfence();
  if (atomicInc(&retired, gridDim.x - 1) != gridDim.x - 1) return;
  int sum = 0;
  for (int i = 0; i < gridDim.x; ++i) sum += parts[i];
  *out = sum;
}
// CHECK: exit 1

// SAME-DAG: needless_fence {{.*}} same
KERNEL needless_fence(const int* in, int* total) {
  atomicAdd(total, in[blockIdx.x * 32 + I]);
  if (!REWRITE) __threadfence();
}

// Only the bits of a NaN differ.
// SAME-DAG: other_nan {{.*}} same
KERNEL other_nan(const half2* in, half2* out) { out[I] = REWRITE ? in[I] : __float22half2_rn(__half22float2(in[I])); }

// A size is never negative, and never so large.
// SAME-DAG: unsigned_size {{.*}} same
KERNEL unsigned_size(const int* in, int* out, long n) {
  if (n > 0 && I < (REWRITE ? unsigned(n) : n)) out[I] = in[I];
}
