// `loads` gives a hint to the loads that stream a hinted store's value in, and not to those of a table.
// RUN: rm -rf %t && mkdir %t && cp %s %t/cs.cu && cp %s %t/l2.cu
// RUN: memlift fix --eager --simplest --rules=store-hint --set loads=cs --require-same %t/cs.cu
// RUN: grep -v '^ *//' %t/cs.cu | FileCheck %s --implicit-check-not=streamed
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -ptx %t/cs.cu -o - | FileCheck %s --check-prefix=CS
// RUN: memlift lint --eager --simplest --rules=store-hint --set loads=cs %t/cs.cu
// RUN: memlift fix --eager --simplest --rules=store-hint --set loads=l2_256 --kernel=row_sums --require-same %t/l2.cu
// RUN: nvcc -arch=sm_80 -ptx %t/l2.cu -o - | FileCheck %s --check-prefix=L2
// RUN: not memlift lint --eager --simplest --rules=store-hint --set loads=cs %s | FileCheck %s --check-prefix=SAID
// RUN: memlift verify %s --against %t/cs.cu --kernel=any_source -- -DSOURCE=Counter | grep "same (cpu"
// RUN: memlift verify %s --against %t/cs.cu --kernel=any_source -- -DSOURCE=Table | grep "same (cpu"
// Only a setting asks for it.
// RUN: memlift fix --eager --rules=store-hint --diff --no-verify %s | FileCheck %s --check-prefix=PLAIN
// PLAIN-NOT: {{^\+.*}}streamed
// PLAIN: {{^\+.*}}memlift::hinted(
// PLAIN-NOT: {{^\+.*}}streamed

// CHECK-LABEL: void lookup(
// CHECK: memlift::hinted<memlift::store::cs>(out[i]) = memlift::streamed(in[i]) + table[ids[i / 4]] * scale[threadIdx.x];
// CS-LABEL: .entry _Z6lookup
// CS: ld.global.cs.b32
// CS: st.global.cs.b32
// memlift-launch: lookup<<<3, 13>>>(37, data(37, 1), indices(10, 5), data(5), data(13), zeros(37))
__global__ void lookup(int n, const float *in, const int *ids, const float *table, const float *scale, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  // SAID-DAG: streams.cu:[[#@LINE+2]]:{{.*}}can have the cache hint 'cs', with 'cs' on a streaming load
  if (i < n)
    out[i] = in[i] + table[ids[i / 4]] * scale[threadIdx.x];
}

// Every size keeps its value and its sign. The output may be the input.
// CHECK-LABEL: void convert(
// CHECK: = i < n ? memlift::streamed(in[i]) / 2 : 1;
// memlift-launch: convert<<<2, 7>>>(11, data(11, 1), zeros(14))
// memlift-launch: convert<<<2, 7>>>(11, data(14), alias(1))
template <class T> __global__ void convert(int n, const T *in, T *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i < n ? in[i] / 2 : 1;
}
template __global__ void convert(int, const signed char *, signed char *);
template __global__ void convert(int, const short *, short *);
template __global__ void convert(int, const double *, double *);

// CHECK-LABEL: void row_sums(
// CHECK: const float4 v = memlift::streamed(in[row * columns + j]);
// L2-LABEL: .entry _Z8row_sums
// L2: ld.global.L2::256B.v4.b32
// memlift-launch: row_sums<<<2, 5>>>(0, data(1), zeros(10))
// memlift-launch: row_sums<<<2, 5>>>(1, data(10), zeros(10))
// memlift-launch: row_sums<<<2, 5>>>(3, data(30), zeros(10))
// memlift-launch: row_sums<<<2, 5>>>(9, data(90), zeros(10))
__global__ void row_sums(int columns, const float4 *in, float *out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float total = 0;
  for (int j = 0; j < columns; ++j) {
    const float4 v = in[row * columns + j];
    total += v.x + v.y + v.z + v.w;
  }
  out[row] = total;
}

// The hinted load is still an lvalue: as a value it would go to another operator, and this copy would not compile.
struct alignas(8) Pair {
  Pair() = default;
  explicit Pair(const Pair &) = default;
  Pair &operator=(const Pair &) = default;
  template <class Other> __device__ void operator=(Other &&other) { first = -other.first; }
  int first, second;
};
// CHECK-LABEL: void overloaded(
// CHECK: pair = memlift::streamed(in[i]);
// CS-LABEL: .entry _Z10overloaded
// CS-NOT: {{isspacep|.local}}
// CS: ld.global.cs.v2.b32
// memlift-launch: overloaded<<<2, 7>>>(data(14), zeros(14))
__global__ void overloaded(const Pair *in, int *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Pair pair;
  pair = in[i];
  out[i] = pair.first;
}

// Another build has an iterator, whose elements are in no global memory.
struct Counter {
  __device__ Counter(const int *) {}
  __device__ int operator[](int i) const { return i; }
};
struct Table {
  __device__ Table(const int *in) : own{in[0], in[1]} {}
  __device__ const int &operator[](int i) const { return own[i % 2]; }
  int own[2];
};
#ifndef SOURCE
#define SOURCE const int *
#endif
// CHECK-LABEL: void any_source(
// CHECK: = memlift::streamed(source[i]);
// memlift-launch: any_source<<<2, 7>>>(data(14), zeros(14))
__global__ void any_source(const int *in, int *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  SOURCE source = in;
  out[i] = source[i];
}

// CHECK-LABEL: void no_spaces(
// CHECK: else memlift::hinted<memlift::store::cs>(*out) = i and memlift::streamed(*in);
// memlift-launch: no_spaces<<<1, 7>>>(data(7), zeros(7))
__global__ void no_spaces(const int *in, int *out) {
  const int i = threadIdx.x;
  in += i, out += i;
  if (i > 5)
    return;
  else*out = i and*in;
}

// These get only the store's hint, and the finding says why.
__constant__ float fixed[64];
// memlift-launch: from_constant<<<2, 32>>>(zeros(64))
__global__ void from_constant(float *out) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  // SAID-DAG: streams.cu:[[#@LINE+1]]:{{.*}}loads=cs does not apply, since its {{value is not loaded|load is not from one array}}
  out[i] = fixed[i];
}

// memlift-launch: from_table<<<2, 32>>>(data(16), zeros(64))
__global__ void from_table(const float *table, float *out) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  // SAID-DAG: streams.cu:[[#@LINE+1]]:{{.*}}does not apply, since its load may be from a table
  out[i] = table[i % 16];
}

// memlift-launch: squared<<<2, 32>>>(data(64), zeros(64))
__global__ void squared(const float *in, float *out) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  // SAID-DAG: streams.cu:[[#@LINE+1]]:{{.*}}does not apply, since the kernel writes 'in', or may load the element twice
  out[i] = in[i] * in[i];
}

// memlift-launch: by_reference<<<2, 32>>>(data(64), zeros(64))
__global__ void by_reference(const float2 *in, float *out) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  // SAID-DAG: streams.cu:[[#@LINE+1]]:{{.*}}does not apply, since its load is not of a whole element
  out[i] = in[i].y;
}

// memlift-launch: polled<<<2, 32>>>(data(64), zeros(64))
__global__ void polled(const volatile int *in, int *out) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  // SAID-DAG: streams.cu:[[#@LINE+1]]:{{.*}}does not apply, since its load is volatile
  out[i] = in[i];
}
