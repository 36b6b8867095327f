// Each tile has bank conflicts, and an access that a swizzle would miss or split.
// RUN: memlift lint --eager --simplest --missed --rules=swizzle-tile %s 2>&1 | FileCheck %s --implicit-check-not=warning
#include <cstdio>
#include <mma.h>

#define X threadIdx.x
#define TURN(s) for (int i = 0; i < 32; ++i) put(s[X * 32 + i], in[i]); __syncthreads(); out[X] = get(s[X])
#define KERNEL(name) __global__ void name(const float *in, float *out, int n)
static __device__ void put(float &to, float value) { to = value; }
static __device__ float get(const float &from) { return from; }
extern __device__ void unseen();

__global__ void ragged(const float *in, float *out) {
  // CHECK: :[[@LINE+1]]:{{.*}} its size is not a multiple of 128 bytes
  __shared__ float s[32 * 32 + 5];
  for (int i = 0; i < 32; ++i) s[X * 32 + i] = in[i];
  __syncthreads();
  out[X] = s[X];
}

KERNEL(fragments) {
  // CHECK: :[[@LINE+1]]:{{.*}} a wmma load or store works out its own addresses
  __shared__ __align__(32) float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums;
  nvcuda::wmma::load_matrix_sync(sums, s, 32, nvcuda::wmma::mem_row_major);
  out[X] = sums.x[0];
}

KERNEL(copiedWhole) {
  // CHECK: :[[@LINE+1]]:{{.*}} whose footprint memlift does not know
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  memcpy(out, s, 256);
}

KERNEL(looseStruct) {
  struct Pair { float first, second; };
  // CHECK: :[[@LINE+1]]:{{.*}} an access is not one aligned piece
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  const Pair both = *reinterpret_cast<Pair *>(s + n);
  out[X] = both.first + both.second;
}

KERNEL(eitherMemory) {
  // CHECK: :[[@LINE+1]]:{{.*}} an access may reach other memory too
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  out[X] = (n ? s : in)[X];
}

KERNEL(assignmentAsReference) {
  // CHECK: :[[@LINE+1]]:{{.*}} the result of an assignment to it is used as a reference
  __shared__ float s[32 * 32];
  float *next = &(s[X * 32] = in[X]) + 1;
  *next = 1;
  __syncthreads();
  out[X] = s[X];
}

KERNEL(inMacro) {
  // CHECK: :[[@LINE+1]]:{{.*}} an address is worked out in '{{put|get}}', whose other callers
  __shared__ float s[32 * 32];
  TURN(s);
  put(out[32], get(in[0]));
}

#define TWICE(place) (place + *(&place + 1))
KERNEL(argumentUsedOtherwise) {
  // CHECK: :[[@LINE+1]]:{{.*}} inside a macro
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  out[X] = TWICE(s[X * 32]);
}

static __device__ float second(const float *row) { return row[1]; }
KERNEL(sharedFunction) {
  // CHECK: :[[@LINE+1]]:{{.*}} an address is worked out in 'second', whose other callers
  __shared__ float s[32 * 32];
  s[X * 32 + 1] = in[X];
  __syncthreads();
  out[X] = second(s + X * 32) + second(in);
}

KERNEL(byValueLoop) {
  // CHECK: :[[@LINE+1]]:{{.*}} where it cannot be edited
  __shared__ float s[32][32];
  s[X][0] = in[X];
  __syncthreads();
  for (const float each : s[X])
    out[X] += each;
}

KERNEL(leftOut) {
  // CHECK: :[[@LINE+1]]:{{.*}} has to hold in every build{{.*}} uses 's'
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
#ifdef TRACE
  out[32] = s[32];
#endif
  out[X] = s[X];
}

KERNEL(secondNameLeftOut) {
  // CHECK: :[[@LINE+1]]:{{.*}} has to hold in every build
  extern __shared__ float s[];
  extern __shared__ int bits[];
  s[X * 32] = in[X];
  __syncthreads();
#ifdef TRACE
  out[32] = bits[32];
#endif
  out[X] = s[X];
}

KERNEL(unseenCode) {
  // CHECK: :[[@LINE+1]]:{{.*}} code that memlift cannot see into may use dynamic shared memory too
  extern __shared__ float s[];
  s[X * 32] = in[X];
  unseen();
  out[X] = s[X];
}

