// The stores of a tile that has many are not compared pair by pair. No pair that meets may be missed.
// RUN: %{status} memlift lint --eager --simplest --missed --rules=async-copy --arch=sm_80 %s | FileCheck %s
#define ONE(row) tile[(row) * 32 + threadIdx.x] = 0
#define FOUR(row) ONE(row); ONE(row + 1); ONE(row + 2); ONE(row + 3)
#define CLEAR FOUR(0); FOUR(4); FOUR(8); FOUR(12); FOUR(16)

__global__ void apart(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[1024];
  CLEAR;
  // CHECK: [[@LINE+1]]:3: warning: copy from global to shared memory can be asynchronous
  tile[20 * 32 + threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void same_slot(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[1024];
  CLEAR;
  // CHECK: [[@LINE+1]]:3: remark: {{.*}} a thread writes this slot twice
  tile[7 * 32 + threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void other_index(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[1024];
  CLEAR;
  // CHECK: [[@LINE+1]]:3: remark: {{.*}} a thread may write this slot twice
  tile[n + threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void other_type(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[1024];
  CLEAR;
  ((short *)&tile[20 * 32 + threadIdx.x])[1] = 0;
  // CHECK: [[@LINE+1]]:3: remark: {{.*}} a thread writes this slot twice
  tile[20 * 32 + threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

// The two are a fixed distance apart in one trip, and meet in the next.
__global__ void next_trip(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[1024];
  CLEAR;
  __syncthreads();
  for (int i = 20; i < n; ++i) {
    // CHECK: [[@LINE+1]]:5: remark: {{.*}} a thread may write this slot twice
    tile[i * 32 + threadIdx.x] = in[i * 32 + threadIdx.x];
    tile[i * 32 + 32 + threadIdx.x] = 0;
  }
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}
