// RUN: memlift lint --eager --simplest --missed --rules=store-hint %s | FileCheck %s --implicit-check-not='[memlift-store-hint]'
#define T threadIdx.x
#define STORE(at, value) out[at] = value

struct Padded { char tag; int value; };
struct __attribute__((packed)) Packed { char tag; int value; };
struct Large { int values[32]; };
struct Flags { unsigned low : 3, high : 29; };

__global__ void kinds(volatile int *polled, Flags *flags, Padded *padded, Packed *packed, Large *large, int *sums) {
  // CHECK: [[@LINE+1]]:3: {{.*}} 2 stores to 'polled' left without a hint: it is volatile{{.*}}]
  polled[T] = 1;
  polled[T + 32] = 2;
  // CHECK: [[@LINE+1]]:3: {{.*}} a bit-field{{.*}}]
  flags[T].low = 1;
  // CHECK: [[@LINE+1]]:3: {{.*}} 'Padded' has padding{{.*}}]
  padded[T] = {1, 2};
  // CHECK: [[@LINE+1]]:3: {{.*}} it is packed{{.*}}]
  packed[T].value = 1;
  // CHECK: [[@LINE+1]]:3: {{.*}} has over 64 bytes{{.*}}]
  large[T] = {};
  // CHECK: [[@LINE+1]]:3: {{.*}} it updates what it has just read{{.*}}]
  sums[T] += 1;
  // CHECK: [[@LINE+1]]:3: {{.*}} it is atomic{{.*}}]
  atomicAdd(sums, 1);
  // CHECK: [[@LINE+1]]:3: {{.*}} made by a library function{{.*}}]
  memset(sums + 64, 0, 8);
  __stcs(sums + 99, 1);
  sums[100] = 0; // NOLINT(memlift-store-hint)
}

__global__ void text(int *out, int *other, int *third, int cursor) {
  // CHECK: [[@LINE+1]]:3: {{.*}} inside a macro{{.*}}]
  STORE(T, 1);
  // CHECK: [[@LINE+1]]:22: {{.*}} used as a reference{{.*}}]
  const int &slot = (other[T] = 2);
  // nvcc stores at the new cursor here, and at the old one if `=` is a function.
  // CHECK: [[@LINE+1]]:3: {{.*}} one side of the assignment changes what the other uses{{.*}}]
  third[cursor] = cursor++;
}

__device__ int *elsewhere();
__global__ void spaces(int *out, int *other, bool small) {
  __shared__ int tile[32];
  // CHECK: [[@LINE+1]]:3: {{.*}} may not be to global memory{{.*}}]
  (small ? tile : out)[T] = 1;
  // CHECK: [[@LINE+1]]:3: {{.*}} may not be to global memory{{.*}}]
  elsewhere()[T] = 2;
  int *work = other;
#ifdef ON_CHIP
  work = tile;
#endif
  // CHECK: [[@LINE+1]]:3: {{.*}} a preprocessor directive{{.*}}]
  work[T] = 3;
}

__global__ void merged(float4 *vectors, float *promised, float2 *pairs) {
  // CHECK: [[@LINE+1]]:3: {{.*}} 2 stores to 'vectors' left without a hint: the compiler may merge it{{.*}}]
  vectors[T].x = 1;
  vectors[T].y = 2;
  float *out = static_cast<float *>(__builtin_assume_aligned(promised, 16));
#pragma unroll
  for (int i = 0; i < 4; ++i)
    // CHECK: [[@LINE+1]]:5: {{.*}} the compiler may merge it{{.*}}]
    out[4 * T + i] = i;
  // CHECK: [[@LINE+1]]:3: {{.*}} 2 stores to 'pairs' {{.*}} the compiler may merge it{{.*}}]
  pairs[2 * T] = {1, 2};
  pairs[2 * T + 1] = {3, 4};
}

__global__ void accumulator(const float *__restrict__ in, float *__restrict__ out, float *__restrict__ trace, int n) {
  // CHECK: [[@LINE+1]]:3: {{.*}} 2 stores to 'out' {{.*}} could no longer keep it in a register{{.*}}]
  out[T] = 0;
  for (int k = 0; k < n; ++k) {
    out[T] = out[T] + in[k];
    // CHECK: [[@LINE+1]]:5: {{.*}} keeps an element of 'out' in a register across it{{.*}}]
    trace[k * 32 + T] = in[k];
  }
}

// The compiler fuses the product with the addition, which it could not do after a real load.
__global__ void fused(float *out, float *sums, float a, float b) {
  // CHECK: [[@LINE+1]]:3: {{.*}} could no longer keep it in a register{{.*}}]
  out[T] = a * b;
  // CHECK: [[@LINE+1]]:3: {{.*}} it updates what it has just read{{.*}}]
  sums[T] += out[T] + a;
}

__global__ void recurrence(float *x, int stride, int n) {
  for (int i = T; i < n; i += stride)
    // CHECK: [[@LINE+1]]:5: {{.*}} could no longer keep it in a register{{.*}}]
    x[i + stride] = x[i] * 0.5f;
}

// Another file may instantiate these for shared memory.
template <bool Near> static __device__ float *choose(float *near, float *far) {
  if constexpr (Near) return near;
  else return far;
}
template <bool Near> __global__ void chosen(float *out, float *other) {
  __shared__ float s[32];
  float *to = out;
  if constexpr (Near) to = s;
  // CHECK: [[@LINE+1]]:3: {{.*}} a discarded branch of 'if constexpr' may change{{.*}}]
  to[T] = 1;
  // CHECK: [[@LINE+1]]:3: {{.*}} a discarded branch of 'if constexpr' may change{{.*}}]
  choose<Near>(s, other)[T] = 2;
}
template __global__ void chosen<false>(float *, float *);
