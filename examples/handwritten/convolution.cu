#include "../kernels.h"
#include "async.cuh"

constexpr int kTileHeight = 8;

// There is one tile, so nothing overlaps. No thread makes more than one copy.
// nearest variant: blur l2=128
__global__ void __launch_bounds__(256) blur(int width, int height, const float *__restrict__ image,
                                            const float *__restrict__ weights, float *__restrict__ out) {
  constexpr int kPatchHeight = kTileHeight + 2 * kFilterRadius, kTaps = kFilterSide * kFilterSide;
  constexpr int kFirstTapThread = 192;
  __shared__ __align__(16) float patch[kPatchHeight * kPatchWidth];
  __shared__ __align__(16) float filter[kTaps];
  const int thread = threadIdx.y * 32 + threadIdx.x, tap = thread - kFirstTapThread;
  const int x0 = blockIdx.x * 32, y0 = blockIdx.y * kTileHeight;

  if (thread < kPatchHeight * kPatchQuads) {
    const PatchQuad quad(thread, x0, y0 - kFilterRadius, width, height);
    copyQuad(&patch[quad.inPatch], image + quad.inPlane, quad.live, isAligned(image) && width % 4 == 0);
  } else if (tap >= 0 && tap < kTaps) {
    copy4(&filter[tap], weights + tap);
  }
  commitCopies();
  waitForCopies<0>();
  __syncthreads();

  const float *const corner = &patch[threadIdx.y * kPatchWidth + threadIdx.x + kHalo - kFilterRadius];
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < kTaps; ++i)
    sum += filter[i] * corner[i / kFilterSide * kPatchWidth + i % kFilterSide];

  const int x = x0 + threadIdx.x, y = y0 + threadIdx.y;
  if (x < width && y < height)
    out[y * width + x] = sum;
}

// Four channels a stage. The first four warps copy the patches and the others the taps, from offsets worked out once.
// nearest variant: convLayer stages=2 tiles=4 l2=128
__global__ void __launch_bounds__(256, 6)
    convLayer(int width, int height, int channels, const float *__restrict__ in, const float *__restrict__ weights,
              float *__restrict__ out) {
  constexpr int kPatchHeight = kTileHeight + 2, kFilters = 8, kChannels = 4, kStages = 2, kFirstTapThread = 128;
  __shared__ __align__(16) float patches[kStages][kChannels][kPatchHeight * kPatchWidth];
  __shared__ __align__(16) float taps[kStages][kChannels][9 * kFilters];
  const int thread = threadIdx.y * 32 + threadIdx.x, slot = thread - kFirstTapThread, area = width * height;
  const int x0 = blockIdx.x * 32, y0 = blockIdx.y * kTileHeight, filter0 = blockIdx.z * kFilters;
  const PatchQuad quad(thread, x0, y0 - 1, width, height);
  const bool wide = isAligned(in) && width % 4 == 0;
  const float *const source =
      slot < 0 ? in + quad.inPlane : weights + ((filter0 + slot % kFilters) * channels * 9 + slot / kFilters);

  float sums[kFilters] = {};
  pipeline<kStages>(
      stepsFor(channels, kChannels),
      [&](int step, int stage) {
        const int first = step * kChannels;
        if (thread < kPatchHeight * kPatchQuads) {
#pragma unroll
          for (int c = 0; c < kChannels; ++c)
            copyQuad(&patches[stage][c][quad.inPatch], source + (first + c) * area,
                     first + c < channels ? quad.live : 0, wide);
        } else if (slot >= 0 && slot < 9 * kFilters) {
#pragma unroll
          for (int c = 0; c < kChannels; ++c)
            copy4(&taps[stage][c][slot], source + (first + c) * 9, first + c < channels);
        }
      },
      [&](int step, int stage) {
#pragma unroll
        for (int c = 0; c < kChannels; ++c) {
          if (c > 0 && step * kChannels + c >= channels)
            break;
          const float *const corner = &patches[stage][c][threadIdx.y * kPatchWidth + threadIdx.x + kHalo - 1];
#pragma unroll
          for (int tap = 0; tap < 9; ++tap)
#pragma unroll
            for (int f = 0; f < kFilters; ++f)
              sums[f] += taps[stage][c][tap * kFilters + f] * corner[tap / 3 * kPatchWidth + tap % 3];
        }
      });

  const int x = x0 + threadIdx.x, y = y0 + threadIdx.y;
  if (x < width && y < height) {
#pragma unroll
    for (int f = 0; f < kFilters; ++f)
      out[(filter0 + f) * area + y * width + x] = sums[f];
  }
}
