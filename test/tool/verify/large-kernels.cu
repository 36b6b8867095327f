// A kernel whose sizes are fixed, and too large for the CPU, is checked on the first blocks of a large grid.
// RUN: memlift verify %{tile-rules} --eager --kernel=persistent %s 2>&1 | FileCheck %s
// CHECK: 'persistent' is same
// CHECK-DAG: note: only the first blocks of the grid ran
// CHECK-DAG: // memlift-launch: persistent<<<32768, 32>>>(data(128), data(32)) first 1
// CHECK-DAG: // memlift-launch: persistent<<<32768, 32>>>(data(256), data(64)) first 2
//
// This version gives the same result on the whole grid, but from other blocks, so a sample must not call it wrong.
// RUN: cp %s %t.cu && echo '// memlift-''launch: persistent<<<32768, 32>>>(data(256), zeros(64)) first 1' >> %t.cu
// RUN: sed 's/row = blockIdx.x;/row = blockIdx.x ^ 1;/' %t.cu > %t.other.cu
// RUN: %{status} memlift verify --kernel=persistent %t.cu --against %t.other.cu 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OTHER
// OTHER: is unchecked: the versions differ on the first blocks, which is no error if they share out the work
// OTHER: exit 3
//
// RUN: sed 's/first 1$/first 32769/' %t.cu > %t.bad.cu
// RUN: %{status} memlift verify %{tile-rules} --eager %t.bad.cu 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: 'first' is 32769, but must be from 1 to the grid's 32768 blocks
// BAD: exit 2
__global__ void persistent(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float tile[32];
  for (int row = blockIdx.x; row < 16384; row += gridDim.x) {
    float sum = 0;
    for (int k = 0; k < 128; k += 32) {
      tile[threadIdx.x] = in[row * 128 + k + threadIdx.x];
      __syncthreads();
      sum += tile[31 - threadIdx.x];
      __syncthreads();
    }
    out[row * 32 + threadIdx.x] = sum;
  }
}
void launch(int blocks) { persistent<<<blocks, 32>>>(nullptr, nullptr); }

// RUN: %{status} memlift verify %{tile-rules} --eager --kernel=endless %s 2>&1 | FileCheck %s --check-prefix=ENDLESS
// ENDLESS: 'endless' is unchecked: no launch could be inferred
// ENDLESS: note: inference stopped at its budget of 500000000 instructions
__global__ void endless(const float* in, float* out, int n, int m) {
  __shared__ float tile[32];
  tile[threadIdx.x % 32] = in[threadIdx.x];
  __syncthreads();
  float sum = tile[0];
  for (long i = blockIdx.x; i < 1L << 40; i += gridDim.x) sum = sum * 0.5f + n + m;
  out[threadIdx.x] = sum;
}
