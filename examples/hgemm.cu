// A half-precision matrix product on tensor cores. Eight warps share a 128 x 128 block of results, 64 x 32 each.
#include "kernels.h"

#include <mma.h>

using namespace nvcuda;

constexpr int kBlockRows = 128, kBlockCols = 128, kBlockDepth = 32, kThreads = 256;
constexpr int kFragment = 16, kWarpRows = 64, kWarpCols = 32;
constexpr int kRowFragments = kWarpRows / kFragment, kColFragments = kWarpCols / kFragment;
constexpr int kVector = sizeof(uint4) / sizeof(half);

// memlift-launch: hgemm<<<1, 256>>>(128, 160, data(128*160), data(160*128), zeros(128*128))
// memlift-launch: hgemm<<<dim3(2, 1), 256>>>(256, 32, data(128*32), data(32*256), zeros(128*256))
__global__ void __launch_bounds__(kThreads)
    hgemm(int n, int k, const half *__restrict__ a, const half *__restrict__ b, float *__restrict__ c) {
  __shared__ __align__(32) half aTile[kBlockRows][kBlockDepth];
  __shared__ __align__(32) half bTile[kBlockDepth][kBlockCols];
  const int row0 = blockIdx.y * kBlockRows, col0 = blockIdx.x * kBlockCols;
  const int warp = threadIdx.x / 32;
  const int warpRow = warp / (kBlockCols / kWarpCols) * kWarpRows;
  const int warpCol = warp % (kBlockCols / kWarpCols) * kWarpCols;

  wmma::fragment<wmma::accumulator, kFragment, kFragment, kFragment, float> sums[kRowFragments][kColFragments];
#pragma unroll
  for (int i = 0; i < kRowFragments; ++i)
#pragma unroll
    for (int j = 0; j < kColFragments; ++j)
      wmma::fill_fragment(sums[i][j], 0.0f);

  for (int k0 = 0; k0 < k; k0 += kBlockDepth) {
#pragma unroll
    for (int pass = 0; pass < kBlockRows * kBlockDepth / (kThreads * kVector); ++pass) {
      const int first = (pass * kThreads + threadIdx.x) * kVector;
      const int row = first / kBlockDepth, col = first % kBlockDepth;
      *reinterpret_cast<uint4 *>(&aTile[row][col]) = *reinterpret_cast<const uint4 *>(&a[(row0 + row) * k + k0 + col]);
    }
#pragma unroll
    for (int pass = 0; pass < kBlockDepth * kBlockCols / (kThreads * kVector); ++pass) {
      const int first = (pass * kThreads + threadIdx.x) * kVector;
      const int row = first / kBlockCols, col = first % kBlockCols;
      *reinterpret_cast<uint4 *>(&bTile[row][col]) = *reinterpret_cast<const uint4 *>(&b[(k0 + row) * n + col0 + col]);
    }
    __syncthreads();

#pragma unroll
    for (int step = 0; step < kBlockDepth; step += kFragment) {
      wmma::fragment<wmma::matrix_a, kFragment, kFragment, kFragment, half, wmma::row_major> left[kRowFragments];
      wmma::fragment<wmma::matrix_b, kFragment, kFragment, kFragment, half, wmma::row_major> right[kColFragments];
#pragma unroll
      for (int i = 0; i < kRowFragments; ++i)
        wmma::load_matrix_sync(left[i], &aTile[warpRow + i * kFragment][step], kBlockDepth);
#pragma unroll
      for (int j = 0; j < kColFragments; ++j)
        wmma::load_matrix_sync(right[j], &bTile[step][warpCol + j * kFragment], kBlockCols);
#pragma unroll
      for (int i = 0; i < kRowFragments; ++i)
#pragma unroll
        for (int j = 0; j < kColFragments; ++j)
          wmma::mma_sync(sums[i][j], left[i], right[j], sums[i][j]);
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kRowFragments; ++i)
#pragma unroll
    for (int j = 0; j < kColFragments; ++j) {
      const int row = row0 + warpRow + i * kFragment, col = col0 + warpCol + j * kFragment;
      wmma::store_matrix_sync(&c[row * n + col], sums[i][j], n, wmma::mem_row_major);
    }
}

void launchHgemm(int m, int n, int k, const half *a, const half *b, float *c) {
  hgemm<<<dim3(n / kBlockCols, m / kBlockRows), kThreads>>>(n, k, a, b, c);
}
