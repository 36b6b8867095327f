// The ways of reaching a tile. Fixing twice changes nothing, and the result builds for any target.
// RUN: rm -rf %t && mkdir %t && cp %s %t/forms.cu
// RUN: memlift fix --eager --simplest --require-same --rules=swizzle-tile %t/forms.cu
// RUN: grep -v '^ *// \(CHECK\|RUN\|memlift\)' %t/forms.cu | FileCheck %s
// RUN: memlift lint --eager --simplest --rules=swizzle-tile,pad-tile %t/forms.cu
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -c %t/forms.cu -o %t/forms.o
#include <cassert>
#include <cuda_fp16.h>

constexpr int T = 32;
#define FLOAT4(x) (reinterpret_cast<float4 *>(&(x))[0])
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

// CHECK-LABEL: void transpose(
// CHECK: static_assert({{.*}}T
// CHECK: // Every access to tile has to go through memlift::swizzled<4, 128>.
// CHECK-NEXT: __shared__ __align__(128) float tile[T][T];
// CHECK: memlift::swizzled<4, 128>(tile[y][threadIdx.x]) = in[y * T + threadIdx.x];
// CHECK: = (memlift::swizzled<4, 128>(tile[threadIdx.x][y])) + sizeof(tile);
// memlift-launch: transpose<<<1, dim3(32, 8)>>>(data(1024), zeros(1024))
__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[T][T];
  for (int y = threadIdx.y; y < T; y += 8)
    tile[y][threadIdx.x] = in[y * T + threadIdx.x];
  __syncthreads();
  for (int y = threadIdx.y; y < T; y += 8)
    out[y * T + threadIdx.x] = (tile[threadIdx.x][y]) + sizeof(tile);
}

// Tiles of two types, with rows of run-time length, carved from one array. Two launches end in a part of a line.
// CHECK-LABEL: void carved(
// CHECK: float *rows = pool, *end = pool + blockDim.x * d;
// CHECK: memlift::swizzled<4>(*p) = in[p - pool];
// CHECK: memlift::swizzled<4>(order[threadIdx.x]) = threadIdx.x * 7 % blockDim.x;
// CHECK: sum += memlift::swizzled<4>(rows[memlift::swizzled<4>(order[threadIdx.x]) * 0 + threadIdx.x * d + x]);
// memlift-launch: carved<<<1, 32, 32*64*4 + 32*2>>>(data(32*64), 64, zeros(32))
// memlift-launch: carved<<<1, 64, 64*32*4 + 64*2>>>(data(64*32), 32, zeros(64))
// memlift-launch: carved<<<1, 23, 23*13*4 + 23*2>>>(data(23*13), 13, zeros(23))
__global__ void carved(const float *in, int d, float *out) {
  extern __shared__ float pool[];
  float *rows = pool, *end = pool + blockDim.x * d;
  short *order = reinterpret_cast<short *>(end);
  for (float *p = rows + threadIdx.x; p < end; p += blockDim.x)
    *p = in[p - pool];
  order[threadIdx.x] = threadIdx.x * 7 % blockDim.x;
  __syncthreads();
  float sum = order[blockDim.x - 1 - threadIdx.x];
  for (int x = 0; x < d; ++x)
    sum += rows[order[threadIdx.x] * 0 + threadIdx.x * d + x];
  out[threadIdx.x] = sum;
}

// A vector stays whole, and a macro's argument gets parentheses for the comma.
// CHECK-LABEL: void vectors(
// CHECK: __shared__ __align__(128) float s[T * T];
// CHECK: memlift::swizzled<16, 128>(FLOAT4(s[threadIdx.x * T + i])) = in[
// CHECK: LARGER((memlift::swizzled<16, 128>(s[threadIdx.x])), 1.0f)
// CHECK: memlift::swizzled<16, 128>(quads[threadIdx.x * 8]).y
// memlift-launch: vectors<<<1, 32>>>(data(256), zeros(32))
__global__ void vectors(const float4 *in, float *out) {
  __shared__ __align__(16) float s[T * T];
  for (int i = 0; i < T; i += 4)
    FLOAT4(s[threadIdx.x * T + i]) = in[threadIdx.x * 8 + i / 4];
  __syncthreads();
  const float4 *quads = reinterpret_cast<const float4 *>(s);
  out[threadIdx.x] = LARGER(s[threadIdx.x], 1.0f) + quads[threadIdx.x * 8].y;
}

// The functions of the toolkit, and those that serve other memory too, are given the swizzled address.
// CHECK: float get(const float *from) { return *from; }
// CHECK-LABEL: void calls(
// CHECK: memlift::swizzled<4, 128>(halves[threadIdx.x][i]) = in[i];
// CHECK: memlift::swizzled<4, 128>(halves[threadIdx.x][1]) += memlift::swizzled<4, 128>(halves[threadIdx.x][2]);
// CHECK: out[T] = memlift::swizzled<4, 128>(sums[threadIdx.x * T]) = 1;
// CHECK: atomicAdd(&memlift::swizzled<4, 128>(sums[threadIdx.x * T]), memlift::swizzled<4, 128>(halves[threadIdx.x][1]));
// CHECK: get(memlift::swizzled_address<4, 128>(sums + threadIdx.x * T)) + get(in);
__device__ float get(const float *from) { return *from; }
// memlift-launch: calls<<<1, 32>>>(data(64), zeros(33))
__global__ void calls(const float *in, float *out) {
  __shared__ half halves[T][64];
  __shared__ float sums[T * T];
  for (int i = 0; i < 3; ++i)
    halves[threadIdx.x][i] = in[i];
  halves[threadIdx.x][1] += halves[threadIdx.x][2];
  out[T] = sums[threadIdx.x * T] = 1;
  __syncthreads();
  atomicAdd(&sums[threadIdx.x * T], halves[threadIdx.x][1]);
  __syncthreads();
  out[threadIdx.x] = get(sums + threadIdx.x * T) + get(in);
}

