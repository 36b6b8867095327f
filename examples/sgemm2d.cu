// A matrix product with 128 x 128 x 8 tiles and 8 x 8 results a thread. Every access is of one float.
#include "kernels.h"

// memlift-launch: sgemm2d<<<1, 256>>>(128, 72, 1.5f, 0.5f, data(128*72), data(72*128), data(128*128))
// memlift-launch: sgemm2d<<<dim3(2, 1), 256>>>(256, 8, 1.5f, 0.5f, data(128*8), data(8*256), data(128*256))
__global__ void sgemm2d(int n, int k, float alpha, float beta, const float *a, const float *b, float *c) {
  __shared__ float aTile[128 * 8];
  __shared__ float bTile[8 * 128];
  const int t = threadIdx.x, row = t / 16 * 8, col = t % 16 * 8;
  a += blockIdx.y * 128 * k;
  b += blockIdx.x * 128;
  c += blockIdx.y * 128 * n + blockIdx.x * 128;

  float sums[8][8] = {}, left[8], right[8];
  for (int k0 = 0; k0 < k; k0 += 8, a += 8, b += 8 * n) {
    for (int r = 0; r < 128; r += 32)
      aTile[(t / 8 + r) * 8 + t % 8] = a[(t / 8 + r) * k + t % 8];
    for (int r = 0; r < 8; r += 2)
      bTile[(t / 128 + r) * 128 + t % 128] = b[(t / 128 + r) * n + t % 128];
    __syncthreads();

    for (int step = 0; step < 8; ++step) {
      for (int i = 0; i < 8; ++i)
        left[i] = aTile[(row + i) * 8 + step];
      for (int j = 0; j < 8; ++j)
        right[j] = bTile[step * 128 + col + j];
      for (int i = 0; i < 8; ++i)
        for (int j = 0; j < 8; ++j)
          sums[i][j] += left[i] * right[j];
    }
    __syncthreads();
  }

  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 8; ++j)
      c[(row + i) * n + col + j] = fmaf(alpha, sums[i][j], beta * c[(row + i) * n + col + j]);
}

void launchSgemm2d(int m, int n, int k, float alpha, float beta, const float *a, const float *b, float *c) {
  sgemm2d<<<dim3(n / 128, m / 128), 256>>>(n, k, alpha, beta, a, b, c);
}
