// Loops that become cp.async pipelines, and the text that they get.
// RUN: rm -rf %t && mkdir %t && cp %s %t/shapes.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-pipeline --stages=2 %t/shapes.cu
// RUN: FileCheck %s --strict-whitespace < %t/shapes.cu
// RUN: nvcc -arch=sm_80 -Werror all-warnings -cubin %t/shapes.cu -o %t/shapes.cubin
// RUN: memlift lint %{tile-rules} --eager --simplest %t/shapes.cu

constexpr int T = 32;

// CHECK-LABEL: {{^}}__global__ void bumped(
// CHECK-NEXT: {{^}}  __shared__ float s_stages[2][T];
// CHECK-NEXT: {{^}}  float acc = 0;
// CHECK-NEXT: {{^}}  auto tiles = memlift::pipeline<2>([&, k = 0, in = in](int stage) mutable {
// CHECK-NEXT: {{^}}    if (k >= n) return;
// CHECK-NEXT: {{^}}    auto &s = s_stages[stage];
// CHECK-NEXT: {{^}}    // This comment moves with its copy.
// CHECK-NEXT: {{^}}    memlift::copy_async(s[threadIdx.x], in[threadIdx.x]); // So does this one.
// CHECK-NEXT: {{^}}    in += T;
// CHECK-NEXT: {{^}}    k += T;
// CHECK-NEXT: {{^}}  });
// CHECK-NEXT: {{^}}#pragma unroll 2
// CHECK-NEXT: {{^}}  for (int k = 0; k < n; k += T) {
// CHECK-NEXT: {{^}}    auto &s = s_stages[tiles.stage()];
// CHECK-NEXT: {{^}}    tiles.wait();
// CHECK-NEXT: {{^}}    __syncthreads();
// CHECK-NEXT: {{^}}    tiles.load_next();
// CHECK-NEXT: {{^}}    acc += s[T - 1 - threadIdx.x];
// CHECK-NEXT: {{^}}  }
// CHECK-NEXT: {{^}}  out[threadIdx.x] = acc;
// memlift-launch: bumped<<<1, 32>>>(data(128), 128, zeros(32))
__global__ void bumped(const float *in, int n, float *out) {
  __shared__ float s[T];
  float acc = 0;
#pragma unroll 2
  for (int k = 0; k < n; k += T) {
    // This comment moves with its copy.
    s[threadIdx.x] = in[threadIdx.x]; // So does this one.
    __syncthreads();
    in += T;
    acc += s[T - 1 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The loader's counter has the declared type, and the loop keeps a bump that later code reads.
// CHECK-LABEL: {{^}}__global__ void typed_counter(
// CHECK: {{^}}  auto tiles = memlift::pipeline<2>([&, k = size_t(0), in = in](int stage) mutable {
// CHECK: {{^}}    tiles.load_next();
// CHECK: {{^}}    in += T;
// memlift-launch: typed_counter<<<1, 32>>>(data(128), 3, zeros(32))
__global__ void typed_counter(const float *in, size_t n, float *out) {
  __shared__ float s[T];
  float acc = 0;
  for (size_t k = 0; k < n; ++k) {
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    in += T;
    __syncthreads();
  }
  out[threadIdx.x] = acc + in[threadIdx.x];
}

// One counter, declared in the C way, serves the copy loop and the compute loop.
// CHECK-LABEL: {{^}}__global__ void c_style(
// CHECK: {{^}}  auto tiles = memlift::pipeline<2>([&, k = 0, i = 0](int stage) mutable {
// memlift-launch: c_style<<<1, 32>>>(data(192), 3, zeros(32))
__global__ void c_style(const int *in, int n, int *out) {
  __shared__ int s[2 * T];
  int i, k, acc = 0;
  for (k = 0; k < n; k++) {
    for (i = threadIdx.x; i < 2 * T; i += T)
      s[i] = in[k * 2 * T + i];
    __syncthreads();
    for (i = 0; i < 2 * T; i++)
      acc = acc * 3 + s[i];
    __syncthreads();
  }
  out[threadIdx.x] = acc + k;
}

// The loader evaluates each exit, so it never loads a tile that the loop does not reach.
// CHECK-LABEL: {{^}}__global__ void exits(
// CHECK: {{^}}    if (k == first) return false;
// CHECK: {{^}}    if (k == last) return false;
// CHECK: {{^}}    return true;
// memlift-launch: exits<<<1, 32>>>(data(64), 2, 9, zeros(32))
// memlift-launch: exits<<<1, 32>>>(data(96), 9, 2, zeros(32))
__global__ void exits(const float *in, int first, int last, float *out) {
  __shared__ float s[T];
  float acc = 0;
  for (int k = 0;; ++k) {
    if (k == first) break;
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    if (k == last) break;
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: {{^}}__global__ void counts_down(
// CHECK: {{^}}    if (!n--) return false;
// memlift-launch: counts_down<<<1, 32>>>(data(96), 3, zeros(32))
// memlift-launch: counts_down<<<1, 32>>>(nullptr, 0, zeros(32))
__global__ void counts_down(const float *in, unsigned n, float *out) {
  __shared__ float s[T];
  float acc = 0;
  while (n--) {
    s[threadIdx.x] = in[n * T + threadIdx.x];
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: {{^}}__global__ void tested_last(
// CHECK: {{^}}    return bool(++k < n);
// memlift-launch: tested_last<<<1, 32>>>(data(96), 3, zeros(32))
// memlift-launch: tested_last<<<1, 32>>>(data(32), 0, zeros(32))
__global__ void tested_last(const float *in, int n, float *out) {
  __shared__ float s[T];
  float acc = 0;
  int k = 0;
  do {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    __syncthreads();
  } while (++k < n);
  out[threadIdx.x] = acc;
}

// Each side keeps only the declarators that it uses, and names that are taken are avoided.
// CHECK-LABEL: {{^}}__global__ void names(
// CHECK: {{^}}  auto tiles2 = memlift::pipeline<2>([&, k = 0](int stage2) mutable {
// CHECK: {{^}}    const int from = k * T + stage;
// CHECK: {{^}}    const int weight = k + 1;
// memlift-launch: names<<<1, 32>>>(data(97), 3, 1, zeros(32))
__global__ void names(const float *in, int tiles, int stage, float *out) {
  __shared__ float s[T];
  float acc = 0;
  for (int k = 0; k < tiles; ++k) {
    const int from = k * T + stage, weight = k + 1;
    s[threadIdx.x] = in[from + threadIdx.x];
    __syncthreads();
    acc += weight * s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: {{^}}__global__ void unbraced(
// CHECK: {{^}}    auto tiles = memlift::pipeline<2>(
// memlift-launch: unbraced<<<1, 32>>>(data(96), 3, true, zeros(32))
// memlift-launch: unbraced<<<1, 32>>>(nullptr, 3, false, zeros(32))
__global__ void unbraced(const float *in, int n, bool enabled, float *out) {
  __shared__ float s[T];
  float acc = 0;
  if (enabled)
    for (int k = 0; k < n; ++k) {
      s[threadIdx.x] = in[k * T + threadIdx.x];
      __syncthreads();
      acc += s[threadIdx.x ^ 1];
      __syncthreads();
    }
  else
    acc = -1;
  out[threadIdx.x] = acc;
}

// A tile that is read through float4 by luck of layout gets the alignment that it needs.
// CHECK-LABEL: {{^}}__global__ void wide(
// CHECK-NEXT: {{^}}  __shared__ __align__(16) float s_stages[2][4 * T];
// CHECK: {{^}}    const float4 &v = reinterpret_cast<const float4 *>(in)[k * T + threadIdx.x];
// memlift-launch: wide<<<1, 32>>>(data(384), 3, zeros(32))
__global__ void wide(const float *in, int n, float *out) {
  __shared__ float s[4 * T];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    float4 v = reinterpret_cast<const float4 *>(in)[k * T + threadIdx.x];
    reinterpret_cast<float4 *>(s)[threadIdx.x] = v;
    __syncthreads();
    acc += s[3 * threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The whole loop is in a function that only kernels of this file call.
// CHECK-LABEL: {{^}}template <class V> __device__ V total(
// CHECK: {{^}}    memlift::copy_async(s[threadIdx.x], in[k * T + threadIdx.x]);
template <class V> __device__ V total(const V *in, int n) {
  __shared__ V s[T];
  V acc = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    __syncthreads();
  }
  return acc;
}
// memlift-launch: of_ints<<<1, 32>>>(data(96), 3, zeros(32))
__global__ void of_ints(const int *in, int n, int *out) { out[threadIdx.x] = total(in, n); }
// memlift-launch: of_doubles<<<1, 32>>>(data(96), 3, zeros(32))
__global__ void of_doubles(const double *in, int n, double *out) { out[threadIdx.x] = total(in, n); }

// A lambda that fills the tile moves into the loader.
// CHECK-LABEL: {{^}}__global__ void by_lambda(
// CHECK: {{^}}    auto &s = s_stages[stage];
// CHECK-NEXT: {{^}}    auto load = [&](int k) { memlift::copy_async(s[threadIdx.x], in[k * T + threadIdx.x]); };
// CHECK-NEXT: {{^}}    load(k);
// memlift-launch: by_lambda<<<1, 32>>>(data(96), 3, zeros(32))
__global__ void by_lambda(const float *in, int n, float *out) {
  __shared__ float s[T];
  auto load = [&](int k) { s[threadIdx.x] = in[k * T + threadIdx.x]; };
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    load(k);
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The break comes before the copy loop, so no slot is written twice when the loop is entered again.
// CHECK-LABEL: {{^}}__global__ void breaks_in_each_pass(
// CHECK: memlift::pipeline<2>
// memlift-launch: breaks_in_each_pass<<<1, 32>>>(data(384), 192, zeros(32))
__global__ void breaks_in_each_pass(const float *in, int n, float *out) {
  __shared__ float s[2 * T];
  float acc = 0;
  for (int pass = 0; pass < 2; ++pass)
    for (int k = 0;; k += 2 * T) {
      if (k >= n) break;
      for (int i = threadIdx.x; i < 2 * T; i += T)
        s[i] = in[pass * n + k + i];
      __syncthreads();
      acc += s[2 * T - 1 - threadIdx.x];
      __syncthreads();
    }
  out[threadIdx.x] = acc;
}
