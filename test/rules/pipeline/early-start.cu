// A copy loop that starts below zero has more trips than loads. A count of its registers must not end it.
// RUN: rm -rf %t && mkdir %t && cp %s %t/start.cu
// RUN: memlift fix %{every-site} --rules=pipeline --require-same %t/start.cu
// RUN: grep -v '^ *//' %t/start.cu | FileCheck %s --implicit-check-not=i_round

// CHECK: memlift::register_pipeline(
// memlift-launch: padded<<<1, 32>>>(data(128), 2, zeros(32))
__global__ void padded(const float *in, int n, float *out) {
  __shared__ float s[96];
  const int t = threadIdx.x;
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    for (int i = t - 32; i < 64; i += 32)
      s[i + 32] = i < 32 ? 2 * in[k * 64 + i + 32] : k;
    __syncthreads();
    acc = acc * s[31 - t] + s[63 - t] + s[95 - t];
    __syncthreads();
  }
  out[t] = acc;
}