KERNEL(rawAddress) {
  // CHECK: :[[@LINE+1]]:{{.*}} an access whose address cannot be traced may reach it
  extern __shared__ float s[];
  s[X * 32] = in[X];
  __syncthreads();
  float value;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(n));
  out[X] = value;
}

KERNEL(laterStart) {
  // CHECK: :[[@LINE+1]]:{{.*}} may not begin where dynamic shared memory does
  extern __shared__ __align__(64) float aligned[];
  __shared__ float scale;
  aligned[X * 32] = in[X];
  scale = 2;
  __syncthreads();
  out[X] = aligned[X] * scale;
}

KERNEL(noRoom) {
  // CHECK: :[[@LINE+1]]:{{.*}} it could take the kernel past its limit on shared memory
  __shared__ float s[32 * 32];
  __shared__ float scale;
  extern __shared__ float rest[];
  s[X * 32] = in[X];
  scale = rest[X] = 2;
  __syncthreads();
  out[X] = s[X] * scale * rest[31 - X];
}

KERNEL(lambdaByPointer) {
  // CHECK: :[[@LINE+1]]:{{.*}} a function that memlift cannot see into
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  float (*at)(int) = [](int i) { return s[i]; };
  out[X] = at(X) + s[X];
}

KERNEL(methodByPointer) {
  // CHECK: :[[@LINE+1]]:{{.*}} a function that memlift cannot see into
  __shared__ float s[32 * 32];
  struct Local { static __device__ float at(int i) { return s[i]; } };
  s[X * 32] = in[X];
  __syncthreads();
  const auto at = &Local::at;
  out[X] = at(X) + s[X];
}

struct Next { const float *row; float value = row[1]; };
KERNEL(aggregate) {
  // CHECK: :[[@LINE+1]]:{{.*}} a default initialiser in an aggregate uses another member
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  out[X] = Next{s + X}.value;
}

extern __shared__ float everyones[];
static __device__ float own(float value = everyones[X]) { return value; }
KERNEL(defaultArgument) {
  // CHECK: :[[@LINE+1]]:{{.*}} in a default argument or initialiser
  extern __shared__ float s[];
  s[X * 32] = in[X];
  __syncthreads();
  out[X] = own();
}

#define OFFSET 0
template <int Offset> static __device__ float plus(const float *from) { return from[Offset]; }
KERNEL(zeroInThisBuild) {
  // CHECK: :[[@LINE+1]]:{{.*}} an address is worked out in 'plus'
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  out[X] = plus<OFFSET>(&s[X]) + plus<OFFSET>(in);
}

template <int Alignment> KERNEL(chosenStart) {
  // CHECK: :[[@LINE+1]]:{{.*}} may not begin where dynamic shared memory does
  extern __shared__ __align__(Alignment) float chosen[];
  chosen[X * 32] = in[X];
  __syncthreads();
  out[X] = chosen[X];
}
template __global__ void chosenStart<16>(const float *, float *, int);

static constexpr __device__ float element(const float *all, int i) { return all[i]; }
KERNEL(constantFunction) {
  // CHECK: :[[@LINE+1]]:{{.*}} in a constexpr function
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  out[X] = element(s, X);
}

KERNEL(endsWithAnotherTile) {
  // CHECK: :[[@LINE+1]]:{{.*}} begins or ends with an element of another shared array
  __shared__ float s[32 * 32];
  __shared__ int keys[32];
  s[X * 32] = in[X];
  keys[X] = n;
  __syncthreads();
  out[X] = atomicAdd(s + keys[31 - X], 1);
}

#define SHOW(value) printf(#value " = %f\n", value)
KERNEL(printedName) {
  // CHECK: :[[@LINE+1]]:{{.*}} inside a macro
  __shared__ float s[32 * 32];
  s[X * 32] = in[X];
  __syncthreads();
  SHOW(s[X]);
}

// With no conflicts, or none that a swizzle removes, there is nothing to say.
// CHECK-NOT: remark
KERNEL(noConflicts) {
  __shared__ float s[32 * 33];
  s[X * 33] = in[X];
  __syncthreads();
  out[X] = s[X];
}
