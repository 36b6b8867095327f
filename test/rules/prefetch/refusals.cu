// RUN: not memlift lint --eager --simplest --missed --rules=prefetch %s -- -arch=sm_80 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: memlift lint --missed --rules=prefetch --kernel=short_compute %s -- -arch=sm_80 | FileCheck %s --check-prefix=SHORT

// Only the outer loop moves the address on.
__global__ void same_tile(const float *in, int n, float *out) {
  __shared__ float s[32];
  int i;
  for (int row = 0; row < n; ++row)
    // CHECK: :[[@LINE+1]]:5: remark: next tile not prefetched: every iteration loads the same addresses
    for (int gain = 0; gain < n; ++gain) {
      for (i = threadIdx.x; i < 32; i += blockDim.x)
        s[i] = in[row * 32 + i] * gain;
      __syncthreads();
      out[threadIdx.x] += s[31 - threadIdx.x];
      __syncthreads();
    }
}

__global__ void writes_indices(const float *in, int *ids, int n) {
  __shared__ float s[32];
  // CHECK: :[[@LINE+1]]:3: remark: next tile not prefetched: the loop may write memory that a later tile reads
  for (int t = 0; t < n; ++t) {
    s[threadIdx.x] = in[ids[t] + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
      ids[t + 1] = s[5];
    __syncthreads();
  }
}

__global__ void may_write_indices(const float *in, const int *ids, int n, float *out) {
  __shared__ float s[32];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a later tile reads; --unsafe assumes that it does not
  for (int t = 0; t < n; ++t) {
    s[threadIdx.x] = in[ids[t] + threadIdx.x];
    __syncthreads();
    out[t * 32 + threadIdx.x] = s[31 - threadIdx.x];
    __syncthreads();
  }
}

// Only the loop's first barrier publishes the indices.
__global__ void early_indices(const float *in, const int *__restrict__ ids, float *out) {
  __shared__ float s[32];
  __shared__ int rows[32];
  rows[threadIdx.x] = ids[threadIdx.x];
  float acc = 0;
  // CHECK: :[[@LINE+1]]:3: remark: next tile not prefetched: the loop may write memory that a later tile reads
  for (int t = 0; t < 32; ++t) {
    __syncthreads();
    s[threadIdx.x] = in[rows[t] + threadIdx.x];
    __syncthreads();
    acc += s[31 - threadIdx.x];
  }
  out[threadIdx.x] = acc;
}

__global__ void indices_of_others(const float *in, const int *ids, int n, float *out) {
  __shared__ float s[32];
  float acc = 0;
  // CHECK: :[[@LINE+1]]:3: remark: next tile not prefetched: no load may move across a fence
  for (int t = 0; t < n; ++t) {
    s[threadIdx.x] = in[ids[t] + threadIdx.x];
    __syncthreads();
    acc += s[31 - threadIdx.x];
    __threadfence();
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

__global__ void chases(const int *in, int n, int *out) {
  __shared__ int s[32];
  int at = 0;
  // CHECK: :[[@LINE+1]]:3: remark: next tile not prefetched: the next tile's address, or the loop's end, depends on
  for (int t = 0; t < n; ++t) {
    s[threadIdx.x] = in[at + threadIdx.x];
    __syncthreads();
    at = s[0];
    __syncthreads();
  }
  *out = at;
}

__global__ void short_compute(const float *in, int n, float *out) {
  __shared__ float s[32];
  // SHORT: :[[@LINE+2]]:3: remark: next tile not prefetched: {{.*}}predicted{{.*}}; --eager takes it
  // CHECK: :[[@LINE+1]]:3: warning: tile loop can prefetch
  for (int t = 0; t < n; ++t) {
    s[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    out[t * 32 + threadIdx.x] = s[31 - threadIdx.x];
    __syncthreads();
  }
}

// The loader would read each of these lists before the loop's own barrier has published it.
__global__ void listed_by_warp(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[32];
  __shared__ int rows[32];
  rows[threadIdx.x] = threadIdx.x;
  // CHECK: :[[@LINE+1]]:3: remark: next tile not prefetched: the loop may write memory that a later tile reads
  for (int t = 0; t < n; ++t) {
    __syncwarp();
    s[threadIdx.x] = in[t * 32 + rows[31 - threadIdx.x]];
    __syncthreads();
    for (int j = 0; j < 32; ++j) out[threadIdx.x] += s[j];
    __syncthreads();
  }
}

__global__ void listed_by_copy(const float *__restrict__ in, const int *list, int n, float *__restrict__ out) {
  __shared__ float s[32];
  __shared__ int rows[32];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(
      unsigned(__cvta_generic_to_shared(&rows[threadIdx.x]))), "l"(list + threadIdx.x));
  // CHECK: :[[@LINE+1]]:3: remark: next tile not prefetched: {{.*}} an asynchronous copy that only the loop's own
  for (int t = 0; t < n; ++t) {
    __syncthreads();
    s[threadIdx.x] = in[t * 32 + rows[31 - threadIdx.x]];
    __syncthreads();
    for (int j = 0; j < 32; ++j) out[threadIdx.x] += s[j];
  }
}

__global__ void listed_by_peer(const float *__restrict__ in, const int *list, volatile int *ready, int n,
                               float *__restrict__ out) {
  __shared__ float s[32];
  while (threadIdx.x == 0 && !*ready) {}
  // CHECK: :[[@LINE+1]]:3: remark: next tile not prefetched: no load may move across a volatile access
  for (int t = 0; t < n; ++t) {
    __syncthreads();
    s[threadIdx.x] = in[list[t] + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 32; ++j) out[threadIdx.x] += s[j];
  }
}
