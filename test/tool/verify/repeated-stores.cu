// Each row of threads stores the same values to the same place, so the copies that stand for those stores may overlap.
// RUN: memlift verify --arch=sm_90 --eager --rules=bulk-store %s | FileCheck %s
// CHECK: rows memlift-bulk-store {{.*}} same
// memlift-launch: rows<<<1, dim3(8, 8)>>>(data(128), zeros(512), 128)
__global__ void rows(const float* __restrict__ in, float* __restrict__ out, int pitch) {
  __shared__ float tile[4][32];
  for (int i = threadIdx.x; i < 128; i += blockDim.x) tile[i / 32][i % 32] = in[i ^ 1];
  __syncthreads();
  for (int i = threadIdx.x; i < 128; i += blockDim.x) out[i / 32 * pitch + i % 32] = tile[i / 32][i % 32];
}
