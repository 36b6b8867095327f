// A loop that may write what it loads tests its ranges first. `same` needs launches on both sides of each test.
// RUN: rm -rf %t && mkdir %t && cp %s %t/overlap.cu
// RUN: memlift fix %{every-site} --rules=pipeline --stages=3 --require-same %t/overlap.cu
// RUN: grep -v '^ *//' %t/overlap.cu | FileCheck %s

constexpr int T = 32;

// CHECK-LABEL: void forwards(
// CHECK:      const auto k_range = memlift::counts_below<int>(0, n, T);
// CHECK-NEXT: const memlift::range<int> t_range = memlift::range_below(blockDim.x);
// CHECK-NEXT: const bool apart = memlift::are_apart(out + (k_range + t_range), in + (k_range + t_range));
// CHECK-NEXT: auto tiles = memlift::pipeline_if<3>(apart, [&, k = 0](int stage) mutable {
// CHECK:      auto &s = s_stages[tiles.stage()];
// CHECK-NEXT: tiles.load_now();
// CHECK-NEXT: tiles.wait();
// CHECK-NEXT: __syncthreads();
// CHECK-NEXT: tiles.load_next();
// CHECK-NEXT: out[k + t] =
// CHECK-NEXT: }
// memlift-launch: forwards<<<1, 32>>>(data(160), 160, zeros(160))
// memlift-launch: forwards<<<1, 32>>>(data(192), 160, alias(0, 32))
// memlift-launch: forwards<<<1, 32>>>(data(1), 0, alias(0))
__global__ void forwards(const int *in, int n, int *out) {
  __shared__ int s[T];
  const int t = threadIdx.x;
  for (int k = 0; k < n; k += T) {
    s[t] = in[k + t];
    __syncthreads();
    out[k + t] = s[t ^ 1] + 1;
    __syncthreads();
  }
}

// A pointer that steps by a stride of either sign, and a tile that goes through registers.
// CHECK-LABEL: void by_stride(
// CHECK: counts_above<int>(rows, 0, 1);
// CHECK: in_range = in + (memlift::trips_of(left_range, 1) * stride);
// CHECK: memlift::pipeline_if<1>(apart,
// memlift-launch: by_stride<<<1, 32>>>(data(160) + 128, -32, 5, zeros(160) + 128)
// memlift-launch: by_stride<<<1, 32>>>(data(192) + 160, -32, 5, alias(0, 0))
__global__ void by_stride(const float *in, int stride, int rows, float *out) {
  __shared__ float s[T];
  for (int left = rows; left > 0; --left) {
    __syncthreads();
    s[threadIdx.x] = fabsf(in[threadIdx.x]);
    __syncthreads();
    out += stride / 32;
    out[threadIdx.x] = s[T - 1 - threadIdx.x];
    in += stride;
  }
}

static __device__ void put(float4 *to, int at, float value) { to[at].y = value; }

// Copy loops, a cast, a called function and elements of two types.
// CHECK-LABEL: void in_pieces(
// CHECK: memlift::range<float4 *>(
// CHECK: memlift::pipeline_if<3>(apart,
// memlift-launch: in_pieces<<<1, 32>>>(data(1024), 4, zeros(128))
__global__ void in_pieces(const float *in, int n, float4 *out) {
  __shared__ float4 s[2 * T];
  for (int k = 0; k < n; ++k) {
    const float *row = in + (size_t)k * 8 * T;
    for (int i = threadIdx.x; i < 2 * T; i += T)
      s[i] = *reinterpret_cast<const float4 *>(&row[4 * i]);
    __syncthreads();
    put(out, k * T + threadIdx.x, s[threadIdx.x + 1].x + s[2 * T - 1 - threadIdx.x].w);
    __syncthreads();
  }
}

// An index that wraps round may be anywhere, so the loop keeps its order.
// CHECK-LABEL: void wraps(
// CHECK: memlift::pipeline_if<3>(apart,
// memlift-launch: wraps<<<1, 32>>>(data(128), 4, 0, zeros(128))
// memlift-launch: wraps<<<1, 32>>>(data(160), 4, 2147483648u, alias(0, 32))
__global__ void wraps(const int *in, int n, unsigned half, int *out) {
  __shared__ int s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    out[half + k * T + threadIdx.x + half] = s[threadIdx.x ^ 1] + 1;
    __syncthreads();
  }
}

// CHECK-LABEL: void counts(
// CHECK: memlift::are_apart(total, in +
// memlift-launch: counts<<<1, 32>>>(data(128), 4, zeros(1))
// memlift-launch: counts<<<1, 32>>>(data(128), 4, alias(0, 127))
__global__ void counts(const int *in, int n, int *total) {
  __shared__ int s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = *(in + k * T + threadIdx.x);
    __syncthreads();
    atomicAdd(total, s[threadIdx.x ^ 1] & 7);
    __syncthreads();
  }
}
