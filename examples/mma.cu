// A half-precision matrix product with ldmatrix and mma, 128 x 128 x 32 tiles, float sums and half results.
#include "kernels.h"
#include "mma.cuh"

template <unsigned Pitch> struct RowMajor {
  static __device__ __forceinline__ unsigned at(unsigned row, unsigned col) { return row * Pitch + col; }
};

// The block's 256 threads copy a tile, 16 bytes at a time.
template <int Rows, int Cols, class Layout>
__device__ __forceinline__ void copyTile(half *tile, const half *from, int pitch) {
  constexpr unsigned kPerRow = Cols / 8, kRowsAtOnce = 256 / kPerRow;
  const unsigned row = threadIdx.x / kPerRow, col = threadIdx.x % kPerRow * 8;
  from += row * pitch + col;
#pragma unroll
  for (int r = 0; r < Rows; r += kRowsAtOnce)
    *reinterpret_cast<uint4 *>(tile + Layout::at(row + r, col)) = *reinterpret_cast<const uint4 *>(from + r * pitch);
}

// A warp's results, and where they lie in the block's.
struct WarpTile {
  WarpSums sums;
  const unsigned lane = threadIdx.x % 32, row = threadIdx.x / 128 * 64, col = threadIdx.x / 32 % 4 * 32;

  template <class LayoutA, class LayoutB> __device__ __forceinline__ void add(const half *aTile, const half *bTile) {
#pragma unroll
    for (int step = 0; step < 32; step += 16) {
      unsigned left[4][4], right[2][4];
#pragma unroll
      for (int j = 0; j < 2; ++j)
        loadTransposed(right[j], bTile + LayoutB::at(lane % 16, col + j * 16 + lane / 16 * 8) + LayoutB::at(step, 0));
#pragma unroll
      for (int i = 0; i < 4; ++i)
        loadMatrices(left[i], aTile + LayoutA::at(row + lane % 16, step + lane / 16 * 8) + LayoutA::at(i * 16, 0));
      sums.add(left, right);
    }
  }

  __device__ __forceinline__ void store(half *to, int pitch) const { sums.store(to + row * pitch + col, pitch); }
};

// memlift-launch: hgemmMma<<<1, 256>>>(128, 288, data(128*288), data(288*128), zeros(128*128))
// memlift-launch: hgemmMma<<<dim3(2, 1), 256>>>(256, 32, data(128*32), data(32*256), zeros(128*256))
__global__ void hgemmMma(int n, int k, const half *a, const half *b, half *c) {
  __shared__ __align__(16) half aTile[128 * 32];
  __shared__ __align__(16) half bTile[32 * 128];
  a += blockIdx.y * 128 * k;
  b += blockIdx.x * 128;

  WarpTile warp;
  for (int k0 = 0; k0 < k; k0 += 32) {
    copyTile<128, 32, RowMajor<32>>(aTile, a + k0, k);
    copyTile<32, 128, RowMajor<128>>(bTile, b + k0 * n, n);
    __syncthreads();
    warp.add<RowMajor<32>, RowMajor<128>>(aTile, bTile);
    __syncthreads();
  }
  warp.store(c + blockIdx.y * 128 * n + blockIdx.x * 128, n);
}

void launchHgemmMma(int m, int n, int k, const half *a, const half *b, half *c) {
  hgemmMma<<<dim3(n / 128, m / 128), 256>>>(n, k, a, b, c);
}
