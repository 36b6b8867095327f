// Four stages hide the table's latency. A tile's indices are read one step before its rows, so no copy waits for one.
#include "../kernels.h"
#include "async.cuh"

constexpr int kRowVectors = kTableWidth / 4, kRowsPerTile = 16, kStages = 4;
constexpr int kWarps = 4, kRowsPerWarp = kRowsPerTile / kWarps, kSumsPerWarp = kSumsPerList / kWarps;
constexpr int kTileWeights = kRowsPerTile * kSumsPerList;

// nearest variant: gather stages=4 l2=128
__global__ void __launch_bounds__(32 * kWarps)
    gather(int length, const int *__restrict__ indices, const float *__restrict__ weights,
           const float4 *__restrict__ table, float4 *__restrict__ out) {
  __shared__ float4 rowTile[kStages][kRowsPerTile][kRowVectors];
  __shared__ __align__(16) float weightTile[kStages][kTileWeights];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const bool wide = isAligned(weights);
  indices += blockIdx.x * length;
  weights += blockIdx.x * length * kSumsPerList;

  int picks[kRowsPerWarp];
  const auto readIndices = [&](int step) {
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      const int entry = step * kRowsPerTile + warp * kRowsPerWarp + i;
      picks[i] = entry < length ? indices[entry] : 0;
    }
  };
  readIndices(0);

  float4 sums[kSumsPerWarp] = {};
  pipeline<kStages>(
      stepsFor(length, kRowsPerTile),
      [&](int step, int stage) {
#pragma unroll
        for (int i = 0; i < kRowsPerWarp; ++i) {
          const int row = warp * kRowsPerWarp + i;
          copy16(&rowTile[stage][row][lane], table + size_t(picks[i]) * kRowVectors + lane,
                 step * kRowsPerTile + row < length);
        }
        readIndices(step + 1);
        const int weight = step * kTileWeights + 4 * lane;
        if (warp == 0)
          copyQuad(&weightTile[stage][4 * lane], weights + weight, length * kSumsPerList - weight, wide);
      },
      [&](int, int stage) {
#pragma unroll
        for (int row = 0; row < kRowsPerTile; ++row) {
          const float4 value = rowTile[stage][row][lane];
#pragma unroll
          for (int s = 0; s < kSumsPerWarp; ++s)
            addScaled(sums[s], weightTile[stage][row * kSumsPerList + warp * kSumsPerWarp + s], value);
        }
      });

  out += (blockIdx.x * kSumsPerList + warp * kSumsPerWarp) * kRowVectors + lane;
#pragma unroll
  for (int s = 0; s < kSumsPerWarp; ++s)
    out[s * kRowVectors] = sums[s];
}
