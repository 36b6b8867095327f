// The block shares two tiles of 256 points, and reads them 16 bytes at a time.
#include "../benchmark.h"
#include "streams.cuh"

constexpr int kTile = 256, kFours = 3 * kTile / 4;

__global__ void closestPoint(int m, const float *queries, const float *points, float *distances, int *indices) {
  __shared__ Four tiles[2][kFours];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = queries[3 * i], y = queries[3 * i + 1], z = queries[3 * i + 2];
  float best = INFINITY;
  int index = 0;
  const auto visit = [&](int k, const float *point) {
    const float dx = point[0] - x, dy = point[1] - y, dz = point[2] - z;
    const float d = fmaf(dx, dx, fmaf(dy, dy, dz * dz));
    if (d < best) {
      best = d;
      index = k;
    }
  };
  const int whole = isAligned(points) ? max(m, 0) / kTile : 0;
  inRing<2, 1>(
      whole,
      [&](int t, int slot) {
#pragma unroll
        for (int first = 0; first < kFours; first += 128)
          if (const int at = first + threadIdx.x; at < kFours)
            copyAsync<16>(&tiles[slot][at], packs(points) + t * kFours + at);
      },
      [&](int t, int slot) {
        __syncthreads();
#pragma unroll 2
        for (int k = 0; k < kTile; k += 8) {
          float group[24];
#pragma unroll
          for (int part = 0; part < 6; ++part) {
            const Four four = tiles[slot][k / 8 * 6 + part];
#pragma unroll
            for (int e = 0; e < 4; ++e)
              group[4 * part + e] = four.at[e];
          }
#pragma unroll
          for (int s = 0; s < 8; ++s)
            visit(t * kTile + k + s, group + 3 * s);
        }
        __syncthreads();
      });
  for (int k = whole * kTile; k < m; ++k)
    visit(k, points + 3 * k);
  distances[i] = best;
  indices[i] = index;
}
