// Attention with a running softmax, one head a block. Each thread fills and reads its own rows of dynamic shared
// memory, whose lengths are arguments.
#include "kernels.h"
#include "rescale.cuh"

// memlift-launch: flashAttention<<<1, 32, 28672>>>(64, 64, 32, 0.125f, data(64*64), data(64*64), data(64*64), zeros(64*64), zeros(64), zeros(64))
// memlift-launch: flashAttention<<<2, 32, 28672>>>(32, 64, 32, 0.125f, data(64*64), data(64*64), data(64*64), zeros(64*64), zeros(64), zeros(64))
__global__ void flashAttention(int n, int d, int rows, float scale, const float *q, const float *k, const float *v,
                               float *out, float *maxima, float *totals) {
  extern __shared__ __align__(16) float pool[];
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

void launchFlashAttention(int heads, int n, const float *q, const float *k, const float *v, float *out, float *maxima,
                          float *totals) {
  constexpr int kRows = 32, kBytes = kRows * (3 * kHeadDim + kRows) * sizeof(float);
  flashAttention<<<heads, kRows, kBytes>>>(n, kHeadDim, kRows, 1 / sqrtf(kHeadDim), q, k, v, out, maxima, totals);
}
