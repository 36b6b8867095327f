// Two convolutions: an image filter that fills its tile once, and a network layer that fills it once a channel.
#include "kernels.h"

constexpr int kTileWidth = 32, kTileHeight = 8;
constexpr int kThreads = kTileWidth * kTileHeight;

// memlift-launch: blur<<<dim3(2, 2), dim3(32, 8)>>>(45, 11, data(45*11, 1), data(49), zeros(45*11))
// memlift-launch: blur<<<dim3(2, 2), dim3(32, 8)>>>(44, 11, data(44*11), data(49), zeros(44*11))
// memlift-launch: blur<<<1, dim3(32, 8)>>>(32, 8, data(32*8), data(49), zeros(32*8))
// memlift-launch: blur<<<1, dim3(32, 8)>>>(1, 1, data(1), data(49), zeros(1))
__global__ void __launch_bounds__(kThreads) blur(int width, int height, const float *__restrict__ image,
                                                 const float *__restrict__ weights, float *__restrict__ out) {
  constexpr int kPatchWidth = kTileWidth + 2 * kFilterRadius, kPatchHeight = kTileHeight + 2 * kFilterRadius;
  __shared__ float patch[kPatchHeight][kPatchWidth];
  __shared__ float filter[kFilterSide * kFilterSide];
  const int thread = threadIdx.y * kTileWidth + threadIdx.x;
  const int x0 = blockIdx.x * kTileWidth, y0 = blockIdx.y * kTileHeight;

  for (int i = thread; i < kPatchHeight * kPatchWidth; i += kThreads) {
    const int py = i / kPatchWidth, px = i % kPatchWidth;
    const int y = y0 + py - kFilterRadius, x = x0 + px - kFilterRadius;
    if (x >= 0 && x < width && y >= 0 && y < height)
      patch[py][px] = image[y * width + x];
    else
      patch[py][px] = 0.0f;
  }
  if (thread < kFilterSide * kFilterSide)
    filter[thread] = weights[thread];
  __syncthreads();

  float sum = 0.0f;
#pragma unroll
  for (int dy = 0; dy < kFilterSide; ++dy)
#pragma unroll
    for (int dx = 0; dx < kFilterSide; ++dx)
      sum += filter[dy * kFilterSide + dx] * patch[threadIdx.y + dy][threadIdx.x + dx];

  const int x = x0 + threadIdx.x, y = y0 + threadIdx.y;
  if (x < width && y < height)
    out[y * width + x] = sum;
}

constexpr int kFiltersPerBlock = 8;

// memlift-launch: convLayer<<<dim3(2, 1, 1), dim3(32, 8)>>>(37, 5, 4, data(4*37*5), data(8*4*9), zeros(8*37*5))
// memlift-launch: convLayer<<<dim3(2, 1, 1), dim3(32, 8)>>>(36, 5, 10, data(10*36*5), data(8*10*9), zeros(8*36*5))
// memlift-launch: convLayer<<<dim3(1, 1, 2), dim3(32, 8)>>>(32, 8, 2, data(2*32*8, 1), data(16*2*9), zeros(16*32*8))
// memlift-launch: convLayer<<<1, dim3(32, 8)>>>(3, 3, 1, data(9), data(8*9), zeros(8*9))
__global__ void __launch_bounds__(kThreads)
    convLayer(int width, int height, int channels, const float *__restrict__ in, const float *__restrict__ weights,
              float *__restrict__ out) {
  constexpr int kPatchWidth = kTileWidth + 2, kPatchHeight = kTileHeight + 2;
  __shared__ float patch[kPatchHeight][kPatchWidth];
  __shared__ float taps[9][kFiltersPerBlock];
  const int thread = threadIdx.y * kTileWidth + threadIdx.x;
  const int x0 = blockIdx.x * kTileWidth, y0 = blockIdx.y * kTileHeight;
  const int filter0 = blockIdx.z * kFiltersPerBlock;

  float sums[kFiltersPerBlock] = {};
  for (int channel = 0; channel < channels; ++channel) {
    for (int i = thread; i < kPatchHeight * kPatchWidth; i += kThreads) {
      const int py = i / kPatchWidth, px = i % kPatchWidth;
      const int y = y0 + py - 1, x = x0 + px - 1;
      const bool inside = x >= 0 && x < width && y >= 0 && y < height;
      patch[py][px] = inside ? in[(channel * height + y) * width + x] : 0.0f;
    }
    if (thread < 9 * kFiltersPerBlock)
      taps[thread % 9][thread / 9] = weights[((filter0 + thread / 9) * channels + channel) * 9 + thread % 9];
    __syncthreads();

#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
      const float value = patch[threadIdx.y + tap / 3][threadIdx.x + tap % 3];
#pragma unroll
      for (int f = 0; f < kFiltersPerBlock; ++f)
        sums[f] += taps[tap][f] * value;
    }
    __syncthreads();
  }

  const int x = x0 + threadIdx.x, y = y0 + threadIdx.y;
  if (x >= width || y >= height)
    return;
#pragma unroll
  for (int f = 0; f < kFiltersPerBlock; ++f)
    out[((filter0 + f) * height + y) * width + x] = sums[f];
}

void launchBlur(int width, int height, const float *image, const float *weights, float *out) {
  const dim3 grid(blocksFor(width, kTileWidth), blocksFor(height, kTileHeight));
  blur<<<grid, dim3(kTileWidth, kTileHeight)>>>(width, height, image, weights, out);
}

void launchConvLayer(int width, int height, int channels, int filters, const float *in, const float *weights,
                     float *out) {
  const dim3 grid(blocksFor(width, kTileWidth), blocksFor(height, kTileHeight), filters / kFiltersPerBlock);
  convLayer<<<grid, dim3(kTileWidth, kTileHeight)>>>(width, height, channels, in, weights, out);
}
