// A 27-point stencil. A block sweeps its column of the volume a plane at a time, and each plane adds to three results.
#include "kernels.h"

constexpr int kTileWidth = 32, kTileHeight = 16, kRowsPerThread = 2;
constexpr int kThreads = kTileWidth * kTileHeight / kRowsPerThread;
constexpr int kPlaneWidth = kTileWidth + 2, kPlaneHeight = kTileHeight + 2;

// memlift-launch: stencil<<<dim3(2, 2), dim3(32, 8)>>>(37, 19, 6, {0.5f, 0.25f, -0.125f, 0.75f}, data(37*19*6), zeros(37*19*6))
// memlift-launch: stencil<<<dim3(2, 1), dim3(32, 8)>>>(40, 16, 11, {0.5f, 0.25f, -0.125f, 0.75f}, data(40*16*11), zeros(40*16*11))
// memlift-launch: stencil<<<1, dim3(32, 8)>>>(4, 2, 1, {0.5f, 0.25f, -0.125f, 0.75f}, data(8, 1), zeros(8))
__global__ void __launch_bounds__(kThreads) stencil(int width, int height, int depth, StencilWeights weights,
                                                    const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float plane[kPlaneHeight][kPlaneWidth];
  const int thread = threadIdx.y * kTileWidth + threadIdx.x;
  const int x0 = blockIdx.x * kTileWidth, y0 = blockIdx.y * kTileHeight;
  const int x = x0 + threadIdx.x, firstRow = threadIdx.y * kRowsPerThread;

  // What the planes so far give to the results at z - 1 and at z.
  float behind[kRowsPerThread] = {}, here[kRowsPerThread] = {};
  for (int z = 0; z < depth; ++z) {
    for (int i = thread; i < kPlaneHeight * kPlaneWidth; i += kThreads) {
      const int py = i / kPlaneWidth, px = i % kPlaneWidth;
      const int sourceY = y0 + py - 1, sourceX = x0 + px - 1;
      const bool inside = sourceX >= 0 && sourceX < width && sourceY >= 0 && sourceY < height;
      plane[py][px] = inside ? in[(z * height + sourceY) * width + sourceX] : 0.0f;
    }
    __syncthreads();

#pragma unroll
    for (int r = 0; r < kRowsPerThread; ++r) {
      const int py = firstRow + r + 1, px = threadIdx.x + 1, y = y0 + firstRow + r;
      const float middle = plane[py][px];
      const float sides = plane[py - 1][px] + plane[py][px - 1] + plane[py][px + 1] + plane[py + 1][px];
      const float corners =
          plane[py - 1][px - 1] + plane[py - 1][px + 1] + plane[py + 1][px - 1] + plane[py + 1][px + 1];
      const float across = fmaf(weights.corner, corners, fmaf(weights.edge, sides, weights.face * middle));
      if (z > 0 && x < width && y < height)
        out[((z - 1) * height + y) * width + x] = behind[r] + across;
      behind[r] = fmaf(weights.edge, corners, fmaf(weights.face, sides, fmaf(weights.centre, middle, here[r])));
      here[r] = across;
    }
    __syncthreads();
  }

#pragma unroll
  for (int r = 0; r < kRowsPerThread; ++r) {
    const int y = y0 + firstRow + r;
    if (depth > 0 && x < width && y < height)
      out[((depth - 1) * height + y) * width + x] = behind[r];
  }
}

void launchStencil(int width, int height, int depth, StencilWeights weights, const float *in, float *out) {
  const dim3 grid(blocksFor(width, kTileWidth), blocksFor(height, kTileHeight));
  stencil<<<grid, dim3(kTileWidth, kTileHeight / kRowsPerThread)>>>(width, height, depth, weights, in, out);
}
