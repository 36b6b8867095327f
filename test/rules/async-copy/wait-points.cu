// The wait goes at the last point before anything needs the copy done.
// RUN: rm -rf %t && mkdir %t && cp %s %t/waits.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-async-copy %t/waits.cu
// RUN: grep -v '^ *//' %t/waits.cu | FileCheck %s --implicit-check-not=wait_copies
// RUN: memlift lint %{tile-rules} --eager --simplest %t/waits.cu

constexpr int T = 32;

// CHECK-LABEL: void past_other_work(
// CHECK: memlift::wait_copies();
// CHECK-NEXT: __syncthreads();
// memlift-launch: past_other_work<<<1, 32>>>(data(64), zeros(32))
__global__ void past_other_work(const int *in, int *out) {
  __shared__ int s[T];
  s[threadIdx.x] = in[threadIdx.x];
  const int other = in[T + threadIdx.x] * 3;
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ 1] + other;
}

// CHECK-LABEL: void before_source_is_written(
// CHECK: memlift::wait_copies();
// CHECK-NEXT: out[threadIdx.x] = 0;
// memlift-launch: before_source_is_written<<<1, 32>>>(data(32), alias(0))
__global__ void before_source_is_written(const int *in, int *out) {
  __shared__ int s[T];
  s[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = 0;
  __syncthreads();
  out[threadIdx.x] += s[threadIdx.x ^ 1];
}

// CHECK-LABEL: void past_restricted_store(
// CHECK: memlift::wait_copies();
// CHECK-NEXT: __syncthreads();
// memlift-launch: past_restricted_store<<<1, 32>>>(data(32), zeros(32))
__global__ void past_restricted_store(const int *__restrict__ in, int *__restrict__ out) {
  __shared__ int s[T];
  s[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] += s[threadIdx.x ^ 1];
}

// Threads that return have copied for those that stay.
// CHECK-LABEL: void before_return(
// CHECK: memlift::wait_copies();
// CHECK-NEXT: if (threadIdx.x >= T)
// memlift-launch: before_return<<<1, 64>>>(data(64), zeros(32))
__global__ void before_return(const int *in, int *out) {
  __shared__ int s[2 * T];
  s[threadIdx.x] = in[threadIdx.x];
  if (threadIdx.x >= T)
    return;
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x + T];
}

// CHECK-LABEL: void past_break(
// CHECK: memlift::wait_copies();
// CHECK-NEXT: __syncthreads();
// memlift-launch: past_break<<<1, 32>>>(data(70), 70, zeros(32))
__global__ void past_break(const int *in, int n, int *out) {
  __shared__ int s[4 * T];
  for (int i = threadIdx.x; i < 4 * T; i += T) {
    if (i >= n)
      break;
    s[i] = in[i];
  }
  __syncthreads();
  out[threadIdx.x] = s[n - 1 - threadIdx.x];
}

// CHECK-LABEL: void before_warp_barrier(
// CHECK: memlift::wait_copies();
// CHECK-NEXT: __syncwarp();
// memlift-launch: before_warp_barrier<<<1, 32>>>(data(32), zeros(32))
__global__ void before_warp_barrier(const int *in, int *out) {
  __shared__ int s[T];
  s[threadIdx.x] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = s[threadIdx.x ^ 1];
}

// CHECK-LABEL: void before_overwrite(
// CHECK: memlift::wait_copies();
// CHECK-NEXT: if (threadIdx.x == 0)
// memlift-launch: before_overwrite<<<1, 32>>>(data(32), zeros(32))
__global__ void before_overwrite(const int *in, int *out) {
  __shared__ int s[T];
  s[threadIdx.x] = in[threadIdx.x];
  if (threadIdx.x == 0)
    s[0] = -1;
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ 1];
}
