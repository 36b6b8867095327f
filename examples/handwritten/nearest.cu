// Four tiles a stage, and a longer unrolled run of points, since few warps share an SM.
#include "../kernels.h"
#include "async.cuh"

constexpr int kThreads = 128, kPointsPerStage = 128, kStageFloats = kPointsPerStage * kPointDim, kStages = 2;

// nearest variant: nearest stages=2 tiles=4 l2=128
__global__ void __launch_bounds__(kThreads) nearest(int queryCount, int pointCount, const float *__restrict__ queries,
                                                    const float *__restrict__ points, float *__restrict__ distances) {
  __shared__ __align__(16) float tile[kStages][kStageFloats];
  const int query = blockIdx.x * kThreads + threadIdx.x;
  const float *const own = queries + min(query, queryCount - 1) * kPointDim;
  const bool wide = isAligned(points);

  float mine[kPointDim], best[kNeighbours];
#pragma unroll
  for (int d = 0; d < kPointDim; ++d)
    mine[d] = own[d];
#pragma unroll
  for (float &distance : best)
    distance = INFINITY;

  pipeline<kStages>(
      stepsFor(pointCount, kPointsPerStage),
      [&](int step, int stage) {
#pragma unroll
        for (int first = 0; first < kStageFloats; first += 4 * kThreads) {
          const int slot = first + 4 * threadIdx.x, source = step * kStageFloats + slot;
          copyQuad(&tile[stage][slot], points + source, pointCount * kPointDim - source, wide);
        }
      },
      [&](int step, int stage) {
        const int count = min(kPointsPerStage, pointCount - step * kPointsPerStage);
#pragma unroll 8
        for (int point = 0; point < count; ++point) {
          float distance = 0.0f;
#pragma unroll
          for (int d = 0; d < kPointDim; ++d) {
            const float difference = mine[d] - tile[stage][point * kPointDim + d];
            distance += difference * difference;
          }
#pragma unroll
          for (float &kept : best) {
            const float farther = fmaxf(kept, distance);
            kept = fminf(kept, distance);
            distance = farther;
          }
        }
      });

  if (query < queryCount) {
#pragma unroll
    for (int rank = 0; rank < kNeighbours; ++rank)
      distances[query * kNeighbours + rank] = best[rank];
  }
}
