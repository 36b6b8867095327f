// Loops over adjacent elements. Every buffer ends where the original's accesses do.
// RUN: rm -rf %t && mkdir %t && cp %s %t/loops.cu
// RUN: memlift fix %{every-site} --require-same --rules=vectorize,run-ahead %t/loops.cu -- -arch=sm_90
// RUN: grep -v '^ *//' %t/loops.cu | FileCheck %s
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -Xptxas -warn-lmem-usage,-Werror -cubin %t/loops.cu -o %t/loops.cubin
// RUN: memlift lint %{every-site} --rules=vectorize %t/loops.cu -- -arch=sm_90
#include <cuda_fp16.h>

// A row for each thread. With 37 columns only every fourth row is aligned.
// CHECK-LABEL: void running_sums(
// CHECK:      memlift::in_wide_batches<16>(
// CHECK:      memlift::wide_place<const int> &in_
// CHECK-SAME: memlift::wide_place<int> &out_
// memlift-launch: running_sums<<<1, 8>>>(data(8 * 36), zeros(8 * 36), 36)
// memlift-launch: running_sums<<<1, 8>>>(data(8 * 37), alias(0), 37)
// memlift-launch: running_sums<<<1, 1>>>(data(44), alias(0, 4), 40)
__global__ void running_sums(const int *in, int *out, int columns) {
  int sum = 0;
  for (int j = 0; j < columns; ++j) {
    sum += in[threadIdx.x * columns + j];
    out[threadIdx.x * columns + j] = sum;
  }
}

#define GRID_LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// A ragged last round, a block that no piece divides, a call in place, and one whose trips feed each other.
// CHECK-LABEL: void add(
// CHECK:      memlift::in_dealt_batches<2>(
// CHECK:      memlift::wide_update<T> &y_
// memlift-launch: add<<<2, 32>>>(data(1234), data(1234), 1234)
// memlift-launch: add<<<2, 18>>>(data(300), data(300), 300)
// memlift-launch: add<<<1, 32>>>(data(300), alias(0), 300)
// memlift-launch: add<<<1, 32>>>(data(332), alias(0, 32), 300)
template <class T> __global__ void add(const T *x, T *y, int n) {
  GRID_LOOP(i, n) { y[i] = x[i] + y[i]; }
}
template __global__ void add(const half *, half *, int);
template __global__ void add(const unsigned char *, unsigned char *, int);

// Each row of threads has a row of its own. The scale is read by all of them, and the bias by the index.
// CHECK-LABEL: void scale_rows(
// CHECK:      memlift::in_dealt_batches<2>(
// memlift-launch: scale_rows<<<2, dim3(8, 2)>>>(data(4 * 100), data(4), data(3), zeros(4 * 100), 100)
// memlift-launch: scale_rows<<<1, dim3(8, 4)>>>(data(4 * 67), data(4), data(3), zeros(4 * 67), 67)
__global__ void scale_rows(const float *in, const float *scales, const float *bias, half *out, int columns) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  const float scale = scales[row];
  in += row * columns;
  for (int c = threadIdx.x; c < columns; c += blockDim.x)
    out[row * columns + c] = fmaf(in[c], scale, bias[c % 3]);
}

// Each arm assigns the element, so the address is taken before the `if`.
// CHECK-LABEL: void either_arm(
// CHECK:      memlift::in_dealt_batches<2>(
// CHECK:      out_i.at(out[i]);
// CHECK:      out_i = 1;
// CHECK:      out_i = in_i;
// memlift-launch: either_arm<<<2, 8>>>(data(150), zeros(150), 150)
__global__ void either_arm(const int *in, short *out, int n) {
  GRID_LOOP(i, n) {
    if (in[i] > 0)
      out[i] = 1;
    else
      out[i] = in[i];
  }
}

// Barriers part it from the accesses round it, and the counter ends where it did.
// CHECK-LABEL: void between_barriers(
// CHECK:      i = memlift::in_dealt_batches<2>(
// memlift-launch: between_barriers<<<1, 32>>>(data(200), zeros(32), 200)
__global__ void between_barriers(int *data, size_t *ends, size_t n) {
  data[threadIdx.x] = 1;
  __syncthreads();
  size_t i = threadIdx.x;
  while (i < n) {
    data[i] += i;
    i += blockDim.x;
  }
  __syncthreads();
  ends[threadIdx.x] = i + data[threadIdx.x];
}
