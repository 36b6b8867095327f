// A static function that is called at several waits gets one twin, and nvcc has nothing to warn of.
// RUN: rm -rf %t && mkdir %t && cp %s %t/twins.cu
// RUN: memlift fix %{tile-rules} --eager --simplest --require-same %t/twins.cu
// RUN: grep -c '^static __device__ void load_async' %t/twins.cu | grep -x 1
// RUN: nvcc -arch=sm_80 -Werror all-warnings -cubin %t/twins.cu -o %t/twins.cubin
// RUN: memlift lint %{tile-rules} --eager --simplest %t/twins.cu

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

namespace io {
template <int N> __device__ void move(float *to, const float *from) {
  for (int i = threadIdx.x; i < N; i += 64) to[i] = from[i];
}
} // namespace io

// The twin's name takes the place of the function's own, not of its namespace's.
// RUN: grep '^  io::move_async<64>(s, g);' %t/twins.cu
// memlift-launch: qualified<<<1, 64>>>(data(64), zeros(64))
__global__ void qualified(const float *g, float *out) {
  __shared__ float s[64];
  io::move<64>(s, g);
  __syncthreads();
  io::move<63>(out, s + 1);
}
