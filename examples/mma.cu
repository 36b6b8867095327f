// A half-precision matrix product with ldmatrix and mma, 128 x 128 x 32 tiles, float sums and half results.
#include "kernels.h"
#include "mma.cuh"

// memlift-launch: hgemmMma<<<1, 256>>>(128, 288, data(128*288), data(288*128), zeros(128*128))
// memlift-launch: hgemmMma<<<dim3(2, 1), 256>>>(256, 32, data(128*32), data(32*256), zeros(128*256))
__global__ void hgemmMma(int n, int k, const half *a, const half *b, half *c) {
  __shared__ __align__(16) half aTile[128 * 32];
  __shared__ __align__(16) half bTile[32 * 128];
  const unsigned t = threadIdx.x, lane = t % 32, row = t / 128 * 64, col = t / 32 % 4 * 32;
  a += (blockIdx.y * 128 + t / 4) * k + t % 4 * 8;
  b += t / 16 * n + blockIdx.x * 128 + t % 16 * 8;

  WarpSums warp;
  for (int k0 = 0; k0 < k; k0 += 32) {
#pragma unroll
    for (int r = 0; r < 128; r += 64)
      *reinterpret_cast<uint4 *>(aTile + (t / 4 + r) * 32 + t % 4 * 8) =
          *reinterpret_cast<const uint4 *>(a + k0 + r * k);
#pragma unroll
    for (int r = 0; r < 32; r += 16)
      *reinterpret_cast<uint4 *>(bTile + (t / 16 + r) * 128 + t % 16 * 8) =
          *reinterpret_cast<const uint4 *>(b + (k0 + r) * n);
    __syncthreads();

#pragma unroll
    for (int step = 0; step < 32; step += 16) {
      unsigned left[4][4], right[2][4];
#pragma unroll
      for (int j = 0; j < 2; ++j)
        loadTransposed(right[j], bTile + (step + lane % 16) * 128 + col + j * 16 + lane / 16 * 8);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        loadMatrices(left[i], aTile + (row + i * 16 + lane % 16) * 32 + step + lane / 16 * 8);
      warp.add(left, right);
    }
    __syncthreads();
  }
  warp.store(c + (blockIdx.y * 128 + row) * n + blockIdx.x * 128 + col, n);
}

void launchHgemmMma(int m, int n, int k, const half *a, const half *b, half *c) {
  hgemmMma<<<dim3(n / 128, m / 128), 256>>>(n, k, a, b, c);
}
