// Trap: the base pointers are aligned, but a run-time pitch misaligns most rows and the width leaves a ragged group.
// arch: sm_90
// expect: vectorize either
// memlift-launch: scale_image<<<dim3(1, 5), 32>>>(data(5*64), data(5*64), 64, 64, 2.5f)
// memlift-launch: scale_image<<<dim3(1, 5), 32>>>(data(5*67), data(5*67), 64, 67, 2.5f)
// memlift-launch: scale_image<<<dim3(1, 3), 32>>>(data(2*48+41), data(2*48+41), 41, 48, 2.5f)
// memlift-launch: scale_image<<<dim3(1, 2), 32>>>(data(2), data(2), 1, 1, 2.5f)
#include <cuda_runtime.h>

__global__ void scale_image(const float* __restrict__ src, float* __restrict__ dst, int width, int pitch, float gain) {
  const int x0 = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  const int row = blockIdx.y * pitch;
#pragma unroll
  for (int k = 0; k < 4; ++k)
    if (x0 + k < width) dst[row + x0 + k] = gain * src[row + x0 + k];
}

void run_scale_image(const float* src, float* dst, int width, int height, int pitch, float gain) {
  scale_image<<<dim3((width + 127) / 128, height), 32>>>(src, dst, width, pitch, gain);
}
