// A long row that a thread fills alone goes through shared memory, and leaves in one bulk copy.
// RUN: rm -rf %t && mkdir %t && cp %s %t/rows.cu
// RUN: memlift fix %{every-site} --rules=bulk-store --arch=sm_90 --require-same %t/rows.cu
// RUN: grep -v '^ *//' %t/rows.cu | FileCheck %s --implicit-check-not=thread_rows
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -ptx %t/rows.cu -o %t/rows.ptx
// RUN: memlift lint %{every-site} --rules=bulk-store --arch=sm_90 %t/rows.cu
// RUN: not memlift lint %{every-site} --missed --rules=bulk-store --arch=sm_90 %s \
// RUN:   | FileCheck %s --check-prefix=SAID --implicit-check-not="'short_rows'" --implicit-check-not="'wrapping'"
// Another length is right too: one that is not whole pieces goes element by element.
// RUN: memlift verify %s --against %t/rows.cu --arch=sm_90 --kernel=powers -- -DLENGTH=9 | grep "same (cpu"
// RUN: memlift verify %s --against %t/rows.cu --arch=sm_80 --kernel=powers | grep "same (cpu"
#ifndef LENGTH
#define LENGTH 32
#endif

// Threads that have returned are no obstacle. A block of 300 has more threads than there are rows.
// CHECK-LABEL: void powers(
// CHECK: {{^}}  __shared__ memlift::thread_rows<float, LENGTH, [[#]], true> rows;
// CHECK-NEXT: {{^}}  rows.fill_row(&out[i * LENGTH + 0], [&](auto *own_row) {
// CHECK-NEXT: {{^}}#pragma unroll
// CHECK-NEXT: {{^}}    for (int k = 0; k < LENGTH; ++k)
// CHECK-NEXT: {{^}}      own_row[k] = power *= x;
// CHECK-NEXT: {{^}}  });
// memlift-launch: powers<<<2, 37>>>(50, data(50), zeros(50 * 32))
// memlift-launch: powers<<<2, 37>>>(50, data(50), zeros(50 * 32, 1))
// memlift-launch: powers<<<1, 300>>>(300, data(300), zeros(300 * 32))
__global__ void powers(int n, const float *__restrict__ in, float *__restrict__ out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  const float x = in[i];
  float power = 1;
#pragma unroll
  for (int k = 0; k < LENGTH; ++k)
    out[i * LENGTH + k] = power *= x;
}

// A thread stores rows in turn, perhaps to one place, and reads one back. With an odd pitch only some are aligned.
// CHECK-LABEL: in_turn(
// CHECK: memlift::thread_rows<int, 32, 16> rows;
// CHECK-NEXT: rows.fill_row(&own[r * pitch + static_cast<long long>(0)], [&](auto *own_row) {
// memlift-launch: in_turn<<<1, dim3(5, 3)>>>(0, 32, data(15 * 128), zeros(15))
// memlift-launch: in_turn<<<1, dim3(5, 3)>>>(1, 32, data(15 * 128), zeros(15))
// memlift-launch: in_turn<<<1, dim3(5, 3)>>>(3, 0, data(15 * 128), zeros(15))
// memlift-launch: in_turn<<<1, dim3(5, 3)>>>(3, 2, data(15 * 128), zeros(15))
__global__ void __launch_bounds__(16) in_turn(int count, int pitch, int *out, int *last) {
  const int t = threadIdx.y * blockDim.x + threadIdx.x;
  int *own = out + t * 128;
  int seed = own[3];
  for (int r = 0; r < count; ++r) {
    for (long long k = 0; k < 32; ++k) {
      seed = seed % 1000 * 7 + t;
      own[r * pitch + k] = seed;
    }
  }
  last[t] = own[5];
}

// Each of two sites is seen to run.
// CHECK-LABEL: two_rows(
// CHECK: memlift::thread_rows<short, 64, 64> rows;
// CHECK: memlift::thread_rows<double, (2 * 8), 64> rows2;
// memlift-launch: two_rows<<<1, 33>>>(zeros(33 * 64), zeros(33))
__global__ void __launch_bounds__(64) two_rows(short *a, double (*b)[16]) {
  for (int k = 0; k < 64; k++)
    a[k + threadIdx.x * 64] = k + threadIdx.x;
  for (int k = 0; k < 2 * 8; ++k)
    b[threadIdx.x][k] = k * threadIdx.x;
}

// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}may use the row while it is still in shared memory; --unsafe
__global__ void may_overlap(const int *in, int *out) {
  for (int k = 0; k < 32; ++k)
    out[threadIdx.x * 32 + k] = in[k];
}

// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}may use the row while it is still in shared memory (
__global__ void recurrence(int *out) {
  for (int k = 0; k < 32; ++k)
    out[threadIdx.x * 36 + 4 + k] = out[threadIdx.x * 36 + 3 + k] + 1;
}

// SAID-DAG: thread-rows.cu:[[#@LINE+4]]:{{.*}}a condition or a jump may leave a gap
__global__ void ragged(int n, int *out) {
  for (int k = 0; k < 32; ++k)
    if (k < n)
      out[threadIdx.x * 32 + k] = k;
}

// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}a condition or a jump may leave a gap
__global__ void stops(int n, int *out) {
  for (int k = 0; k < 32; ++k) {
    out[threadIdx.x * 32 + k] = k;
    if (k == n)
      break;
  }
}

// SAID-DAG: thread-rows.cu:[[#@LINE+4]]:{{.*}}the row's place cannot be spelled before the loop
__global__ void by_variable(int *out) {
  for (int k = 0; k < 32; ++k) {
    const int at = threadIdx.x * 32 + k;
    out[at] = k;
  }
}

// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}the kernel has {{.*}}, which may order a thread's row
__global__ void publishes(int *out, int *ready) {
  for (int k = 0; k < 32; ++k)
    out[threadIdx.x * 32 + k] = k;
  __threadfence();
  atomicAdd(ready, 1);
}

// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}would pass the 48 KB limit
__global__ void __launch_bounds__(512) large_block(int *out) {
  for (int k = 0; k < 32; ++k)
    out[threadIdx.x * 32 + k] = k;
}

__device__ int place(int &k) { return threadIdx.x * 32 + k; }
// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}the row's place cannot be spelled before the loop
__global__ void by_reference(int *out) {
  for (int k = 0; k < 32; ++k)
    out[place(k)] = k;
}

// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}the row's length cannot be spelled before the loop
__global__ void own_size(int *out) {
  for (unsigned k = 0; k < 8 * sizeof(k); ++k)
    out[threadIdx.x * 32 + int(k)] = k;
}

// SAID-DAG: thread-rows.cu:[[#@LINE+8]]:{{.*}}its loop uses an anonymous union
__global__ void in_union(float seed, int *out) {
  union {
    float value;
    int bits;
  };
  value = seed;
  for (int k = 0; k < 32; ++k)
    out[threadIdx.x * 32 + k] = bits >> k;
}

// SAID-DAG: thread-rows.cu:[[#@LINE+3]]:{{.*}}its loop uses the function's name
__global__ void own_name(int *out) {
  for (int k = 0; k < 32; ++k)
    out[threadIdx.x * 32 + k] = __func__[k % 8];
}

// These are no sites: the index may wrap within the row, or the row is short.
__global__ void wrapping(unsigned hash, char *out) {
  for (int k = 0; k < 128; ++k)
    out[hash * 2654435761u + threadIdx.x * 128 - 64 + k] = k;
}

__global__ void short_rows(int *out) {
  for (int k = 0; k < 4; ++k)
    out[threadIdx.x * 4 + k] = k;
}
