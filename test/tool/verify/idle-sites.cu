// A rewritten site that can never run, or that fills what nothing reads, has no effect.
// RUN: memlift verify --eager --rules=prefetch --kernel=scan %s > %t
// RUN: memlift verify --eager --rules=async-copy %s >> %t
// RUN: memlift verify --eager --rules=pad-tile,pipeline %s >> %t
// RUN: memlift fix --diff --eager --rules=pad-tile,pipeline %s 2>/dev/null | grep '^-.*fill_columns(tile,'
// RUN: FileCheck %s < %t
template <int STEPS> __global__ void scan(const float* in, float* out) {
  __shared__ float row[128];
  float state = 0;
  for (int t = 0; t < STEPS; ++t) {
    row[threadIdx.x] = in[t * 128 + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 128; ++i) state = state * 0.5f + row[i];
    out[t * 128 + threadIdx.x] = state;
    __syncthreads();
  }
}
// CHECK-DAG: scan<1> memlift-prefetch {{.*}} same
// CHECK-DAG: scan<8> memlift-prefetch {{.*}} same
void run(const float* in, float* out) {
  scan<1><<<1, 128>>>(in, out);
  scan<8><<<1, 128>>>(in, out);
}

// CHECK-DAG: optional_bias<false> memlift-async-copy {{.*}} same
// CHECK-DAG: optional_bias<true> memlift-async-copy {{.*}} same
template <bool Biased> __global__ void optional_bias(const float* __restrict__ in, const float* __restrict__ bias, float* out) {
  __shared__ float tile[32], offsets[32];
  tile[threadIdx.x] = in[threadIdx.x];
  if (Biased) offsets[threadIdx.x] = bias[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x] + (Biased ? offsets[31 - threadIdx.x] : 0);
}
template __global__ void optional_bias<false>(const float*, const float*, float*);
template __global__ void optional_bias<true>(const float*, const float*, float*);

// nvcc deletes these tiles, so the compiled originals run clean in any block and with any buffer.
// CHECK-DAG: unread_by_thread memlift-async-copy {{.*}} same
__global__ void unread_by_thread(const int* g, int n) {
  __shared__ int s[2][24];
  if (threadIdx.x < n) s[threadIdx.y][threadIdx.x] = g[threadIdx.y * n + threadIdx.x];
}

// CHECK-DAG: one_unread memlift-async-copy {{.*}} same
__global__ void one_unread(const float* __restrict__ a, const float* __restrict__ b, float* out) {
  __shared__ float used[32], spare[32];
  used[threadIdx.x] = a[threadIdx.x];
  spare[threadIdx.x] = b[threadIdx.x + 5000];
  __syncthreads();
  out[threadIdx.x] = used[31 - threadIdx.x];
}

// nvcc merges the two stores into one, so one padded access has no instruction of its own.
// CHECK-DAG: merged_access {{.*}}memlift-pad-tile{{.*}} same
__global__ void __launch_bounds__(32) merged_access(const int* in, int* out, int n) {
  __shared__ int tile[32 * 32];
  for (int row = 0; row < 32; ++row) {
    tile[threadIdx.x * 32 + row] = 3 * in[row * 32 + threadIdx.x];
    if (row < n)
      tile[threadIdx.x * 32 + row] += 2;
  }
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x * 32 + n % 32];
}

// The pipeline calls two edited copies of the helper, so the helper's own padded access is left with no caller.
// CHECK-DAG: replaced_helper memlift-pad-tile,memlift-pipeline {{.*}} same
__device__ void fill_columns(float* tile, const float* in) {
  for (int row = 0; row < 32; ++row) tile[threadIdx.x * 32 + row] = 2 * in[row * 32 + threadIdx.x];
}
__global__ void __launch_bounds__(32) replaced_helper(const float* __restrict__ in, int n, float* __restrict__ out) {
  __shared__ float tile[32 * 32];
  for (int t = 0; t < n; ++t) {
    fill_columns(tile, in + t * 1024);
    __syncthreads();
    for (int row = 0; row < 32; ++row) out[t * 1024 + row * 32 + threadIdx.x] = tile[row * 32 + threadIdx.x];
    __syncthreads();
  }
}
