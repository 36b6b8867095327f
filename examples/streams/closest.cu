// The closest of m points to each query, where every thread reads every point. The queries are a multiple of 128.
#include "benchmark.h"

// memlift-launch: closestPoint<<<1, 128>>>(1024, data(3*128), data(3*1024), zeros(128), zeros(128))
__global__ void closestPoint(int m, const float *queries, const float *points, float *distances, int *indices) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = queries[3 * i], y = queries[3 * i + 1], z = queries[3 * i + 2];
  float best = INFINITY;
  int index = 0;
  for (int k = 0; k < m; ++k) {
    const float dx = points[3 * k] - x, dy = points[3 * k + 1] - y, dz = points[3 * k + 2] - z;
    const float d = fmaf(dx, dx, fmaf(dy, dy, dz * dz));
    if (d < best) {
      best = d;
      index = k;
    }
  }
  distances[i] = best;
  indices[i] = index;
}

void launchClosestPoint(int count, int m, const float *queries, const float *points, float *distances, int *indices) {
  closestPoint<<<count / 128, 128>>>(m, queries, points, distances, indices);
}
