// A 7-point stencil on an n x n x depth grid. Each interior (x, y) has a thread that marches along z.
#include "benchmark.h"

__device__ inline float blend(float below, float centre, float above, float west, float east, float north,
                              float south) {
  return fmaf(0.1f, below + above + west + east + north + south, 0.4f * centre);
}

// memlift-launch: march<<<1, dim3(32, 8)>>>(32, 130, data(32*32*130), zeros(32*32*130))
__global__ void march(int n, int depth, const float *in, float *out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || x >= n - 1 || y < 1 || y >= n - 1)
    return;
  const int first = (n + y) * n + x;
  for (int z = 0; z < depth - 2; ++z) {
    const int i = first + z * n * n;
    out[i] = blend(in[i - n * n], in[i], in[i + n * n], in[i - 1], in[i + 1], in[i - n], in[i + n]);
  }
}

void launchMarch(int n, int depth, const float *in, float *out) {
  march<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(n, depth, in, out);
}
