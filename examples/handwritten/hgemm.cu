// Swizzled tiles have no bank conflicts and need no padding, so three stages fit in 48 KB. wmma cannot read them, so
// this issues the ldmatrix and mma instructions that wmma stands for.
#include "../kernels.h"
#include "async.cuh"

#include <cuda_fp16.h>

constexpr int kSide = 128, kDepth = 32, kStages = 3;
// Tiles are addressed in chunks of 16 bytes, or eight halves.
constexpr int kAChunks = kDepth / 8, kBChunks = kSide / 8;

// The same chunk of eight successive rows lies in eight different groups of banks.
__device__ __forceinline__ int aSlot(int row, int chunk) { return row * kAChunks + (chunk ^ (row / 2 % 4)); }
__device__ __forceinline__ int bSlot(int row, int chunk) { return row * kBChunks + (chunk ^ (row % 8)); }

__device__ __forceinline__ uint4 loadMatrices(const uint4 *row) {
  uint4 out;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out.x), "=r"(out.y), "=r"(out.z), "=r"(out.w)
               : "r"(sharedAddress(row))
               : "memory");
  return out;
}

__device__ __forceinline__ uint4 loadTransposed(const uint4 *row) {
  uint4 out;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out.x), "=r"(out.y), "=r"(out.z), "=r"(out.w)
               : "r"(sharedAddress(row))
               : "memory");
  return out;
}

__device__ __forceinline__ void multiplyAdd(float4 &sum, uint4 left, unsigned upper, unsigned lower) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(upper), "r"(lower));
}

// nearest variant: hgemm stages=3 l2=128
__global__ void __launch_bounds__(256, 2)
    hgemm(int n, int k, const half *__restrict__ a, const half *__restrict__ b, float *__restrict__ c) {
  __shared__ __align__(128) uint4 aTile[kStages][kSide * kAChunks];
  __shared__ __align__(128) uint4 bTile[kStages][kDepth * kBChunks];
  const int row0 = blockIdx.y * kSide, col0 = blockIdx.x * kSide;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int warpRow = warp / 4 * 64, warpCol = warp % 4 * 32;
  const int aRow = threadIdx.x / kAChunks, aChunk = threadIdx.x % kAChunks;
  const int bRow = threadIdx.x / kBChunks, bChunk = threadIdx.x % kBChunks;
  a += (row0 + aRow) * k + aChunk * 8;
  b += bRow * n + col0 + bChunk * 8;

  float4 sums[4][4] = {};
  pipeline<kStages>(
      k / kDepth,
      [&](int, int stage) {
        copy16(&aTile[stage][aSlot(aRow, aChunk)], a);
        copy16(&aTile[stage][aSlot(aRow, aChunk) + 64 * kAChunks], a + 64 * k);
        copy16(&bTile[stage][bSlot(bRow, bChunk)], b);
        copy16(&bTile[stage][bSlot(bRow, bChunk) + 16 * kBChunks], b + 16 * n);
        a += kDepth;
        b += kDepth * n;
      },
      [&](int, int stage) {
#pragma unroll
        for (int slice = 0; slice < kDepth / 16; ++slice) {
          uint4 right[2];
#pragma unroll
          for (int j = 0; j < 2; ++j)
            right[j] = loadTransposed(
                &bTile[stage][bSlot(lane % 16, warpCol / 8 + 2 * j + lane / 16) + slice * 16 * kBChunks]);
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            const uint4 left =
                loadMatrices(&aTile[stage][aSlot(lane % 16, 2 * slice + lane / 16) + (warpRow + 16 * i) * kAChunks]);
#pragma unroll
            for (int j = 0; j < 2; ++j) {
              multiplyAdd(sums[i][2 * j], left, right[j].x, right[j].y);
              multiplyAdd(sums[i][2 * j + 1], left, right[j].z, right[j].w);
            }
          }
        }
      });

  c += (row0 + warpRow + lane / 4) * n + col0 + warpCol + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 4; ++i)
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      *reinterpret_cast<float2 *>(&c[16 * i * n + 8 * j]) = make_float2(sums[i][j].x, sums[i][j].y);
      *reinterpret_cast<float2 *>(&c[(16 * i + 8) * n + 8 * j]) = make_float2(sums[i][j].z, sums[i][j].w);
    }
}
