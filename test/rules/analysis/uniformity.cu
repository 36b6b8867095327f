// Which decisions all threads of a block make alike, and which barriers they reach together.
// RUN: memlift lint --dump-model %s | FileCheck %s

// CHECK-LABEL: kernel values
__global__ void values(int *out, int n) {
  // CHECK: [[#@LINE+1]] branch; uniform
  if (blockIdx.x * blockDim.x < n)
    // CHECK: [[#@LINE+1]] barrier; uniform
    __syncthreads();
  // CHECK: [[#@LINE+1]] branch; divergent
  if (threadIdx.y < n)
    // CHECK: [[#@LINE+1]] barrier; divergent
    __syncthreads();
  // CHECK: [[#@LINE+1]] branch; divergent
  if (__nvvm_read_ptx_sreg_laneid() < n)
    out[0] = 1;
  int flag = 0;
  if (threadIdx.x)
    flag = 1;
  // Both values are constants, but the threads do not choose alike.
  // CHECK: [[#@LINE+1]] branch; divergent
  if (flag)
    out[1] = 1;
}

// CHECK-LABEL: kernel skipped
__global__ void skipped(int n) {
  for (int k = 0; k < n; ++k) {
    if (k == threadIdx.x)
      continue;
    // CHECK: [[#@LINE+1]] barrier; divergent
    __syncthreads();
  }
  // CHECK: [[#@LINE+1]] barrier; uniform
  __syncthreads();
}
