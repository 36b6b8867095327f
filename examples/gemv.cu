// A tall matrix times a vector, a thread for each row. The rows pass through a tile, so that their loads coalesce.
#include "kernels.h"

constexpr int kThreads = 128, kTileVectors = 8;
constexpr int kRowsPerPass = kThreads / kTileVectors;

// n4 counts groups of four columns.
// memlift-launch: gemv<<<2, 128>>>(150, 43, data(150*43), data(43), zeros(150))
// memlift-launch: gemv<<<1, 128>>>(128, 8, data(128*8), data(8), zeros(128))
__global__ void __launch_bounds__(kThreads)
    gemv(int m, int n4, const float4 *__restrict__ a, const float4 *__restrict__ x, float *__restrict__ y) {
  __shared__ float4 aTile[kThreads][kTileVectors];
  __shared__ float4 xTile[kTileVectors];
  const int row0 = blockIdx.x * kThreads;
  const int loadRow = threadIdx.x / kTileVectors, loadCol = threadIdx.x % kTileVectors;
  const float4 zero = make_float4(0.0f, 0.0f, 0.0f, 0.0f);

  float sum = 0.0f;
  for (int col0 = 0; col0 < n4; col0 += kTileVectors) {
    const int col = col0 + loadCol;
#pragma unroll
    for (int pass = 0; pass < kThreads / kRowsPerPass; ++pass) {
      const int row = pass * kRowsPerPass + loadRow;
      aTile[row][loadCol] = row0 + row < m && col < n4 ? a[size_t(row0 + row) * n4 + col] : zero;
    }
    if (threadIdx.x < kTileVectors)
      xTile[loadCol] = col < n4 ? x[col] : zero;
    __syncthreads();

    // Each thread starts at another column, and so in another bank.
#pragma unroll
    for (int i = 0; i < kTileVectors; ++i) {
      const int at = (threadIdx.x + i) % kTileVectors;
      const float4 left = aTile[threadIdx.x][at], right = xTile[at];
      sum = fmaf(left.w, right.w, fmaf(left.z, right.z, fmaf(left.y, right.y, fmaf(left.x, right.x, sum))));
    }
    __syncthreads();
  }
  if (row0 + threadIdx.x < m)
    y[row0 + threadIdx.x] = sum;
}

void launchGemv(int m, int n, const float *a, const float *x, float *y) {
  gemv<<<blocksFor(m, kThreads), kThreads>>>(m, n / 4, reinterpret_cast<const float4 *>(a),
                                             reinterpret_cast<const float4 *>(x), y);
}