// A pointer that is also indexed, or compared, keeps its value, so the function changes.
// CHECK: return memlift::swizzled<4, 128>(*row) + memlift::swizzled<4, 128>(row[5]);
// CHECK: return one == first ? 0 : memlift::swizzled<4, 128>(*one);
// CHECK-LABEL: void pinned(
// CHECK: float &own = s[threadIdx.x][0];
// CHECK: memlift::swizzled<4, 128>(own) =
// CHECK: memlift::swizzled<4, 128>((&own)[5]) =
// CHECK: pair(s[threadIdx.x]) + unlessFirst(&own, s[0]);
static __device__ float pair(const float *row) { return *row + row[5]; }
static __device__ float unlessFirst(const float *one, const float *first) { return one == first ? 0 : *one; }
// memlift-launch: pinned<<<1, 32>>>(data(64), zeros(32))
__global__ void pinned(const float *in, float *out) {
  __shared__ float s[T][T];
  float &own = s[threadIdx.x][0];
  own = in[threadIdx.x];
  (&own)[5] = in[T + threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = pair(s[threadIdx.x]) + unlessFirst(&own, s[0]);
}

// CHECK-LABEL: void matrices(
// CHECK: "r"(memlift::swizzled_address<16, 128>(base + threadIdx.x * 128))
// memlift-launch: matrices<<<1, 32>>>(data(256), zeros(32))
__global__ void matrices(const uint4 *in, unsigned *out) {
  __shared__ uint4 s[256];
  for (int i = threadIdx.x; i < 256; i += 32)
    s[i] = in[i];
  __syncthreads();
  const unsigned base = __cvta_generic_to_shared(s);
  unsigned a, b, c, d;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "r"(base + threadIdx.x * 128));
  out[threadIdx.x] = a + 3 * b + 5 * c + 7 * d;
}

// The loop's own iterator has no text.
// CHECK-LABEL: void ranges(
// CHECK: for (float &each : s[threadIdx.x])
// CHECK-NEXT: memlift::swizzled<4, 128>(each) =
// memlift-launch: ranges<<<1, 32>>>(data(1024), zeros(32))
__global__ void ranges(const float *in, float *out) {
  __shared__ float s[T][T];
  int next = threadIdx.x * T;
  for (float &each : s[threadIdx.x])
    each = in[next++];
  __syncthreads();
  out[threadIdx.x] = s[3][threadIdx.x];
}

// Dynamic memory that a class hands out, in two instantiations, which get one piece.
// CHECK-LABEL: void handedOut(
// CHECK: memlift::swizzled<8>(s[threadIdx.x * T + i]) = in[i];
template <class E> struct SharedMemory {
  __device__ operator E *() {
    extern __shared__ int words[];
    return reinterpret_cast<E *>(words);
  }
};
// memlift-launch: handedOut<float><<<1, 32, 4096>>>(data(32), zeros(32))
// memlift-launch: handedOut<double><<<1, 32, 8192>>>(data(32), zeros(32))
template <class E> __global__ void handedOut(const E *in, E *out) {
  E *s = SharedMemory<E>();
  for (int i = 0; i < T; ++i)
    s[threadIdx.x * T + i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];
}
template __global__ void handedOut(const float *, float *);
template __global__ void handedOut(const double *, double *);

// A keyword stays a word of its own, and an assertion may print the new text.
// CHECK-LABEL: void tight(
// CHECK: assert((memlift::swizzled<4, 128>(*own)) == 0);
// CHECK: else memlift::swizzled<4, 128>(*own) = 2;
// memlift-launch: tight<<<1, 32>>>(zeros(32))
__global__ void tight(int *out) {
  __shared__ int s[T * T];
  int *own = s + threadIdx.x * T;
  *own = 0;
  assert(*own == 0);
  if (threadIdx.x % 2) *own = 1; else*own = 2;
  __syncthreads();
  out[threadIdx.x] = s[(31 - threadIdx.x) * T];
}

// The cast chooses how wide the atomic is.
// CHECK-LABEL: void castAtomic(
// CHECK-NEXT: static_assert({{.*}}sizeof(Counter) == 4,
using Counter = unsigned;
// memlift-launch: castAtomic<<<1, 32>>>(zeros(32))
__global__ void castAtomic(int *out) {
  __shared__ int s[T * T];
  s[threadIdx.x * T] = 0;
  atomicAdd(reinterpret_cast<Counter *>(&s[threadIdx.x * T]), threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = s[(31 - threadIdx.x) * T];
}
