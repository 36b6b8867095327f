// A barrier goes only when it protects nothing but staged tiles.
// RUN: rm -rf %t && mkdir %t && cp %s %t/barriers.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-pipeline --stages=3 %t/barriers.cu
// RUN: grep -v '^ *//' %t/barriers.cu | FileCheck %s --implicit-check-not=__syncthreads

constexpr int T = 32;

// The second barrier also orders `other`, which the load phase writes.
// CHECK-LABEL: void guards_other_memory(
// CHECK-COUNT-2: __syncthreads
// memlift-launch: guards_other_memory<<<1, 64>>>(data(256), 4, zeros(64))
__global__ void guards_other_memory(const int *in, int n, int *out) {
  __shared__ int s[2 * T], other[2 * T];
  int acc = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    other[threadIdx.x] = acc;
    __syncthreads();
    acc += s[threadIdx.x ^ T] + other[threadIdx.x ^ T];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// What the last iteration wrote is read after the loop.
// CHECK-LABEL: void read_afterwards(
// CHECK: __syncthreads
// CHECK: partial[threadIdx.x] += s[
// CHECK-NEXT: }
// CHECK-NEXT: __syncthreads
// memlift-launch: read_afterwards<<<1, 64>>>(data(256), 4, zeros(64))
__global__ void read_afterwards(const int *in, int n, int *out) {
  __shared__ int s[2 * T], partial[2 * T];
  partial[threadIdx.x] = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    __syncthreads();
    partial[threadIdx.x] += s[threadIdx.x ^ T];
    __syncthreads();
  }
  out[threadIdx.x] = partial[threadIdx.x ^ T];
}

// Entering the loop again refills stages that slower threads may still be reading.
// CHECK-LABEL: void entered_again(
// CHECK: __syncthreads
// CHECK: acc = acc * 3 + s[
// CHECK-NEXT: }
// CHECK-NEXT: __syncthreads
// memlift-launch: entered_again<<<1, 64>>>(data(768), 4, zeros(64))
__global__ void entered_again(const int *in, int n, int *out) {
  __shared__ int s[2 * T];
  int acc = 0;
  for (int row = 0; row < 3; ++row) {
    for (int k = 0; k < n; ++k) {
      s[threadIdx.x] = in[(row * n + k) * 2 * T + threadIdx.x];
      __syncthreads();
      acc = acc * 3 + s[threadIdx.x ^ T];
      __syncthreads();
    }
  }
  out[threadIdx.x] = acc;
}

// The leading barrier publishes the table that the first tile's address comes from.
// CHECK-LABEL: void leading(
// CHECK: __syncthreads
// CHECK-NEXT: memlift::pipeline<3>
// CHECK: tiles.wait();
// CHECK-NEXT: __syncthreads
// memlift-launch: leading<<<1, 64>>>(data(256), 4, zeros(64))
__global__ void leading(const int *in, int n, int *out) {
  __shared__ int s[2 * T], order[2 * T];
  order[threadIdx.x] = threadIdx.x * 5 % (2 * T);
  int acc = 0;
  for (int k = 0; k < n; ++k) {
    __syncthreads();
    s[threadIdx.x] = in[k * 2 * T + order[threadIdx.x ^ T]];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ T];
  }
  out[threadIdx.x] = acc;
}

// Other threads write the second tile before the loop, and the prologue would load it before any barrier.
// CHECK-LABEL: void written_before(
// CHECK: __syncthreads
// CHECK-NEXT: memlift::pipeline<3>
// CHECK: tiles.wait();
// CHECK-NEXT: __syncthreads
// memlift-launch: written_before<<<1, 64>>>(data(256), 4, zeros(64))
__global__ void written_before(int *data, int n, int *out) {
  __shared__ int s[2 * T];
  data[2 * T + (threadIdx.x ^ T)] = threadIdx.x;
  int acc = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = data[k * 2 * T + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
