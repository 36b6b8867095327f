// A template's argument is no literal: another instantiation may give it another value.
// RUN: rm -rf %t && mkdir %t && cp %s %t/k.cu
// RUN: memlift fix --eager --simplest --no-verify --rules=pipeline --arch=sm_80 %t/k.cu
// RUN: grep -F 'float in_next[N]' %t/k.cu | grep -v RUN
// RUN: not grep 's_stage[s]' %t/k.cu

template <int N> __global__ void bound(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[N * 32];
  float sum = 0;
  for (int first = 0; first < n; first += N * 32) {
    for (int r = 0; r < N; ++r) s[r * 32 + threadIdx.x] = 2 * in[first + r * 32 + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < N * 32; ++i) sum += s[i];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

__global__ void bytes(const float4 *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float4 s[32];
  float sum = 0;
  for (int first = 0; first < n; first += 32) {
    s[threadIdx.x] = in[first + threadIdx.x];
    __syncthreads();
    sum += s[31 - threadIdx.x].x;
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

template <int Bytes> void launch(const float4 *in, float *out) { bytes<<<1, 32, Bytes>>>(in, 64, out); }

void run(const float *in, const float4 *quads, float *out) {
  bound<4><<<1, 32>>>(in, 256, out);
  launch<0>(quads, out);
}
