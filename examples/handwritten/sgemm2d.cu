// Three stages of two tiles each. A's tile is transposed and B's is swizzled, so both are read 16 bytes at a time with
// no bank conflicts. The stages take just over 48 KB.
#include "async.cuh"
#include "memlift.cuh"

constexpr int kSide = 128, kDepth = 16, kStages = 3;

struct Tiles {
  __align__(16) float a[kStages][kDepth][kSide + 4];
  __align__(16) float b[kStages][kDepth][kSide];
};

// Neighbouring quads swap in every other run of 32 floats, so that threads which read 8 floats each use all banks.
__device__ __forceinline__ unsigned bCol(unsigned col) { return col ^ (col >> 3 & 4); }

// Reads and writes a thread's results a Piece at a time.
template <class Piece>
__device__ __forceinline__ void blend(float *c, int n, float alpha, const float (&sums)[8][8], float beta) {
  constexpr int kWidth = sizeof(Piece) / sizeof(float);
#pragma unroll
  for (int i = 0; i < 8; ++i)
#pragma unroll
    for (int j = 0; j < 8; j += kWidth) {
      Piece piece = *reinterpret_cast<Piece *>(c + i * n + j);
      float *values = reinterpret_cast<float *>(&piece);
#pragma unroll
      for (int e = 0; e < kWidth; ++e)
        values[e] = fmaf(alpha, sums[i][j + e], beta * values[e]);
      *reinterpret_cast<Piece *>(c + i * n + j) = piece;
    }
}

// nearest variant: sgemm2d stages=3 tiles=2 l2=128
__global__ void __launch_bounds__(256, 2) sgemm2d(int n, int k, float alpha, float beta, const float *a, const float *b,
                                                  float *c, memlift::dynamic_shared<Tiles> shared) {
  Tiles &tiles = shared.get();
  const unsigned t = threadIdx.x, row = t / 16 * 8, col = t % 16 * 8;
  const bool wide = n % 4 == 0 && isAligned(b) && isAligned(c);
  a += (blockIdx.y * kSide + t / kDepth) * k + t % kDepth;
  b += t / 32 * n + blockIdx.x * kSide + t % 32 * 4;

  float sums[8][8] = {};
  pipelineOfPairs<kStages, kDepth / 2>(
      k,
      [&](int k0, int stage, auto depth) {
#pragma unroll
        for (int r = 0; r < kSide; r += 256 / kDepth)
          if (t % kDepth < depth.value)
            copy4(&tiles.a[stage][t % kDepth][t / kDepth + r], a + k0 + r * k);
#pragma unroll
        for (int r = 0; r < depth.value; r += 8)
          copyQuad(&tiles.b[stage][t / 32 + r][bCol(t % 32 * 4)], b + (k0 + r) * n, 4, wide);
      },
      [&](int stage, auto depth) {
#pragma unroll
        for (int step = 0; step < depth.value; ++step) {
          float left[8], right[8];
#pragma unroll
          for (int i = 0; i < 8; i += 4) {
            loadQuad(left + i, &tiles.a[stage][step][row + i]);
            loadQuad(right + i, &tiles.b[stage][step][bCol(col + i)]);
          }
#pragma unroll
          for (int i = 0; i < 8; ++i)
#pragma unroll
            for (int j = 0; j < 8; ++j)
              sums[i][j] += left[i] * right[j];
        }
      });

  c += (blockIdx.y * kSide + row) * n + blockIdx.x * kSide + col;
  if (wide)
    blend<float4>(c, n, alpha, sums, beta);
  else
    blend<float>(c, n, alpha, sums, beta);
}

void launchSgemm2d(int m, int n, int k, float alpha, float beta, const float *a, const float *b, float *c) {
  sgemm2d<<<dim3(n / kSide, m / kSide), 256, memlift::shared_bytes(sgemm2d)>>>(n, k, alpha, beta, a, b, c, {});
}
