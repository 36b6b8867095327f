// Single-precision matrix products: the textbook tiling, and one with a 4 x 4 block of results in each thread.
#include "kernels.h"

constexpr int kTile = 16;

// memlift-launch: sgemm<<<dim3(2, 1), dim3(16, 16)>>>(13, 21, 70, data(13*70), data(70*21), zeros(13*21))
// memlift-launch: sgemm<<<dim3(2, 1), dim3(16, 16)>>>(13, 20, 148, data(13*148), data(148*20), zeros(13*20))
// memlift-launch: sgemm<<<1, dim3(16, 16)>>>(16, 16, 32, data(16*32, 1), data(32*16, 3), zeros(16*16))
// memlift-launch: sgemm<<<1, dim3(16, 16)>>>(16, 16, 5, data(16*5), data(5*16), zeros(16*16))
// memlift-launch: sgemm<<<1, dim3(16, 16)>>>(16, 16, 0, nullptr, nullptr, data(16*16))
__global__ void sgemm(int m, int n, int k, const float *__restrict__ a, const float *__restrict__ b,
                      float *__restrict__ c) {
  __shared__ float aTile[kTile][kTile];
  __shared__ float bTile[kTile][kTile];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * kTile + ty;
  const int col = blockIdx.x * kTile + tx;

  float sum = 0.0f;
  for (int k0 = 0; k0 < k; k0 += kTile) {
    aTile[ty][tx] = row < m && k0 + tx < k ? a[row * k + k0 + tx] : 0.0f;
    bTile[ty][tx] = k0 + ty < k && col < n ? b[(k0 + ty) * n + col] : 0.0f;
    __syncthreads();

#pragma unroll
    for (int i = 0; i < kTile; ++i)
      sum += aTile[ty][i] * bTile[i][tx];
    __syncthreads();
  }
  if (row < m && col < n)
    c[row * n + col] = sum;
}

constexpr int kBlockSide = 64, kBlockDepth = 16, kBlockThreads = 256;

__device__ __forceinline__ void addScaled(float4 &sum, float scale, const float4 &row) {
  sum.x += scale * row.x;
  sum.y += scale * row.y;
  sum.z += scale * row.z;
  sum.w += scale * row.w;
}

// n4 and k4 count groups of four columns.
// memlift-launch: sgemmBlocked<<<dim3(2, 1), 256>>>(50, 19, 19, data(50*19), data(76*19), zeros(50*19))
// memlift-launch: sgemmBlocked<<<1, 256>>>(64, 16, 8, data(64*8), data(32*16), zeros(64*16))
// memlift-launch: sgemmBlocked<<<1, 256>>>(3, 1, 1, data(3), data(4), zeros(3))
__global__ void __launch_bounds__(kBlockThreads)
    sgemmBlocked(int m, int n4, int k4, const float4 *__restrict__ a, const float4 *__restrict__ b,
                 float4 *__restrict__ c) {
  __shared__ float4 aTile[kBlockSide][kBlockDepth / 4];
  __shared__ float4 bTile[kBlockDepth][kBlockSide / 4];
  const int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
  const int aRow = threadIdx.x / 4, aCol = threadIdx.x % 4;
  const int row0 = blockIdx.y * kBlockSide;
  const int col = blockIdx.x * (kBlockSide / 4) + tx;

  float4 sums[4] = {};
  for (int k0 = 0; k0 < k4; k0 += kBlockDepth / 4) {
    if (row0 + aRow < m && k0 + aCol < k4)
      aTile[aRow][aCol] = a[(row0 + aRow) * k4 + k0 + aCol];
    else
      aTile[aRow][aCol] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    if (4 * k0 + ty < 4 * k4 && col < n4)
      bTile[ty][tx] = b[(4 * k0 + ty) * n4 + col];
    else
      bTile[ty][tx] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    __syncthreads();

#pragma unroll
    for (int i = 0; i < kBlockDepth / 4; ++i) {
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        const float4 left = aTile[ty + 16 * r][i];
        addScaled(sums[r], left.x, bTile[4 * i][tx]);
        addScaled(sums[r], left.y, bTile[4 * i + 1][tx]);
        addScaled(sums[r], left.z, bTile[4 * i + 2][tx]);
        addScaled(sums[r], left.w, bTile[4 * i + 3][tx]);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const int row = row0 + ty + 16 * r;
    if (row < m && col < n4)
      c[row * n4 + col] = sums[r];
  }
}

void launchSgemm(int m, int n, int k, const float *a, const float *b, float *c) {
  sgemm<<<dim3(blocksFor(n, kTile), blocksFor(m, kTile)), dim3(kTile, kTile)>>>(m, n, k, a, b, c);
}

void launchSgemmBlocked(int m, int n, int k, const float *a, const float *b, float *c) {
  const dim3 grid(blocksFor(n, kBlockSide), blocksFor(m, kBlockSide));
  sgemmBlocked<<<grid, kBlockThreads>>>(m, n / 4, k / 4, reinterpret_cast<const float4 *>(a),
                                        reinterpret_cast<const float4 *>(b), reinterpret_cast<float4 *>(c));
}
