// A last tile that is filled in part, under guards and bounds of several forms.
// RUN: rm -rf %t && mkdir %t && cp %s %t/partial-tiles.cu
// RUN: memlift fix --eager --simplest --require-same --rules=pipeline %t/partial-tiles.cu
// RUN: grep -v '^ *//' %t/partial-tiles.cu | FileCheck %s

// CHECK-LABEL: void lesser_bound(
// CHECK: memlift::pipeline<
// memlift-launch: lesser_bound<<<1, 32>>>(data(150), 150, zeros(32))
__global__ void lesser_bound(const float *in, int n, float *out) {
  __shared__ float s[64];
  float acc = 0;
  for (int first = 0; first < n; first += 64) {
    for (int i = threadIdx.x; i < 64 && n > first + i; i += 32)
      s[i] = in[first + i];
    __syncthreads();
    for (int i = 0; i < min(64, n - first); ++i)
      acc = acc * 0.5f + s[i];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: void greater_bound(
// CHECK: memlift::register_pipeline
// memlift-launch: greater_bound<<<1, 32>>>(data(150), 150, zeros(32))
__global__ void greater_bound(const float *in, int n, float *out) {
  __shared__ float s[64];
  float acc = 0;
  for (int first = 0; first < n; first += 64) {
    for (int i = threadIdx.x; i < 64 && n > first + i; i += 32)
      s[i] = in[first + i];
    __syncthreads();
    for (int i = 0; i < min(64, n - first + 1); ++i)
      acc = acc * 0.5f + s[i];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// Both halves of the guard change, and only one is where the compute stops.
// CHECK-LABEL: void two_reasons(
// CHECK: memlift::register_pipeline
// memlift-launch: two_reasons<<<1, 32>>>(data(90), 90, 50, zeros(32))
__global__ void two_reasons(const float *in, int n, int fresh, float *out) {
  __shared__ float s[32];
  float acc = 0;
  const int t = threadIdx.x;
  for (int first = 0; first < n; first += 32) {
    if (first + t < n && first + t < fresh)
      s[t] = in[first + t];
    __syncthreads();
    for (int i = 0; i < min(32, n - first); ++i)
      acc = acc * 0.5f + s[i];
    __syncthreads();
  }
  out[t] = acc;
}

// The copy loop carries its place from tile to tile, and its braces hide no bound.
// CHECK-LABEL: void carried(
// CHECK: float in_next[2]{};
// CHECK: memlift::register_pipeline
// memlift-launch: carried<<<1, 32>>>(data(150), 150, zeros(32))
__global__ void carried(const float *in, int n, float *out) {
  __shared__ float s[64];
  float acc = 0;
  int at = threadIdx.x;
  for (int first = 0; first < n; first += 64) {
    for (int pass{0}; at < n && pass < 2; at += 32, ++pass)
      s[pass * 32 + threadIdx.x] = in[at];
    __syncthreads();
    for (int i = 0; i < 64; ++i)
      acc = acc * 0.5f + s[i];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The copy's variable is declared together with one that only the compute needs.
// CHECK-LABEL: void declared_together(
// CHECK: memlift::pipeline<
// CHECK-NOT: float;
// CHECK: memlift::copy_async_or_zero(
// memlift-launch: declared_together<<<1, 32>>>(data(90), 90, zeros(32))
__global__ void declared_together(const float *in, int n, float *out) {
  __shared__ float s[32];
  float acc = 0;
  const int t = threadIdx.x;
  for (int first = 0; first < n; first += 32) {
    float before = first, value = 0, after = 2 * first;
    if (first + t < n) value = in[first + t];
    s[t] = value;
    __syncthreads();
    for (int i = 0; i < 32; ++i)
      acc = acc * 0.5f + s[i] * before + after;
    __syncthreads();
  }
  out[t] = acc;
}
