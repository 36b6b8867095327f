// A static function that is called at several waits gets one twin, and nvcc has nothing to warn of.
// RUN: rm -rf %t && mkdir %t && cp %s %t/twins.cu
// RUN: memlift fix --eager --require-same %t/twins.cu
// RUN: grep -c '^static __device__ void load_async' %t/twins.cu | grep -x 1
// RUN: nvcc -arch=sm_80 -Werror all-warnings -cubin %t/twins.cu -o %t/twins.cubin
// RUN: memlift lint --eager %t/twins.cu

static __device__ void load(float *to, const float *from, int t) {
  for (int i = t; i < 64; i += 64)
    to[i] = from[i];
}
// memlift-launch: twin_unused<<<1, 64>>>(data(4096), zeros(64), 256)
__global__ void twin_unused(const float *__restrict__ g, float *__restrict__ out, int n) {
  const int t = threadIdx.x;
  float acc = 0;
  __shared__ float s[64];
  __shared__ float u[64];
  load(s, g, t);
  __syncthreads();
  acc += s[63 - t];
  load(u, g + 64, t);
  __syncthreads();
  acc += u[63 - t];
  out[t] = acc;
}
