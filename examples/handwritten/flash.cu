// Made for the host's sizes: rows of 64 floats, in tiles of 32. A thread keeps its query and its scores in registers,
// so the tiles are read only by broadcast. Every access to a row is of 16 bytes.
#include "../rescale.cuh"
#include "async.cuh"

constexpr int kRows = 32, kCols = 64;

// Other sizes take the plain kernel's way.
__device__ __forceinline__ void attendPlainly(float *pool, int n, int d, int rows, float scale, const float *q,
                                              const float *k, const float *v, float *out, float *maxima,
                                              float *totals) {
  float *qTile = pool, *kTile = qTile + rows * d, *vTile = kTile + rows * d, *scores = vTile + rows * d;
  const int t = threadIdx.x, head = blockIdx.x * n;
  for (int key = 0; key < n; key += rows) {
    for (int x = 0; x < d; ++x) {
      kTile[t * d + x] = k[(head + key + t) * d + x];
      vTile[t * d + x] = v[(head + key + t) * d + x];
    }
    __syncthreads();

    for (int query = 0; query < n; query += rows) {
      const int row = head + query + t;
      for (int x = 0; x < d; ++x)
        qTile[t * d + x] = q[row * d + x];
      float tileMax = -INFINITY, tileTotal = 0;
      for (int y = 0; y < rows; ++y) {
        float sum = 0;
        for (int x = 0; x < d; ++x)
          sum += qTile[t * d + x] * kTile[y * d + x];
        scores[t * rows + y] = sum = __fmul_rn(sum, scale);
        tileMax = fmaxf(tileMax, sum);
      }
      for (int y = 0; y < rows; ++y)
        tileTotal = __fadd_rn(tileTotal, scores[t * rows + y] = __expf(scores[t * rows + y] - tileMax));
      const Rescale rescale(maxima[row], totals[row], key == 0, tileMax, tileTotal);
      for (int x = 0; x < d; ++x) {
        float sum = 0;
        for (int y = 0; y < rows; ++y)
          sum += scores[t * rows + y] * vTile[y * d + x];
        out[row * d + x] = rescale(out[row * d + x], sum);
      }
    }
    __syncthreads();
  }
}

// nearest variant: flashAttention
__global__ void flashAttention(int n, int d, int rows, float scale, const float *q, const float *k, const float *v,
                               float *out, float *maxima, float *totals) {
  extern __shared__ __align__(16) float pool[];
  if (d != kCols || rows != kRows || !isAligned(q) || !isAligned(k) || !isAligned(v) || !isAligned(out))
    return attendPlainly(pool, n, d, rows, scale, q, k, v, out, maxima, totals);

  float *kTile = pool, *vTile = kTile + kRows * kCols;
  const int t = threadIdx.x, head = blockIdx.x * n;
  for (int key = 0; key < n; key += kRows) {
#pragma unroll
    for (int i = 0; i < kRows * kCols; i += 4 * kRows) {
      copy16(kTile + 4 * t + i, k + (head + key) * kCols + 4 * t + i);
      copy16(vTile + 4 * t + i, v + (head + key) * kCols + 4 * t + i);
    }
    commitCopies();
    waitForCopies<0>();
    __syncthreads();

#pragma unroll 1
    for (int query = 0; query < n; query += kRows) {
      const int row = head + query + t;
      // Keeps the compiler from hoisting the whole tile of keys out of this loop, and spilling it.
      __syncwarp();
      float mine[kCols], scores[kRows], tileMax = -INFINITY, tileTotal = 0;
#pragma unroll
      for (int x = 0; x < kCols; x += 4)
        loadQuad(mine + x, q + row * kCols + x);
#pragma unroll
      for (int y = 0; y < kRows; ++y) {
        float sum = 0;
#pragma unroll
        for (int x = 0; x < kCols; ++x)
          sum += mine[x] * kTile[y * kCols + x];
        scores[y] = __fmul_rn(sum, scale);
        tileMax = fmaxf(tileMax, scores[y]);
      }
#pragma unroll
      for (int y = 0; y < kRows; ++y)
        tileTotal = __fadd_rn(tileTotal, scores[y] = __expf(scores[y] - tileMax));
      const Rescale rescale(maxima[row], totals[row], key == 0, tileMax, tileTotal);
      for (int x = 0; x < kCols; x += 4) {
        float4 &result = *reinterpret_cast<float4 *>(out + row * kCols + x);
        const float4 old = result;
        float4 sum = {};
#pragma unroll
        for (int y = 0; y < kRows; ++y)
          addScaled(sum, scores[y], *reinterpret_cast<const float4 *>(vTile + y * kCols + x));
        result =
            make_float4(rescale(old.x, sum.x), rescale(old.y, sum.y), rescale(old.z, sum.z), rescale(old.w, sum.w));
      }
    }
    __syncthreads();
  }
}
