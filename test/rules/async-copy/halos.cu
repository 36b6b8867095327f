// `halo=wide` moves the rows of a tile apart, so that all but their edges are copied 16 bytes at a time.
// RUN: rm -rf %t && mkdir %t && cp %s %t/halos.cu
// RUN: memlift fix %{every-site} --rules=pipeline,async-copy --set halo=wide --require-same %t/halos.cu
// RUN: grep -v '^ *//' %t/halos.cu | FileCheck %s --implicit-check-not=halo_tile --implicit-check-not=widen_halo
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -ptx %t/halos.cu -o %t/halos.ptx
// RUN: memlift lint %{every-site} --rules=pipeline,async-copy --set halo=wide %t/halos.cu
// RUN: not memlift lint %{every-site} --missed --rules=pipeline,async-copy --set halo=wide %s | FileCheck %s --check-prefix=SAID
// Another radius takes the narrow side, in the new layout.
// RUN: memlift verify %s --against %t/halos.cu --kernel=blur -- -DRADIUS=2 | grep "same (cpu"
// Only a setting asks for it.
// RUN: memlift fix --eager --rules=pipeline,async-copy --diff --no-verify %s | FileCheck %s --check-prefix=PLAIN
// PLAIN-NOT: {{^\+.*}}halo_tile
// PLAIN: {{^\+.*}}memlift::copy_async
// PLAIN-NOT: {{^\+.*}}halo_tile
#include <cuda_fp16.h>

#ifndef RADIUS
#define RADIUS 3
#endif

// CHECK-LABEL: void blur(
// CHECK: __shared__ memlift::halo_tile<float[H][W], 3> patch;
// CHECK: const bool wide = memlift::is_aligned(image) && width % 4 == 0 && {{.*}}RADIUS{{.*}}blockDim.x == 8
// CHECK-NEXT: memlift::widen_halo<int>(wide, patch, thread, H * W, 32, [&](auto width{{.*}}, int i) {
// CHECK: memlift::copy_async(width{{.*}}, patch[py][px], image[y * width + x]);
// CHECK: memlift::fill(width{{.*}}, patch[py][px], -1.0f);
// CHECK-NEXT: });
// memlift-launch: blur<<<dim3(3, 2), dim3(8, 4)>>>(20, 7, data(20*7), zeros(20*7))
// memlift-launch: blur<<<dim3(3, 2), dim3(8, 4)>>>(21, 7, data(21*7), zeros(21*7))
// memlift-launch: blur<<<dim3(3, 2), dim3(8, 4)>>>(20, 7, data(20*7, 1), zeros(20*7))
// memlift-launch: blur<<<1, dim3(8, 4)>>>(4, 1, data(4), zeros(4))
__global__ void blur(int width, int height, const float *image, float *out) {
  constexpr int W = 8 + 2 * RADIUS, H = 4 + 2 * RADIUS;
  __shared__ float patch[H][W];
  const int thread = threadIdx.y * 8 + threadIdx.x, x0 = blockIdx.x * 8, y0 = blockIdx.y * 4;
  // SAID-DAG: halos.cu:[[#@LINE+5]]:{{.*}}16 bytes at a time; the rows of a tile move apart for wide copies
  for (int i = thread; i < H * W; i += 32) {
    const int py = i / W, px = i % W;
    const int y = y0 + py - RADIUS, x = x0 + px - RADIUS;
    if (x >= 0 && x < width && y >= 0 && y < height)
      patch[py][px] = image[y * width + x];
    else
      patch[py][px] = -1.0f;
  }
  __syncthreads();
  float sum = 0;
  for (int dy = 0; dy <= 2 * RADIUS; ++dy)
    for (int dx = 0; dx <= 2 * RADIUS; ++dx)
      sum = fmaf(sum, 0.875f, patch[threadIdx.y % 4 + dy][threadIdx.x % 8 + dx]);
  if (x0 + threadIdx.x < width && y0 + threadIdx.y < height)
    out[(y0 + threadIdx.y) * width + x0 + threadIdx.x] = sum;
}

