// Each warp copies the rows that it reads, so no block barrier is needed. x is read through L1 instead of a tile, which
// leaves room for a third stage in 48 KB.
#include "../kernels.h"
#include "async.cuh"

constexpr int kThreads = 128, kTileVectors = 8, kStages = 3;

// A row is read 128 bytes at a time, so the wider prefetch fetches its next tile too.
__device__ __forceinline__ void copyAndPrefetch(void *to, const void *from, bool live) {
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)), "l"(from),
               "r"(live ? 16 : 0)
               : "memory");
}

// nearest variant: gemv stages=2 l2=256
__global__ void __launch_bounds__(kThreads)
    gemv(int m, int n4, const float4 *__restrict__ a, const float4 *__restrict__ x, float *__restrict__ y) {
  __shared__ float4 aTile[kStages][kThreads][kTileVectors];
  const int row0 = blockIdx.x * kThreads;
  const int loadRow = threadIdx.x / 32 * 32 + threadIdx.x % 32 / kTileVectors, loadCol = threadIdx.x % kTileVectors;
  const int rowsLeft = m - row0 - loadRow;
  a += size_t(row0 + loadRow) * n4 + loadCol;

  const auto load = [&](int col0, int stage) {
    if (col0 < n4) {
#pragma unroll
      for (int row = 0; row < 32; row += 32 / kTileVectors)
        copyAndPrefetch(&aTile[stage][loadRow + row][loadCol], a + (row * n4 + col0),
                        row < rowsLeft && col0 + loadCol < n4);
    }
    commitCopies();
  };
#pragma unroll
  for (int stage = 0; stage < kStages; ++stage)
    load(stage * kTileVectors, stage);

  float sum = 0.0f;
  int stage = 0;
#pragma unroll 1
  for (int col0 = 0; col0 < n4; col0 += kTileVectors) {
    float4 right[kTileVectors];
#pragma unroll
    for (int i = 0; i < kTileVectors; ++i) {
      const int col = col0 + (threadIdx.x + i) % kTileVectors;
      right[i] = col < n4 ? x[col] : make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    }
    waitForCopies<kStages - 1>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kTileVectors; ++i) {
      const float4 left = aTile[stage][threadIdx.x][(threadIdx.x + i) % kTileVectors];
      sum = fmaf(left.y, right[i].y, fmaf(left.x, right[i].x, sum));
      sum = fmaf(left.w, right[i].w, fmaf(left.z, right[i].z, sum));
    }
    // The arithmetic is brief, so refilling its stage at once keeps all three in flight for most of the time.
    __syncwarp();
    load(col0 + kStages * kTileVectors, stage);
    stage = stage == kStages - 1 ? 0 : stage + 1;
  }
  if (row0 + threadIdx.x < m)
    y[row0 + threadIdx.x] = sum;
}
