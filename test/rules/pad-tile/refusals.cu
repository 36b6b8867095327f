// Each tile is left alone, with its reason, whatever the options.
// RUN: memlift lint --eager --simplest --missed --rules=memlift-pad-tile %s 2>&1 | FileCheck %s
#include <mma.h>

constexpr int T = 32;
#define X threadIdx.x
#define Y threadIdx.y
#define TURN(s) s[Y][X] = in[Y * T + X]; __syncthreads(); out[Y * T + X] = s[X][Y]
#define KERNEL(name) __global__ void name(const float *in, float *out, int n)

KERNEL(noConflicts) {
  // CHECK: :[[@LINE+1]]:{{.*}} its accesses have no bank conflicts (in
  __shared__ float s[T][T];
  s[Y][X] = in[X];
  __syncthreads();
  for (int k = 0; k < T; ++k)
    out[X] += s[Y][k] * s[k][X];
}

KERNEL(swizzled) {
  // CHECK: :[[@LINE+1]]:{{.*}} its accesses have no bank conflicts (in
  __shared__ float s[T][T];
  s[Y][X ^ Y] = in[X];
  __syncthreads();
  out[X] = s[X][X ^ Y];
}

KERNEL(secondRowAsWhole) {
  // CHECK: :[[@LINE+1]]:{{.*}} an access can run over the end of a row
  __shared__ float s[T][T];
  s[1][n + X] = in[X];
  __syncthreads();
  out[X] = s[X][Y];
}

KERNEL(nextRow) {
  // CHECK: :[[@LINE+1]]:{{.*}} an access can run over the end of a row
  __shared__ float s[T + 1][T];
  TURN(s);
  out[X] += s[Y][X % T + 1];
}

KERNEL(straddling) {
  // CHECK: :[[@LINE+1]]:{{.*}} an access can run over the end of a row
  __shared__ __align__(16) float s[T][34];
  TURN(s);
  out[X] += reinterpret_cast<float4 *>(&s[X % 8 * 2][32])->w;
}

KERNEL(otherShape) {
  // CHECK: :[[@LINE+1]]:{{.*}} an access can run over the end of a row
  __shared__ float s[T][T];
  TURN(s);
  out[X] += reinterpret_cast<float *>(s[1])[X + Y * 2 - 1];
}

KERNEL(measured) {
  // CHECK: :[[@LINE+1]]:{{.*}} 's' is used other than to reach an element
  __shared__ float s[T][T];
  TURN(s);
  out[0] = sizeof(s);
}

KERNEL(measuredAlias) {
  // CHECK: :[[@LINE+1]]:{{.*}} 'alias' is used other than to reach an element
  __shared__ float s[T][T];
  auto &alias = s;
  TURN(alias);
  out[0] = sizeof(alias[0]);
}

KERNEL(distance) {
  // CHECK: :[[@LINE+1]]:{{.*}} 's' is used other than to reach an element
  __shared__ float s[T][T];
  TURN(s);
  out[0] = &s[1][0] - &s[0][0];
}

KERNEL(distanceInLambda) {
  // CHECK: :[[@LINE+1]]:{{.*}} 's' is used other than to reach an element
  __shared__ float s[T][T];
  TURN(s);
  const auto row = [&](int r) { return &s[r][0]; };
  out[0] = *row(2) + (row(1) - row(0));
}

KERNEL(rangeFor) {
  // CHECK: :[[@LINE+1]]:{{.*}} an address cannot be followed
  __shared__ float s[T][T];
  TURN(s);
  for (float each : s[X])
    out[X] += each;
}

KERNEL(eitherTile) {
  // CHECK-COUNT-2: :[[@LINE+1]]:{{.*}} an access may reach other memory too
  __shared__ float s[T][T], t[T][T];
  float(*chosen)[T] = n ? s : t;
  TURN(chosen);
}

KERNEL(castRows) {
  // CHECK: :[[@LINE+1]]:{{.*}} an address cannot be followed
  __shared__ float s[T][T];
  TURN(((float(*)[T])s));
}

KERNEL(cleared) {
  // CHECK: :[[@LINE+1]]:{{.*}} whose footprint memlift does not know
  __shared__ float s[T][T];
  memset(&s[0][0], 0, 4096);
  TURN(s);
}

__device__ void unseen(float *);
KERNEL(escapes) {
  // CHECK: :[[@LINE+1]]:{{.*}} its address is stored, or goes to a function
  __shared__ float s[T][T];
  TURN(s);
  unseen(s[0]);
}

KERNEL(inactive) {
  // CHECK: :[[@LINE+1]]:{{.*}} 's' is used in code that this build leaves out
  __shared__ float s[T][T];
  TURN(s);
#ifdef DUMP
  out[X] = s[0][X * T];
#endif
}

