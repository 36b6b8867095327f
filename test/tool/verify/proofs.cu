// Each kind of rewritten site is proved by its own kind of instruction, and by no other site's.
// RUN: %{status} memlift verify --no-infer %{tile-rules} --eager --simplest %s > %t 2>&1
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=SAME < %t

// The launch line runs only the narrow side.
// CHECK: 'only_narrow' is unchecked: no launch ran the rewritten copy 16 bytes at a time
// memlift-launch: only_narrow<<<1, 32>>>(data(128, 1), zeros(32), 0xfeedbeef)
template <int Tag> __device__ void reverse(const float* __restrict__ in, float* out, unsigned key) {
  __shared__ float tile[128];
  if (key != 0xfeedbeef) return;
  const int i = 4 * threadIdx.x;
  tile[i] = in[i];
  tile[i + 1] = in[i + 1];
  tile[i + 2] = in[i + 2];
  tile[i + 3] = in[i + 3];
  __syncthreads();
  out[threadIdx.x] = tile[127 - threadIdx.x];
}
__global__ void only_narrow(const float* __restrict__ in, float* out, unsigned key) { reverse<0>(in, out, key); }

// SAME-DAG: also_wide {{.*}} same (cpu, 2 launches)
// memlift-launch: also_wide<<<1, 32>>>(data(128, 1), zeros(32), 0xfeedbeef)
// memlift-launch: also_wide<<<1, 32>>>(data(128), zeros(32), 0xfeedbeef)
__global__ void also_wide(const float* __restrict__ in, float* out, unsigned key) { reverse<1>(in, out, key); }

// Four trips run only nvcc's unrolled loop, whose line table does not say which copy is which.
// SAME-DAG: unrolled {{.*}} same (cpu, 1 launch)
// memlift-launch: unrolled<<<1, 32>>>(data(384), data(384), zeros(32), 128)
__global__ void unrolled(const float* __restrict__ a, const float* __restrict__ b, float* out, int n) {
  __shared__ float x[256], y[256];
  for (int i = threadIdx.x; i < n; i += 32) {
    x[i] = a[3 * i];
    y[i] = b[3 * i];
  }
  __syncthreads();
  out[threadIdx.x] = x[n - 1 - threadIdx.x] + y[n - 1 - threadIdx.x];
}

// The first copy's repetitions must not pass for the second, which never runs.
// CHECK: 'unrolled_rare' is unchecked: no launch ran the rewritten copy asynchronously
// memlift-launch: unrolled_rare<<<1, 32>>>(data(480), data(480), zeros(32), 160, 0)
__global__ void unrolled_rare(const float* __restrict__ a, const float* __restrict__ b, float* out, int n, unsigned key) {
  __shared__ float x[256], y[256];
  for (int i = threadIdx.x; i < n; i += 32) {
    x[i] = a[3 * i];
    if ((key ^ i) == 0xfeedbeef) y[i] = b[3 * i];
  }
  __syncthreads();
  out[threadIdx.x] = x[n - 1 - threadIdx.x] + (key == 0xfeedbeef ? y[0] : 0);
}

// nvcc merges the two stores, which then have no line, but the load keeps its own.
// SAME-DAG: merged_stores {{.*}}memlift-pipeline {{.*}} same (cpu, 1 launch)
// memlift-launch: merged_stores<<<1, 32>>>(data(90), zeros(32), 90)
__global__ void merged_stores(const int* a, float* out, int n) {
  __shared__ int s[32];
  float acc = 0;
  for (int k = 0; k < n; k += 32) {
    if (k + threadIdx.x < n) {
      s[threadIdx.x] = a[k + threadIdx.x] * 3;
    } else {
      s[threadIdx.x] = 0;
    }
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK: 'register_rare' is unchecked: no launch ran the rewritten copy; add
// memlift-launch: register_rare<<<1, 32>>>(data(96), zeros(32), 96, 0)
__global__ void register_rare(const int* a, float* out, int n, unsigned key) {
  __shared__ int s[32];
  float acc = 0;
  s[threadIdx.x] = 1;
  for (int k = 0; k < n; k += 32) {
    if (key == 0xfeedbeef) s[threadIdx.x] = a[k + threadIdx.x] * 3;
    __syncthreads();
    acc += s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
// CHECK: exit 3
