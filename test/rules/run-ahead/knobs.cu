// RUN: rm -rf %t && mkdir %t && cp %s %t/knobs.cu
// RUN: memlift fix --eager --simplest --require-same --rules=run-ahead %t/knobs.cu -- -arch=sm_90 -Werror all-warnings
// RUN: grep -v '^ *//' %t/knobs.cu | FileCheck %s
// RUN: nvcc -arch=sm_90 -cubin -Xptxas -v %t/knobs.cu -o %t/knobs.cubin 2>&1 | FileCheck %s --check-prefix=FRAME
// FRAME-COUNT-2: {{ }}0 bytes stack frame
// RUN: memlift lint --eager --simplest --missed --rules=run-ahead --set=batch=32 %s -- -arch=sm_90 | FileCheck %s --check-prefix=LIMITS

// A long body is not unrolled, but loads while the trip before it computes.
// CHECK-LABEL: void heads(
// CHECK: memlift::in_overlapping_batches<1>(
// memlift-launch: heads<<<1, 64>>>(data(7*64), data(7*64), zeros(7*64), 7)
// memlift-launch: heads<<<1, 64>>>(data(7*64), data(8*64), alias(1, 64), 7)
__global__ void heads(const float *k, const float *v, float *y, int steps) {
  __shared__ float keys[64];
  float state[64] = {};
  // LIMITS: :[[@LINE+1]]:3: remark: {{.*}} its body is too long to be unrolled 32 times
  for (int t = 0; t < steps; ++t) {
    const int i = t * 64 + threadIdx.x;
    __syncthreads();
    keys[threadIdx.x] = k[i];
    __syncthreads();
    const float own = v[i];
    float sum = 0;
#pragma unroll
    for (int j = 0; j < 64; ++j) {
      state[j] = fmaf(state[j], 0.5f, keys[j] * own);
      sum = fmaf(state[j], keys[j], sum);
    }
    y[i] = sum;
  }
}

// CHECK-LABEL: void quads(
// CHECK: memlift::in_batches<4>(
// memlift-launch: quads<<<1, 8>>>(data(88), data(88), zeros(88), 88)
__global__ void quads(const int4 *__restrict__ a, const int4 *__restrict__ b, int4 *__restrict__ y, int n) {
  // LIMITS: :[[@LINE+1]]:3: remark: {{.*}} the loads of 32 trips would take more than 96 registers
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    const int4 p = a[i], q = b[i];
    y[i] = make_int4(p.x ^ q.x, p.y ^ q.y, p.z ^ q.z, p.w ^ q.w);
  }
}
