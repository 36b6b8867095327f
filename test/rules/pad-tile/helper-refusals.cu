// A template argument is not changed if it may do more than give the row length, and a member or a condition is not
// known if a run or a build may change it.
// RUN: memlift lint --eager --simplest --missed --rules=memlift-pad-tile %s 2>&1 | FileCheck %s --implicit-check-not=warning:
#define X threadIdx.x
#define Y threadIdx.y

template <int P> struct Rows {
  static constexpr int Length = P;
  static __device__ int at(int row, int column) { return row * P + column; }
};
template <int P> struct Special {
  static __device__ int at(int row, int column) { return row * P + column; }
};
template <> struct Special<33> {
  static __device__ int at(int row, int column) { return column; }
};
template <int P> struct Elsewhere {
  static __device__ int at(int row, int column) { return row * P + column; }
};
#ifdef OTHER
template <> __device__ int Elsewhere<33>::at(int row, int column) { return column; }
#endif
template <int P> struct Wraps {
  static constexpr int Length = P;
  static __device__ int at(int row, int column) { return row * P + (column + 1) % Length; }
};

template <class L> __device__ float column(const float *s) { return s[L::at(X % 32, Y % 32)]; }
template <class L> __device__ float scaled(const float *s) { return s[L::at(X % 32, Y % 32)] * L::Length; }
#define LENGTH L::Length
template <class L> __device__ float byMacro(const float *s) { return s[L::at(X % 32, Y % 32)] * LENGTH; }
template <int P> __device__ float counted(const float *s) { return s[X % 32 * P + Y % 32] * P; }

// So that no function can be edited in place.
__global__ void others(const float *in, float *out) {
  *out = column<Rows<32>>(in) + column<Special<32>>(in) + column<Elsewhere<32>>(in) + column<Wraps<32>>(in) + counted<32>(in);
}

#define KERNEL(name) __global__ void name(const float *in, float *out)

KERNEL(readsLength) {
  // CHECK: :[[@LINE+1]]:{{.*}} the row length is spelled in 'at'
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = scaled<Rows<32>>(s);
}

KERNEL(readsLengthInMacro) {
  // CHECK: :[[@LINE+1]]:{{.*}} the row length is spelled in 'at'
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = byMacro<Rows<32>>(s);
}

KERNEL(usesParameterTwice) {
  // CHECK: :[[@LINE+1]]:{{.*}} the row length is spelled in 'counted'
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = counted<32>(s);
}

KERNEL(specialised) {
  // CHECK: :[[@LINE+1]]:{{.*}} the row length is spelled in 'at'
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = column<Special<32>>(s);
}

KERNEL(specialisedInAnotherBuild) {
  // CHECK: :[[@LINE+1]]:{{.*}} the row length is spelled in 'at'
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = column<Elsewhere<32>>(s);
}

KERNEL(methodUsesMember) {
  // CHECK: :[[@LINE+1]]:{{.*}} the row length is spelled in 'at'
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = column<Wraps<32>>(s);
}

template <bool Flat> __device__ float either(const float *s, int i) {
  if constexpr (Flat)
    return s[X];
  else
    return s[i];
}
#define FLAT false

KERNEL(conditionByMacro) {
  // CHECK: :[[@LINE+1]]:{{.*}} in code that this build leaves out
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = either<FLAT>(s, 0) + s[X % 32 * 32];
}

KERNEL(conditionByDirective) {
  // CHECK: :[[@LINE+1]]:{{.*}} in code that this build leaves out
  __shared__ float s[32 * 32];
  s[Y % 32 * 32 + X % 32] = in[X];
  __syncthreads();
  out[X] = s[X % 32 * 32];
  out[X] += either<
#ifdef OTHER
      true
#else
      false
#endif
      >(s, 0);
}

struct Changing {
  int lane = X % 32;
};

KERNEL(memberNotConst) {
  // CHECK: :[[@LINE+1]]:{{.*}} its bank conflicts depend on a member of a struct
  __shared__ float s[32][32];
  Changing own;
  s[Y % 32][X % 32] = in[X];
  __syncthreads();
  out[X] = s[own.lane][0];
}

struct Chosen {
  __device__ Chosen() {}
#ifdef OTHER
  const int lane = X % 64;
#else
  const int lane = threadIdx.x % 32;
#endif
};

KERNEL(memberUnderDirective) {
  // CHECK: :[[@LINE+1]]:{{.*}} its bank conflicts depend on a member of a struct
  __shared__ float s[32][32];
  Chosen own;
  s[Y % 32][X % 32] = in[X];
  __syncthreads();
  out[X] = s[own.lane][0];
}
