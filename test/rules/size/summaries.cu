// A long function that only works out a value is not inlined, which must not hide what its statements do.
// RUN: rm -rf %t && mkdir %t && cp %s %t/summaries.cu
// RUN: memlift fix --eager --simplest --require-same --missed --rules=pipeline,async-copy,store-hint %t/summaries.cu -- -arch=sm_80 | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/summaries.cu | FileCheck %s
#define ROUND(x) x = x * 1664525u + (x >> 7), x ^= x << 3;
#define FOUR(text) text text text text
#define ROUNDS(x) FOUR(FOUR(FOUR(ROUND(x) ROUND(x))))

// It stores to a local array through a helper, whose store to global memory can be hinted only in a copy.
// CHECK: void put(unsigned *to, int i, unsigned value) { to[i] = value; }
// CHECK: memlift::hinted(to[i]) = value;
static __device__ void put(unsigned *to, int i, unsigned value) { to[i] = value; }
static __device__ unsigned mix(unsigned x) {
  unsigned own[4] = {};
  put(own, x & 3, x);
  ROUNDS(x)
  return x + own[1];
}
// memlift-launch: shares_helper<<<1, 32>>>(data(32), zeros(32))
__global__ void shares_helper(const unsigned *__restrict__ in, unsigned *__restrict__ out) {
  put(out, threadIdx.x, mix(in[threadIdx.x]));
}

// Its pointer reaches the tile only in a later trip.
__shared__ int tile[32];
static __device__ unsigned peek(unsigned x) {
  int own[32] = {}, sum = 0, *from = own;
  for (int i = 0; i < 2; ++i, from = tile)
    sum += from[x];
  ROUNDS(x)
  return sum + x;
}
// CHECK-LABEL: void reads_tile(
// CHECK-NEXT: memlift::copy_async(tile[threadIdx.x], in[threadIdx.x]);
// CHECK-NEXT: memlift::wait_copies();
// CHECK-NEXT: peek(
// memlift-launch: reads_tile<<<1, 32>>>(data(32), zeros(32))
__global__ void reads_tile(const int *__restrict__ in, int *__restrict__ out) {
  tile[threadIdx.x] = in[threadIdx.x];
  const unsigned own = peek(threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = own + tile[31 - threadIdx.x];
}

// Its product would be fused into the sum once the loader has a copy of its own.
static __device__ float weight(unsigned x) {
  ROUNDS(x)
  return (x & 7) * 0.37f;
}
// SAID: remark: tile loop not pipelined: a floating-point result is needed both for the loads and by the rest
// memlift-launch: rounds_twice<<<1, 32>>>(data(96), 4, zeros(32))
__global__ void rounds_twice(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[32];
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    const float w = weight(k);
    s[threadIdx.x] = in[int(w) * 32 + threadIdx.x];
    __syncthreads();
    sum += w;
    sum += s[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
