// k-nearest distances by brute force: each thread holds one query and its best so far, and scans the points by tiles.
#include "kernels.h"

constexpr int kThreads = 128, kPointsPerTile = 32;

// memlift-launch: nearest<<<1, 128>>>(100, 270, data(100*16), data(270*16), zeros(100*4))
// memlift-launch: nearest<<<2, 128>>>(130, 5, data(130*16), data(5*16, 1), zeros(130*4))
__global__ void __launch_bounds__(kThreads) nearest(int queryCount, int pointCount, const float *__restrict__ queries,
                                                    const float *__restrict__ points, float *__restrict__ distances) {
  __shared__ __align__(16) float tile[kPointsPerTile * kPointDim];
  const int query = blockIdx.x * kThreads + threadIdx.x;

  float mine[kPointDim], best[kNeighbours];
#pragma unroll
  for (int d = 0; d < kPointDim; ++d)
    mine[d] = queries[min(query, queryCount - 1) * kPointDim + d];
#pragma unroll
  for (int rank = 0; rank < kNeighbours; ++rank)
    best[rank] = INFINITY;

  for (int first = 0; first < pointCount; first += kPointsPerTile) {
    const int count = min(kPointsPerTile, pointCount - first);
    for (int i = threadIdx.x; i < count * kPointDim; i += kThreads)
      tile[i] = points[first * kPointDim + i];
    __syncthreads();

#pragma unroll 4
    for (int point = 0; point < count; ++point) {
      float distance = 0.0f;
#pragma unroll
      for (int d = 0; d < kPointDim; ++d) {
        const float difference = mine[d] - tile[point * kPointDim + d];
        distance += difference * difference;
      }
#pragma unroll
      for (int rank = 0; rank < kNeighbours; ++rank) {
        const float farther = fmaxf(best[rank], distance);
        best[rank] = fminf(best[rank], distance);
        distance = farther;
      }
    }
    __syncthreads();
  }

  if (query >= queryCount)
    return;
#pragma unroll
  for (int rank = 0; rank < kNeighbours; ++rank)
    distances[query * kNeighbours + rank] = best[rank];
}

void launchNearest(int queryCount, int pointCount, const float *queries, const float *points, float *distances) {
  nearest<<<blocksFor(queryCount, kThreads), kThreads>>>(queryCount, pointCount, queries, points, distances);
}
