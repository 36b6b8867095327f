// Loops that walk along a row for each thread. The launches have whole and partial warps, aligned and odd rows, and
// lengths that end within a tile and within a batch.
// RUN: rm -rf %t && mkdir %t && cp %s %t/rows.cu
// DEFINE: %{options} = --eager --simplest --rules=coalesce,stage,run-ahead,sink-store %t/rows.cu -- -arch=sm_80 -Werror all-warnings
// RUN: env MEMLIFT_CACHE_DIR=%t/cache memlift verify --no-infer %{options}
// RUN: env MEMLIFT_CACHE_DIR=%t/cache memlift fix --no-verify %{options}
// RUN: grep -v '^ *//' %t/rows.cu | FileCheck %s
// RUN: nvcc -std=c++14 -arch=sm_75 -ptx -Werror all-warnings %t/rows.cu -o %t/old.ptx && not grep cp.async %t/old.ptx

#include <cuda_fp16.h>

// The three loops share one buffer, and the last stores through the tile that it loaded.
// CHECK-LABEL: void softmax(
// CHECK: memlift::in_warp_tiles<32, 2, [[BUFFER:memlift::warp_buffer<2, 9216>]]>(
// CHECK: memlift::in_warp_tiles<32, 2, [[BUFFER]]>(
// CHECK: memlift::in_warp_tiles<32, 2, [[BUFFER]]>(
// CHECK: memlift::by_rows<float> &
// memlift-launch: softmax<<<1, 64>>>(data(40*76), zeros(40*76), 40, 76)
// memlift-launch: softmax<<<1, 64>>>(data(33*43, 1), alias(0), 33, 43)
__global__ void softmax(const float *in, float *out, int rows, int cols) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows)
    return;
  float top = -1e30f, sum = 0;
  for (int j = 0; j < cols; ++j)
    top = fmaxf(top, in[r * cols + j]);
  for (int j = 0; j < cols; ++j)
    sum += __expf(in[r * cols + j] - top);
  for (int j = 0; j < cols; ++j)
    out[r * cols + j] = __expf(in[r * cols + j] - top) / sum;
}
void run_softmax(const float *in, float *out, int rows, int cols) { softmax<<<rows, 64>>>(in, out, rows, cols); }

// The other rules' streams come along. The row's index is unsigned.
// CHECK-LABEL: void mixed(
// CHECK: memlift::in_warp_tiles<{{.*}}, memlift::index_may_wrap>(
// CHECK-DAG: memlift::by_rows<const float> &
// CHECK-DAG: memlift::in_common<const float> &
// CHECK-DAG: memlift::kept_place<float> &
// memlift-launch: mixed<<<1, 48>>>(data(48*44), data(44), data(44*48), data(48), 44)
// memlift-launch: mixed<<<1, 1>>>(data(44), data(44), data(44*48), alias(1, 20), 44)
__global__ void mixed(const float *a, const float *x, const float *b, float *y, int n) {
  for (int j = 0; j < n; ++j)
    y[threadIdx.x] += a[threadIdx.x * n + j] * x[j] * b[j * 48 + threadIdx.x];
}

// Two groups of one warp are in different loops at once, and only one of them may use the buffer.
// CHECK-LABEL: void branches(
// CHECK: memlift::by_rows_updated<int> &
// CHECK: memlift::by_rows<int> &
// memlift-launch: branches<<<1, dim3(20, 2)>>>(data(40*40), zeros(40) or {1}, 40)
// memlift-launch: branches<<<1, dim3(20, 2)>>>(data(40*40), filled(40, 1), 40)
__global__ void branches(int *m, const int *keep, int n) {
  const int r = threadIdx.y * 20 + threadIdx.x;
  int *row = m + r * n;
  if (keep[r]) {
    for (int j = 0; j < n; ++j)
      row[j] += j;
  } else {
    for (int j = 0; j < n; ++j)
      row[j] = r - j;
  }
}

// The rows lie anywhere, and differ in length.
// CHECK-LABEL: void gathered(
// CHECK: memlift::by_rows<const T> &
// memlift-launch: gathered<<<1, 32>>>(data(40*80), indices(32, 40), zeros(32), 80)
template <class T> __global__ void gathered(const T *table, const int *ids, float *out, int pitch) {
  const T *row = table + ids[threadIdx.x] * pitch;
  const int length = pitch - threadIdx.x;
  float sum = 0;
  for (int j = 0; j < length; ++j)
    sum += float(row[j]);
  out[threadIdx.x] = sum;
}
template __global__ void gathered(const half *, const int *, float *, int);
template __global__ void gathered(const unsigned char *, const int *, float *, int);

// Elements that do not divide a line, and pointers that the loop steps.
// CHECK-LABEL: lengths(
// CHECK: memlift::by_rows<const float3> &
// CHECK-SAME: memlift::by_rows<double> &
// memlift-launch: lengths<<<1, 32>>>(data(32*28), zeros(32*28), 28)
__global__ void lengths(const float3 *__restrict__ points, double *__restrict__ out, int n) {
  points += threadIdx.x * n;
  out += threadIdx.x * n;
  for (int j = 0; j < n; ++j, ++points, ++out) {
    const float3 p = *points;
    *out = p.x + p.y + p.z;
  }
}

// A store that some trips skip stays in the body. The second block is larger than the one that the buffer is for.
// CHECK-LABEL: void clipped(
// CHECK: memlift::warp_buffer<1,
// CHECK: memlift::by_rows<const float> &
// CHECK: m[threadIdx.x * n + j] = 0;
// memlift-launch: clipped<<<1, 32>>>(data(32*20), 20)
// memlift-launch: clipped<<<1, 96>>>(data(96*20), 20)
__global__ void clipped(float *m, int n) {
  for (int j = 0; j < n; ++j)
    if (m[threadIdx.x * n + j] < 0)
      m[threadIdx.x * n + j] = 0;
}