template <int C> __device__ float last(float (*rows)[C]) { return rows[X][C - 1]; }
KERNEL(deduced) {
  // CHECK: :[[@LINE+1]]:{{.*}} a type whose length is deduced
  __shared__ float s[T][T];
  TURN(s);
  out[X] += last(s);
}

__device__ float whole(const float (&all)[T * T]) { return all[X % T * T]; }
template <int N> static __device__ float share(const float (&all)[N]) { return all[X % T * T] / N; }
KERNEL(flatReference) {
  // CHECK-COUNT-2: :[[@LINE+1]]:{{.*}} an array type, whose bound would not match
  __shared__ float s[T * T], t[T * T];
  s[X] = in[X], t[X] = in[Y];
  __syncthreads();
  out[X] = whole(s) + share(t);
}

KERNEL(autoWithBound) {
  // CHECK: :[[@LINE+1]]:{{.*}} a type whose length is deduced
  __shared__ float s[T][T];
  auto(*rows)[T] = s;
  TURN(rows);
}

__device__ float down(const float *p) { return p[X % T * T]; }
KERNEL(sharedFunction) {
  // CHECK: :[[@LINE+1]]:{{.*}} the row length is spelled in 'down'
  __shared__ float s[T][T];
  TURN(s);
  out[X] += down(s[0]) + down(in);
}

#define CELL(r, c) s[(r) * T + (c)]
KERNEL(inMacro) {
  // CHECK: :[[@LINE+1]]:{{.*}} inside a macro
  __shared__ float s[T * T];
  CELL(Y, X) = in[X];
  __syncthreads();
  out[X] = CELL(X, Y);
}

#define COPY(i) s[i] = in[i]
KERNEL(argumentUsedTwice) {
  // CHECK: :[[@LINE+1]]:{{.*}} inside a macro
  __shared__ float s[T * T];
  COPY(Y * T + X);
  __syncthreads();
  out[X] = s[X * T + Y];
}

#define WITH_LAUNCH(C)                                                                                                 \
  KERNEL(made) { __shared__ float s[T][C]; TURN(s); }                                                                  \
  void launch(float *data) { made<<<1, dim3(C, T)>>>(data, data, 0); }
// CHECK: :[[@LINE+1]]:{{.*}} inside a macro
WITH_LAUNCH(32)

KERNEL(dynamic) {
  // CHECK: :[[@LINE+1]]:{{.*}} it is in dynamic shared memory
  extern __shared__ float rest[];
  rest[X * T + Y] = in[X];
  __syncthreads();
  out[X] = rest[Y * T + X];
}

KERNEL(besideDynamic) {
  // CHECK: :[[@LINE+1]]:{{.*}} the kernel may have dynamic shared memory
  __shared__ float s[T][T];
  extern __shared__ float more[];
  TURN(s);
  out[X] += more[X];
}

KERNEL(full) {
  // CHECK: :[[@LINE+1]]:{{.*}} would pass the 48 KB
  __shared__ float s[12 * T][T];
  s[X][Y % T] = in[X];
  __syncthreads();
  out[X] = s[X][0];
}

// CHECK: :[[@LINE+1]]:{{.*}} it is declared outside the kernel
__shared__ float outside[T][T];
KERNEL(global) { TURN(outside); }

KERNEL(alreadyAsync) {
  // CHECK: :[[@LINE+1]]:{{.*}} it is filled asynchronously already
  __shared__ float s[T][T];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(unsigned(__cvta_generic_to_shared(&s[Y][X]))), "l"(in));
  out[X] = s[X][Y];
}

using namespace nvcuda;
__global__ void packedFragment(const half *in, float *out) {
  // CHECK: :[[@LINE+1]]:{{.*}} a wmma stride is not the length of a row
  __shared__ half s[16][64];
  s[X % 16][X / 16 % 64] = in[X];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::load_matrix_sync(a, &s[0][0], 16);
}

__global__ void fragmentOverRowEnd(const half *in, float *out) {
  // CHECK: :[[@LINE+1]]:{{.*}} an access can run over the end of a row
  __shared__ half s[32][40];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::load_matrix_sync(a, &s[0][32], 40);
}

__global__ void offsetInAssembly(unsigned *out) {
  // CHECK: :[[@LINE+1]]:{{.*}} whose footprint memlift does not know
  __shared__ unsigned s[T][T];
  asm("ld.shared.b32 %0, [%1+128];" : "=r"(out[X]) : "r"(unsigned(__cvta_generic_to_shared(&s[X][0]))));
}
