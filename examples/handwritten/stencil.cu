// Six planes are in flight, two a stage. A thread makes one 16-byte copy a plane, from an offset worked out once.
#include "../kernels.h"
#include "async.cuh"

constexpr int kTileHeight = 16, kRowsPerThread = 2, kPatchHeight = kTileHeight + 2, kPlanes = 2, kStages = 4;

// nearest variant: stencil stages=4 l2=128; by hand tiles=2
__global__ void __launch_bounds__(256, 4) stencil(int width, int height, int depth, StencilWeights weights,
                                                  const float *__restrict__ in, float *__restrict__ out) {
  __shared__ __align__(16) float planes[kStages][kPlanes][kPatchHeight * kPatchWidth];
  const int thread = threadIdx.y * 32 + threadIdx.x, area = width * height;
  const int x0 = blockIdx.x * 32, y0 = blockIdx.y * kTileHeight;
  const int x = x0 + threadIdx.x, firstRow = threadIdx.y * kRowsPerThread;
  const int rowsLeft = x < width ? height - y0 - firstRow : 0;
  const PatchQuad quad(thread, x0, y0 - 1, width, height);
  const bool wide = isAligned(in) && width % 4 == 0;
  out += (y0 + firstRow) * width + x;

  float behind[kRowsPerThread] = {}, here[kRowsPerThread] = {};
  pipeline<kStages>(
      stepsFor(depth, kPlanes),
      [&](int step, int stage) {
        if (thread >= kPatchHeight * kPatchQuads)
          return;
#pragma unroll
        for (int p = 0; p < kPlanes; ++p) {
          const int z = step * kPlanes + p;
          copyQuad(&planes[stage][p][quad.inPatch], in + (z * area + quad.inPlane), z < depth ? quad.live : 0, wide);
        }
      },
      [&](int step, int stage) {
#pragma unroll
        for (int p = 0; p < kPlanes; ++p) {
          const int z = step * kPlanes + p;
          if (p > 0 && z >= depth)
            break;
#pragma unroll
          for (int r = 0; r < kRowsPerThread; ++r) {
            const float *const at = &planes[stage][p][(firstRow + r + 1) * kPatchWidth + threadIdx.x + kHalo];
            const float *const above = at - kPatchWidth, *const below = at + kPatchWidth;
            const float sides = above[0] + at[-1] + at[1] + below[0];
            const float corners = above[-1] + above[1] + below[-1] + below[1];
            const float across = fmaf(weights.corner, corners, fmaf(weights.edge, sides, weights.face * at[0]));
            if (z > 0 && r < rowsLeft)
              out[(z - 1) * area + r * width] = behind[r] + across;
            behind[r] = fmaf(weights.edge, corners, fmaf(weights.face, sides, fmaf(weights.centre, at[0], here[r])));
            here[r] = across;
          }
        }
      });

#pragma unroll
  for (int r = 0; r < kRowsPerThread; ++r)
    if (depth > 0 && r < rowsLeft)
      out[(depth - 1) * area + r * width] = behind[r];
}
