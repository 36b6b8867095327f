// Three swizzled stages of two tiles each, in 96 KB. The blocks walk down bands of eight rows of the grid, which share
// more in L2, and the results pass through shared memory, so that they leave 16 bytes at a time.
#include "../mma.cuh"
#include "async.cuh"
#include "memlift.cuh"

constexpr int kSide = 128, kDepth = 64, kStages = 3, kBand = 8, kResultPitch = kSide + 8;

union Tiles {
  struct {
    __align__(16) half a[kSide * kDepth];
    __align__(16) half b[kDepth * kSide];
  } stages[kStages];
  __align__(16) half results[kSide * kResultPitch];
};

// A tile is panels 64 halves wide, whose pieces of 16 bytes are XORed with the row. That repeats after 8 rows.
template <unsigned Rows> __device__ __forceinline__ unsigned slot(unsigned row, unsigned col) {
  return col / 64 * Rows * 64 + row * 64 + (col % 64 ^ row % 8 * 8);
}

__device__ __forceinline__ uint2 blockInBands() {
  if (gridDim.y % kBand)
    return make_uint2(blockIdx.x, blockIdx.y);
  const unsigned inBand = blockIdx.y % kBand * gridDim.x + blockIdx.x;
  return make_uint2(inBand / kBand, blockIdx.y / kBand * kBand + inBand % kBand);
}

// nearest variant: hgemmMma stages=3 l2=128; by hand tiles=2
__global__ void __launch_bounds__(256, 2)
    hgemmMma(int n, int k, const half *a, const half *b, half *c, memlift::dynamic_shared<Tiles> shared) {
  Tiles &tiles = shared.get();
  const unsigned t = threadIdx.x, warpRow = t / 128 * 64, warpCol = t / 32 % 4 * 32;
  const uint2 block = blockInBands();
  a += (block.y * kSide + t / 8) * k + t % 8 * 8;
  b += t / 16 * n + block.x * kSide + t % 16 * 8;

  WarpSums warp;
  pipelineOfPairs<kStages, kDepth / 2>(
      k,
      [&](int k0, int stage, auto depth) {
#pragma unroll
        for (int r = 0; r < kSide; r += 32)
          if (t % 8 * 8 < depth.value)
            copy16(tiles.stages[stage].a + slot<kSide>(t / 8, t % 8 * 8) + r * 64, a + k0 + r * k);
#pragma unroll
        for (int r = 0; r < depth.value; r += 16)
          copy16(tiles.stages[stage].b + slot<kDepth>(t / 16, t % 16 * 8) + r * 64, b + (k0 + r) * n);
      },
      [&](int stage, auto depth) {
        const unsigned row = t % 16, col = t % 32 / 16 * 8;
#pragma unroll
        for (int step = 0; step < depth.value; step += 16) {
          unsigned left[4][4], right[2][4];
#pragma unroll
          for (int j = 0; j < 2; ++j)
            loadTransposed(right[j], tiles.stages[stage].b + slot<kDepth>(row, warpCol + j * 16 + col) + step * 64);
#pragma unroll
          for (int i = 0; i < 4; ++i)
            loadMatrices(left[i], tiles.stages[stage].a + slot<kSide>(warpRow + row, step + col) + i * 16 * 64);
          warp.add(left, right);
        }
      });

  __syncthreads();
  warp.store(tiles.results + warpRow * kResultPitch + warpCol, kResultPitch);
  __syncthreads();
  c += (block.y * kSide + t / 16) * n + block.x * kSide + t % 16 * 8;
#pragma unroll
  for (int r = 0; r < kSide; r += 16)
    *reinterpret_cast<uint4 *>(c + r * n) =
        *reinterpret_cast<const uint4 *>(tiles.results + (t / 16 + r) * kResultPitch + t % 16 * 8);
}

void launchHgemmMma(int m, int n, int k, const half *a, const half *b, half *c) {
  hgemmMma<<<dim3(n / kSide, m / kSide), 256, memlift::shared_bytes(hgemmMma)>>>(n, k, a, b, c, {});
}
