// A copy on which the instantiations agree is rewritten, whatever its neighbours do.
// RUN: rm -rf %t && mkdir %t && cp %s %t/instantiations.cu
// RUN: memlift fix --eager --simplest --require-same --rules=async-copy %t/instantiations.cu
// RUN: grep -v '^ *//' %t/instantiations.cu | FileCheck %s

// CHECK-LABEL: void mixed(
// CHECK: memlift::copy_async(agreed[t], in[t]);
// CHECK-NEXT: converted[t] = other[t];
// CHECK-NEXT: narrow[t] = other[3 * t];
// CHECK-NEXT: memlift::wait_copies();
// memlift-launch: mixed<float><<<1, 32>>>(data(32), data(96), zeros(32))
// memlift-launch: mixed<short><<<1, 32>>>(data(32), data(96), zeros(32))
template <class T> __global__ void mixed(const float *in, const T *other, float *out) {
  __shared__ float agreed[32], converted[32];
  __shared__ T narrow[32];
  const int t = threadIdx.x;
  agreed[t] = in[t];
  converted[t] = other[t];
  narrow[t] = other[3 * t];
  __syncthreads();
  out[t] = agreed[31 - t] + converted[31 - t] + narrow[31 - t];
}
template __global__ void mixed(const float *, const float *, float *);
template __global__ void mixed(const float *, const short *, float *);

// A branch that no instantiation has yet may still write the source, or the tile.
// CHECK-LABEL: void consumes(
// CHECK-NOT: memlift::
template <bool Clears> __global__ void consumes(float *in, float *out) {
  __shared__ float s[32];
  s[threadIdx.x] = in[threadIdx.x];
  if constexpr (Clears) in[threadIdx.x] = 0;
  __syncthreads();
  out[threadIdx.x] = s[31 - threadIdx.x];
}
template __global__ void consumes<false>(float *, float *);

template <bool Clears> __global__ void overwrites(const float *in, float *out) {
  __shared__ float s[32];
  s[threadIdx.x] = in[threadIdx.x];
  if constexpr (Clears) s[threadIdx.x] = 0;
  __syncthreads();
  out[threadIdx.x] = s[31 - threadIdx.x];
}
template __global__ void overwrites<false>(const float *, float *);
