// Transposed tiles go through registers, unless ptxas then spills. Stages of 4-byte copies need none.
// RUN: rm -rf %t && mkdir %t && cp %s %t/spills.cu
// RUN: memlift fix --rules=pipeline --arch=sm_90 --no-verify %t/spills.cu 2>&1 | FileCheck %s --check-prefix=CHOICE
// RUN: grep -v '^ *//' %t/spills.cu | FileCheck %s

// CHOICE: best of {{[0-9]}} variants that were built; {{.*}} it raises its local memory
// CHECK: memlift::copy_async(left[part + 3][half + row], a.w);
// memlift-launch: product<<<1, 256>>>(data(128*4096), data(64*4096), 4096, zeros(256*32))
__global__ void __launch_bounds__(256, 5)
    product(const float *__restrict__ as, const float *__restrict__ bs, int n, float *__restrict__ out) {
  __shared__ float left[16][128], right[16][64];
  const int row = threadIdx.x / 4, part = threadIdx.x % 4 * 4, y = threadIdx.x / 16, x = threadIdx.x % 16;
  float sum[8][4] = {};
  for (int k = 0; k < n; k += 16) {
#pragma unroll
    for (int half = 0; half < 128; half += 64) {
      const float4 a = *reinterpret_cast<const float4 *>(&as[(half + row) * n + k + part]);
      left[part][half + row] = a.x;
      left[part + 1][half + row] = a.y;
      left[part + 2][half + row] = a.z;
      left[part + 3][half + row] = a.w;
    }
    const float4 b = *reinterpret_cast<const float4 *>(&bs[row * n + k + part]);
    right[part][row] = b.x;
    right[part + 1][row] = b.y;
    right[part + 2][row] = b.z;
    right[part + 3][row] = b.w;
    __syncthreads();
#pragma unroll
    for (int d = 0; d < 16; ++d)
#pragma unroll
      for (int i = 0; i < 8; ++i)
#pragma unroll
        for (int j = 0; j < 4; ++j)
          sum[i][j] += left[d][y * 8 + i] * right[d][x * 4 + j];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 8; ++i)
#pragma unroll
    for (int j = 0; j < 4; ++j)
      out[(y * 8 + i) * 64 + x * 4 + j] = sum[i][j];
}
