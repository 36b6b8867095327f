// A macro that is one assignment is written out by one level. Any other stays.
// RUN: rm -rf %t && mkdir %t && cp %s %t/macros.cu
// RUN: not memlift lint --eager --simplest --rules=async-copy %s 2>&1 | not grep "in 'kept'"
// RUN: memlift fix --eager --simplest --require-same --rules=async-copy %t/macros.cu
// RUN: grep -v '^ *//' %t/macros.cu | FileCheck %s

#define FLOAT4(x) (reinterpret_cast<float4 *>(&(x))[0])
#define COPY(to, from) to = from
#define COPY4(to, from) (FLOAT4(to) = FLOAT4(from))
#define LOAD_ROW(row, shift)                                                                                           \
  c[row][t] = t-shift < n ? __ldg(&in[t-shift])                                                                        \
                          : 1.0f

// CHECK-LABEL: void written_out(
// CHECK: memlift::copy_async(a[t], in[min(t, n)]);
// CHECK-NEXT: memlift::copy_async(FLOAT4(b[4 * t]), FLOAT4(in[4 * t]));
// CHECK-NEXT: memlift::copy_async_or(c[0][t], t- -1 < n ? &in[t- -1] : nullptr, 1.0f);
// memlift-launch: written_out<<<1, 32>>>(data(128), 20, zeros(32))
__global__ void written_out(float *in, int n, float *out) {
  __shared__ __align__(16) float a[32], b[128], c[1][32];
  const int t = threadIdx.x;
  COPY(a[t], in[min(t, n)]);
  COPY4(b[4 * t], in[4 * t]);
  LOAD_ROW(0, -1);
  __syncthreads();
  out[t] = a[31 - t] + b[127 - t] + c[0][31 - t];
}

#ifndef DEFAULT_COPY
#define DEFAULT_COPY(to, from) to = from
#endif
#ifdef SCALED
#define CHOSEN_COPY(to, from) to = 2 * from
#else
#define CHOSEN_COPY(to, from) to = from
#endif
#define PASTED_COPY(name) name##_tile[threadIdx.x] = name[threadIdx.x]
#define RUN(statement) statement
#ifdef GIVEN_COPY
#else
#define GIVEN_COPY(to, from) to = from
#endif
// Written out, these would hand their arguments on unexpanded.
#define AT(row, column) d[row][column]
#define CORNER 0, threadIdx.x
#define PUT(place, from) AT(place) = from
#define TILE_OF(number) tile##number
#define CHOSEN 1
#define PUT_IN(number, from) TILE_OF(number)[threadIdx.x] = from

// CHECK-LABEL: void kept(
// CHECK-NOT: memlift::
__global__ void kept(const float *in, float *out) {
  __shared__ float a[32], b[32], c[32], d[1][32], e[32], in_tile[32], tile1[32];
  DEFAULT_COPY(a[threadIdx.x], in[threadIdx.x]);
  __syncthreads();
  PASTED_COPY(in);
  __syncthreads();
  RUN(c[threadIdx.x] = in[threadIdx.x]);
  __syncthreads();
  CHOSEN_COPY(b[threadIdx.x], in[threadIdx.x]);
  __syncthreads();
  GIVEN_COPY(e[threadIdx.x], in[threadIdx.x]);
  __syncthreads();
  PUT(CORNER, in[threadIdx.x]);
  __syncthreads();
  PUT_IN(CHOSEN, in[threadIdx.x]);
  __syncthreads();
  *out = a[1] + b[1] + c[1] + d[0][1] + e[1] + in_tile[1] + tile1[1];
}
