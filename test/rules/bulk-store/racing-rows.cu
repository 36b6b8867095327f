// With a pitch shorter than a row, the original's own threads race. That is no fault of the bulk stores.
// RUN: memlift verify --eager --simplest --rules=bulk-store --arch=sm_90 %s | FileCheck %s
// CHECK: rows {{.*}} same (cpu,
__global__ void __launch_bounds__(16) rows(float *m, int pitch) {
  __shared__ float tile[16][16];
  for (int r = 0; r < 16; ++r) tile[threadIdx.x][r] = r * 0.5f + threadIdx.x;
  __syncthreads();
  int first = 0;
  for (int r = 0; r < 16; ++r) {
    m[first + threadIdx.x] = tile[r][threadIdx.x];
    first += pitch;
  }
}
