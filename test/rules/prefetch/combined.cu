// A pipeline comes first. A loop that it leaves gets both an asynchronous copy and a prefetch.
// RUN: rm -rf %t && mkdir %t && cp %s %t/both.cu
// RUN: memlift fix --eager --simplest --require-same --rules=pipeline,async-copy,prefetch --set line=64 %t/both.cu -- -arch=sm_80
// RUN: grep -v '^ *//' %t/both.cu | FileCheck %s

// CHECK-LABEL: void piped(
// CHECK-NOT:  prefetch
// CHECK:      memlift::pipeline<
// CHECK-NOT:  prefetch
// memlift-launch: piped<<<1, 32>>>(data(96), 3, zeros(32))
__global__ void piped(const int *in, int tiles, int *out) {
  __shared__ int s[32];
  int acc = 0;
  for (int t = 0; t < tiles; ++t) {
    s[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 32; ++i)
      acc = acc * 3 + s[i ^ threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: void scan(
// CHECK:      memlift::prefetcher<64>(
// CHECK:      memlift::copy_async(
// CHECK:      memlift::wait_copies();
// CHECK-NEXT: __syncthreads();
// CHECK-NEXT: ahead.prefetch_next();
// memlift-launch: scan<<<1, 32>>>(data(4*128), 3)
__global__ void scan(int *data, int tiles) {
  __shared__ int s[128];
  for (int t = 0; t < tiles; ++t) {
    for (int i = threadIdx.x; i < 128; i += blockDim.x)
      s[i] = data[t * 128 + i];
    __syncthreads();
    for (int i = threadIdx.x; i < 128; i += blockDim.x)
      data[(t + 1) * 128 + i] += s[127 - i];
    __syncthreads();
  }
}
