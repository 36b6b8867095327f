// The horizontal pass of an integral image: each thread scans one row of a pitched image.
// arch: sm_90
// expect: coalesce rewrite
// memlift-launch: scan_rows<int><<<2, 32>>>(data(64*64), zeros(64*64), 64, 64, 64)
// memlift-launch: scan_rows<int><<<1, 64>>>(data(45*75, 1), data(45*75, 2), 70, 45, 75)
// memlift-launch: scan_rows<int><<<1, 32>>>(data(1), zeros(1), 1, 1, 1)
// memlift-launch: scan_rows<int><<<1, 32>>>(data(32*68), alias(0, 4), 64, 32, 68)
#include <cuda_runtime.h>

template <typename T>
__global__ void scan_rows(const T* src, T* dst, int width, int height, int pitch) {
  const int y = blockIdx.x * blockDim.x + threadIdx.x;
  if (y >= height) return;

  const T* in = src + (size_t)y * pitch;
  T* out = dst + (size_t)y * pitch;
  T running = 0;
  for (int x = 0; x < width; ++x) {
    running += in[x];
    out[x] = running;
  }
}

template __global__ void scan_rows<int>(const int*, int*, int, int, int);
