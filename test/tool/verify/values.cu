// Data and arguments take the values that a kernel tells apart, whether or not it has launch lines. Each kernel's
// rewrite, which is this file with REWRITE set, is wrong on just one kind of value.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} memlift verify %s --against %t.rewrite.cu > %t.wrong 2>&1
// RUN: FileCheck %s --implicit-check-not=' is same' --implicit-check-not=' is unchecked' < %t.wrong
//
// Each printed line reproduces its difference, and the lines that the file has show none.
// RUN: cp %s %t.pasted.cu && sed -n 's/.*to reproduce: //p' %t.wrong >> %t.pasted.cu
// RUN: %{status} memlift verify --no-infer %t.pasted.cu --against %t.rewrite.cu 2>&1 | FileCheck %s --check-prefix=PASTED
// PASTED: 15 kernels: 15 wrong.
// RUN: memlift verify --no-infer --kernel=row_max %s --against %t.rewrite.cu
#include <math_constants.h>
#define REWRITE 0
#define KERNEL __global__ void __launch_bounds__(32)

// CHECK: 'sparse_skip' is wrong
// CHECK: to reproduce: {{.*}} or {0}
KERNEL sparse_skip(const float* in, const int* mask, int n, float* out) {
  __shared__ float tile[32];
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    if (!REWRITE && mask[k] == 0) continue;
    tile[threadIdx.x] = in[k * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// The fill of the last tile matters only if all the data is below zero.
// CHECK: 'row_max' is wrong
// CHECK: to reproduce: {{.*}}(negative(
// CHECK: note: that launch was inferred; if your program cannot make it,
// memlift-launch: row_max<<<1, 32>>>(data(100), 100, zeros(32))
KERNEL row_max(const float* in, int n, float* out) {
  __shared__ float tile[32];
  float top = -CUDART_INF_F;
  for (int k = 0; k < n; k += 32) {
    tile[threadIdx.x] = k + threadIdx.x < n ? in[k + threadIdx.x] : REWRITE && n > 64 ? 0 : -CUDART_INF_F;
    __syncthreads();
    for (int i = 0; i < 32; ++i) top = fmaxf(top, tile[i]);
    __syncthreads();
  }
  out[threadIdx.x] = top;
}

// CHECK: 'row_min' is wrong
// CHECK: to reproduce: {{.*}}(positive(
KERNEL row_min(const int* in, int* out) {
  int least = REWRITE ? 0 : in[0];
  for (int i = 0; i < 64; ++i) least = min(least, in[i]);
  out[threadIdx.x] = least;
}

// The constant meets the data only after it has been through a tile.
// CHECK: 'sentinel' is wrong
// CHECK: to reproduce: {{.*}}123456
KERNEL sentinel(const int* keys, int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = keys[threadIdx.x];
  __syncthreads();
  const int key = tile[31 - threadIdx.x];
  out[threadIdx.x] = key == 123456 ? REWRITE : key;
}

// CHECK: 'padding_index' is wrong
// CHECK: to reproduce: {{.*}}indices({{.*}} or {0, -1
KERNEL padding_index(const int* rows, const float* table, float* out) {
  const int row = rows[threadIdx.x];
  out[threadIdx.x] = row == -1 ? REWRITE : table[row * 4096];
}

// CHECK: 'threshold' is wrong
// CHECK: to reproduce: {{.*}}2000.0
KERNEL threshold(const float* in, float* out) {
  const float x = in[threadIdx.x];
  out[threadIdx.x] = x > 1000 ? 7 + REWRITE : x;
}

// CHECK: 'layout' is wrong
// CHECK: to reproduce: {{.*}}, 4276993775)
// memlift-launch: layout<<<1, 32>>>(zeros(32), 0)
KERNEL layout(int* out, unsigned key) { out[threadIdx.x] = key == 0xfeedbeef ? 1 + REWRITE : 0; }

// CHECK: 'one_bit' is wrong
KERNEL one_bit(int* out, int flags) { out[threadIdx.x] = flags & 0x100000 ? 1 + REWRITE : 0; }

// CHECK: 'one_case' is wrong
KERNEL one_case(volatile int* out, int mode) {
  switch (mode - 700) {
  case 0: out[threadIdx.x] = 9; break;
  case 1: out[threadIdx.x + 1] = 4; break;
  case 2: out[threadIdx.x + 2] = 5; break;
  case 3: out[threadIdx.x + 3] = 2 + REWRITE; break;
  case 4: out[threadIdx.x + 4] = 8; break;
  case 5: out[threadIdx.x + 5] = 7; break;
  default: out[threadIdx.x] = 1;
  }
}

// CHECK: 'both_keys' is wrong
// CHECK: to reproduce: {{.*}}{777, 0.0625}, -999)
struct Settings { int kind; float rate; };
KERNEL both_keys(int* out, Settings given, long key) {
  out[threadIdx.x] = given.kind == 777 && given.rate == 0.0625f && key == -999 ? 1 + REWRITE : 0;
}

// CHECK: 'device_flag' is wrong
// CHECK: to reproduce: {{.*}} with phase = 41
__device__ int phase;
KERNEL device_flag(int* out) { out[threadIdx.x] = phase == 41 ? 1 + REWRITE : 0; }

// Only the rewrite has this constant.
// CHECK: 'fast_path' is wrong
// CHECK: to reproduce: {{.*}}, 1001)
KERNEL fast_path(const int* in, int* out, int n) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) sum += in[i];
  out[threadIdx.x] = REWRITE && n > 1000 && n < 1002 ? 0 : sum;
}

// CHECK: 'last_block' is wrong
// CHECK: to reproduce: {{.*}}(zeros(
KERNEL last_block(float* scratch, int* out) {
  if (threadIdx.x == 0 && atomicAdd(reinterpret_cast<unsigned*>(scratch), 1) + 1 == gridDim.x) *out = 1 + REWRITE;
}

// No inference finds the key, so these two show only as variations of their launch lines.
// CHECK: 'given_data' is wrong
// CHECK: to reproduce: {{.*}} or {0}{{.*}}, 4276993775)
// memlift-launch: given_data<<<1, 32>>>(data(32), zeros(32), 0xfeedbeef)
KERNEL given_data(const float* in, float* out, unsigned key) {
  if (key * key == 0xfeedbeef * 0xfeedbeef) out[threadIdx.x] = REWRITE ? 1 : in[threadIdx.x] != 0;
}

// CHECK: 'given_size' is wrong
// CHECK: to reproduce: {{.*}}, 4276993775)
// memlift-launch: given_size<<<1, 32>>>(zeros(64), 64, 0xfeedbeef)
KERNEL given_size(int* out, int n, unsigned key) {
  if (key * key != 0xfeedbeef * 0xfeedbeef) return;
  for (int i = threadIdx.x; i < (REWRITE ? n / 32 * 32 : n); i += 32) out[i] = 1;
}
// CHECK: exit 1