// In stages, with a size that is no multiple of 16 bytes, in blocks of any size.
// CHECK-LABEL: void sweep(
// CHECK-NEXT: __shared__ memlift::halo_tile<float[3][11], 1> plane_stages[2];
// CHECK: memlift::pipeline<2>(
// CHECK: memlift::widen_halo<int>(wide, plane, threadIdx.x, 33, blockDim.x, [&](auto width, int i) {
// memlift-launch: sweep<<<2, 5>>>(16, 0, data(1), zeros(10))
// memlift-launch: sweep<<<2, 5>>>(16, 1, data(48), zeros(10))
// memlift-launch: sweep<<<2, 1>>>(12, 2, data(72), zeros(2))
// memlift-launch: sweep<<<2, 37>>>(16, 3, data(144), zeros(74))
// memlift-launch: sweep<<<2, 37>>>(15, 3, data(135), zeros(74))
// memlift-launch: sweep<<<2, 5>>>(16, 3, data(144, 2), zeros(10))
__global__ void sweep(int n, int depth, const float *in, float *out) {
  __shared__ float plane[3][11];
  float sum = 0;
  for (int z = 0; z < depth; ++z) {
    for (int i = threadIdx.x; i < 33; i += blockDim.x) {
      const int x = int(blockIdx.x) * 8 + i % 11 - 1;
      plane[i / 11][i % 11] = x >= 0 && x < n ? in[(z * 3 + i / 11) * n + x] : 0.0f;
    }
    __syncthreads();
    for (int y = 0; y < 3; ++y)
      for (int x = 0; x < 11; ++x)
        sum = fmaf(sum, 0.875f, plane[y][x]);
    __syncthreads();
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// Halves have no other way to cp.async. A loop that stops short of the tile's end takes the narrow side.
// CHECK-LABEL: void halves(
// CHECK-NEXT: __shared__ memlift::halo_tile<__half[4][20], 2> s;
// CHECK: memlift::widen_halo<int>(wide, s, threadIdx.x, rows * 20, blockDim.x,
// memlift-launch: halves<<<1, 7>>>(4, data(8 + 4*24), zeros(7))
// memlift-launch: halves<<<1, 7>>>(3, data(8 + 3*24), zeros(7))
__global__ void halves(int rows, const __half *in, float *out) {
  __shared__ __half s[4][20];
  for (int i = threadIdx.x; i < rows * 20; i += blockDim.x)
    s[i / 20][i % 20] = in[6 + i / 20 * 24 + i % 20];
  __syncthreads();
  float sum = 0;
  for (int y = 0; y < rows; ++y)
    for (int x = 0; x < 20; ++x)
      sum = fmaf(sum, 0.875f, __half2float(s[y][x]));
  out[threadIdx.x] = sum;
}

// These keep their layout, and the finding says why.
// memlift-launch: flat_column<<<1, 32>>>(data(52), zeros(32))
__global__ void flat_column(const float *in, float *out) {
  __shared__ float s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}halo=wide does not apply, since 's' is read at a column that may lie outside its row
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  out[threadIdx.x] = s[0][threadIdx.x] * 2;
}

// memlift-launch: next_row<<<1, 32>>>(data(52), zeros(32))
__global__ void next_row(const float *in, float *out) {
  __shared__ float s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since 's' is read at a column that may lie outside its row
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 3][threadIdx.x % 10 + 1] * 2;
}

// memlift-launch: by_pointer<<<1, 32>>>(data(52), zeros(32))
__global__ void by_pointer(const float *in, float *out) {
  __shared__ float s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since 's' is not always used as 'tile[y][x]'
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  out[threadIdx.x] = (&s[0][0])[threadIdx.x] * 2;
}

// memlift-launch: by_size<<<1, 32>>>(data(52), zeros(32))
__global__ void by_size(const float *in, float *out) {
  __shared__ float s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since 's' is not always used as 'tile[y][x]'
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 4][threadIdx.x % 10] * sizeof(s);
}

// memlift-launch: own_alignment<<<1, 32>>>(data(52), zeros(32))
__global__ void own_alignment(const float *in, float *out) {
  __shared__ __align__(8) float s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since 's' is not declared by itself
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 4][threadIdx.x % 10] * 2;
}

// memlift-launch: split_type<<<1, 32>>>(data(52), zeros(32))
__global__ void split_type(const unsigned *in, unsigned *out) {
  __shared__ unsigned static int s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since 's' is not declared by itself
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 4][threadIdx.x % 10] * 2;
}

// memlift-launch: of_pointers<<<1, 32>>>(zeros(52), zeros(32))
__global__ void of_pointers(const float *const *in, int *out) {
  __shared__ const float * s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since 's' is not declared by itself
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  if (!s[threadIdx.x % 4][threadIdx.x % 10])
    out[threadIdx.x] = 1;
}

// memlift-launch: stored<<<1, 32>>>(data(104), zeros(80))
__global__ void stored(const __half *in, float *out) {
  __shared__ __half s[4][20];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}left synchronous{{.*}}halo=wide does not apply, since 's' may be stored row by row
  for (int i = threadIdx.x; i < 80; i += blockDim.x)
    s[i / 20][i % 20] = in[6 + i / 20 * 24 + i % 20];
  __syncthreads();
  for (int y = 0; y < 4; ++y)
    for (int x = threadIdx.x; x < 20; x += blockDim.x)
      out[y * 20 + x] = __half2float(s[y][x]);
}

// memlift-launch: clamped<<<1, 32>>>(data(48), zeros(32))
__global__ void clamped(const float *in, float *out) {
  __shared__ float s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since its threads are not seen to take the tile's elements in turns
  for (int i = threadIdx.x; i < 40; i += blockDim.x)
    s[i / 10][i % 10] = in[i / 10 * 12 + max(i % 10 - 2, 0)];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 4][threadIdx.x % 10] * 2;
}

// The launch is wider than the copy loop's step.
// memlift-launch: wider<<<1, 16>>>(data(52), zeros(16))
__global__ void wider(const float *in, float *out) {
  __shared__ float s[4][10];
  // SAID-DAG: halos.cu:[[#@LINE+2]]:{{.*}}does not apply, since 's' is read at a column that may lie outside its row
  for (int i = threadIdx.x; i < 40; i += 8)
    s[i / 10][i % 10] = in[3 + i / 10 * 12 + i % 10];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.y][threadIdx.x] * 2;
}
void launch_wider(const float *in, float *out) { wider<<<1, 16>>>(in, out); }
