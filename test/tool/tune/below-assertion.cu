// The padding adds a static_assert above the copy. A setting names the copy's line in the original, and still gets there.
// RUN: rm -rf %t && memlift bundle --variants --eager --simplest --rules=pad-tile,async-copy --set cache=cg \
// RUN:   --max-variants=5 --format=json %s -o %t -- -arch=sm_80 | FileCheck %s

constexpr int kThreads = 32, kCols = 16;

// memlift-launch: rows<<<1, 32>>>(data(512), zeros(32))
__global__ void __launch_bounds__(kThreads) rows(const float4 *__restrict__ in, float *__restrict__ out) {
  __shared__ float4 tile[kThreads * kCols];
  for (int i = threadIdx.x; i < kThreads * kCols; i += blockDim.x) {
    const int r = i / kCols, c = i % kCols;
    // CHECK: "name": "async-copy@[[@LINE+1]]:l2={{128|256}}"
    tile[r * kCols + c] = in[i];
  }
  __syncthreads();
  float sum = 0.0f;
  for (int j = 0; j < kCols; ++j)
    sum += tile[threadIdx.x * kCols + j].x;
  out[threadIdx.x] = sum;
}
