// One text, and what its launch and the GPU make of the same rewrite.
// DEFINE: %{lint} = memlift lint %s --missed --rules=pipeline --set=stages=4 --set=tiles=1 --set=staging=async

// Two blocks a multiprocessor wait for memory, and four stages cost them no resident block.
// RUN: not %{lint} --arch=sm_90 -- -DBLOCKS=264 -DN=65536 | FileCheck %s --check-prefix=GAINS
// GAINS: warning: tile loop can become a 4-stage {{.*}} bound by latency: predicted {{[3-9]\.[0-9]+|[12][0-9]\.[0-9]+}}x for its launches

// Rows that are not whole pieces fail the test before the wide copy, and halves are too narrow for cp.async.
// RUN: %{lint} --arch=sm_90 -- -DBLOCKS=264 -DN=65532 | FileCheck %s --check-prefix=NONE
// NONE: remark: tile loop not pipelined: {{.*}} predicted {{0\.[0-9]+|1\.0[0-9]}}x for its launches

#include <cuda_fp16.h>

// memlift-launch: sums<<<BLOCKS, 128>>>(N, data(BLOCKS*N), zeros(BLOCKS*128))
__global__ void sums(int n, const half *__restrict__ in, float *__restrict__ out) {
  __shared__ half tile[2048];
  float sum = 0;
  for (int k = 0; k + 2048 <= n; k += 2048) {
    for (int i = threadIdx.x; i < 2048; i += blockDim.x)
      tile[i] = in[blockIdx.x * n + k + i];
    __syncthreads();
    for (int i = 0; i < 16; ++i)
      sum += __half2float(tile[i * 128 + 127 - threadIdx.x]);
    __syncthreads();
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}
