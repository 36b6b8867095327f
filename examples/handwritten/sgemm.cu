#include "../kernels.h"
#include "async.cuh"

// Four tiles a stage, which gives every thread one 16-byte copy of each matrix.
// nearest variant: sgemm stages=2 tiles=4 l2=128
__global__ void __launch_bounds__(256, 8) sgemm(int m, int n, int k, const float *__restrict__ a,
                                                const float *__restrict__ b, float *__restrict__ c) {
  constexpr int kTile = 16, kDepth = 4 * kTile, kStages = 2;
  // The padding puts a warp's two rows in different banks.
  __shared__ __align__(16) float aTile[kStages][kTile][kDepth + 4];
  __shared__ __align__(16) float bTile[kStages][kDepth][kTile];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * kTile + ty, col0 = blockIdx.x * kTile;
  const int bRow = ty * 4 + tx / 4, bCol = tx % 4 * 4;
  const bool wide = isAligned(a) && isAligned(b) && (n | k) % 4 == 0;

  float sum = 0.0f;
  pipeline<kStages>(
      stepsFor(k, kDepth),
      [&](int step, int stage) {
        const int aCol = step * kDepth + tx * 4, bFrom = step * kDepth + bRow;
        copyQuad(&aTile[stage][ty][tx * 4], a + (row * k + aCol), row < m ? k - aCol : 0, wide);
        copyQuad(&bTile[stage][bRow][bCol], b + (bFrom * n + col0 + bCol), bFrom < k ? n - col0 - bCol : 0, wide);
      },
      [&](int step, int stage) {
#pragma unroll
        for (int first = 0; first < kDepth; first += kTile) {
          if (first > 0 && step * kDepth + first >= k)
            break;
#pragma unroll
          for (int i = first; i < first + kTile; ++i)
            sum += aTile[stage][ty][i] * bTile[stage][i][tx];
        }
      });
  if (row < m && col0 + tx < n)
    c[row * n + col0 + tx] = sum;
}

// Two tiles a stage.
// nearest variant: sgemmBlocked stages=2 tiles=2 l2=128
__global__ void __launch_bounds__(256, 4) sgemmBlocked(int m, int n4, int k4, const float4 *__restrict__ a,
                                                       const float4 *__restrict__ b, float4 *__restrict__ c) {
  constexpr int kSide = 64, kDepth = 16, kTiles = 2, kStages = 2;
  __shared__ float4 aTile[kStages][kTiles][kSide][kDepth / 4];
  __shared__ float4 bTile[kStages][kTiles][kDepth][kSide / 4];
  const int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
  const int aRow = threadIdx.x / 4, aCol = threadIdx.x % 4;
  const int row0 = blockIdx.y * kSide, col = blockIdx.x * (kSide / 4) + tx;
  const int tileCount = stepsFor(k4, kDepth / 4);
  // How much of each matrix is left from this thread's first element on.
  const int aLeft = row0 + aRow < m ? k4 - aCol : 0, bLeft = col < n4 ? 4 * k4 - ty : 0;
  a += (row0 + aRow) * k4 + aCol;
  b += ty * n4 + col;

  float4 sums[4] = {};
  pipeline<kStages>(
      stepsFor(tileCount, kTiles),
      [&](int step, int stage) {
#pragma unroll
        for (int t = 0; t < kTiles; ++t) {
          const int k0 = (step * kTiles + t) * (kDepth / 4);
          copy16(&aTile[stage][t][aRow][aCol], a + k0, k0 < aLeft);
          copy16(&bTile[stage][t][ty][tx], b + 4 * k0 * n4, 4 * k0 < bLeft);
        }
      },
      [&](int step, int stage) {
#pragma unroll
        for (int t = 0; t < kTiles; ++t) {
          if (t > 0 && step * kTiles + t >= tileCount)
            break;
#pragma unroll
          for (int i = 0; i < kDepth / 4; ++i) {
#pragma unroll
            for (int r = 0; r < 4; ++r) {
              const float4 left = aTile[stage][t][ty + 16 * r][i];
              addScaled(sums[r], left.x, bTile[stage][t][4 * i][tx]);
              addScaled(sums[r], left.y, bTile[stage][t][4 * i + 1][tx]);
              addScaled(sums[r], left.z, bTile[stage][t][4 * i + 2][tx]);
              addScaled(sums[r], left.w, bTile[stage][t][4 * i + 3][tx]);
            }
          }
        }
      });

#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const int row = row0 + ty + 16 * r;
    if (row < m && col < n4)
      c[row * n4 + col] = sums[r];
  }
}
