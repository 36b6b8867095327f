// In a loop that runs in batches, the element is one of the streams.
// RUN: rm -rf %t && mkdir %t && cp %s %t/batches.cu
// RUN: memlift fix --eager --simplest --require-same --rules=run-ahead,sink-store --set=batch=4 %t/batches.cu -- -arch=sm_80
// RUN: grep -v '^ *//' %t/batches.cu | FileCheck %s

// memlift-launch: scaled<<<1, 8>>>(data(11*8), data(8), 11, data(8))
// memlift-launch: scaled<<<1, 8>>>(nullptr, nullptr, 0, nullptr)
// memlift-launch: scaled<<<1, 8>>>(data(11*8), data(8), 11, alias(0, 6*8))
// memlift-launch: scaled<<<1, 8>>>(data(11*8), data(8), 11, alias(1))
__global__ void scaled(const float *in, const float *gain, int n, float *out) {
  const int i = threadIdx.x;
  for (int k = 0; k < n; ++k)
    out[i] += gain[i] * in[k * 8 + i];
}
// CHECK-LABEL: void scaled(
// CHECK: memlift::in_batches<4>(
// CHECK-DAG: memlift::kept_place<float> &out_
// CHECK-DAG: memlift::kept_place<const float> &gain_
