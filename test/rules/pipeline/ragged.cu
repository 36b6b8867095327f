// A fill that stops short can have stages if nothing reads past where it stopped.
// RUN: rm -rf %t && mkdir %t && cp %s %t/ragged.cu
// RUN: memlift fix --eager --simplest --require-same --rules=pipeline %t/ragged.cu
// RUN: grep -v '^ *//' %t/ragged.cu | FileCheck %s

// CHECK-LABEL: void points(
// CHECK: memlift::pipeline<
// memlift-launch: points<<<1, 32>>>(data(120), 40, zeros(32))
__global__ void points(const float *in, int n, float *out) {
  __shared__ float s[16 * 3];
  float acc = 0;
  for (int first = 0; first < n; first += 16) {
    const int count = min(16, n - first);
    for (int i = threadIdx.x; i < count * 3; i += blockDim.x)
      s[i] = in[first * 3 + i];
    __syncthreads();
    for (int p = 0; p < count; ++p)
      for (int d = 0; d < 3; ++d)
        acc = acc * 0.5f + s[p * 3 + d];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: void rows(
// CHECK: memlift::pipeline<
// memlift-launch: rows<<<1, dim3(8, 4)>>>(data(80), 10, zeros(8))
__global__ void rows(const float *in, int n, float *out) {
  __shared__ float s[4][8];
  const int x = threadIdx.x, y = threadIdx.y;
  float acc = 0;
  for (int k = 0; k < n; k += 4) {
    if (k + y < n)
      s[y][x] = in[(k + y) * 8 + x];
    __syncthreads();
    for (int r = 0; r < 4 && k + r < n; ++r)
      for (int c = 0; c < 8; ++c)
        acc = acc * 0.5f + s[r][c];
    __syncthreads();
  }
  if (y == 0)
    out[x] = acc;
}

// The last tile reads one slot that only the one before it wrote.
// CHECK-LABEL: void one_more(
// CHECK: memlift::register_pipeline
// memlift-launch: one_more<<<1, 32>>>(data(70), 70, zeros(32))
__global__ void one_more(const float *in, int n, float *out) {
  __shared__ float s[32];
  const int x = threadIdx.x;
  float acc = 0;
  for (int k = 0; k < n; k += 32) {
    if (k + x < n)
      s[x] = in[k + x];
    __syncthreads();
    for (int j = 0; j < 32 && k + j <= n; ++j)
      acc = acc * 0.5f + s[j];
    __syncthreads();
  }
  out[x] = acc;
}

// Each thread reads below its own end, but another thread's end decided what was written.
// CHECK-LABEL: void own_end(
// CHECK: memlift::register_pipeline
// memlift-launch: own_end<<<1, 32>>>(data(96), 3, zeros(32))
__global__ void own_end(const float *in, int n, float *out) {
  __shared__ float s[32];
  const int x = threadIdx.x;
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    const int end = 32 - k * (x & 8);
    if (x < end)
      s[x] = in[k * 32 + x];
    __syncthreads();
    for (int j = 0; j < end; ++j)
      acc = acc * 0.5f + s[j];
    __syncthreads();
  }
  out[x] = acc;
}
