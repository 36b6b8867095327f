// What a body may hold.
// RUN: rm -rf %t && mkdir %t && cp %s %t/bodies.cu
// RUN: memlift fix --eager --simplest --require-same --rules=run-ahead --set=batch=4 %t/bodies.cu -- -arch=sm_80 -Werror all-warnings
// RUN: grep -v '^ *//' %t/bodies.cu | FileCheck %s

#include <cuda_fp16.h>

// CHECK-LABEL: void guarded(
// CHECK:   x_t = x[at];
// CHECK-NEXT: } else {
// CHECK-NEXT:   if (h < 0) return;
// CHECK-NEXT: }
// CHECK-NEXT: if (t <= 8) w_t = w[t * 8 + threadIdx.x];
// CHECK: if (h >= 0 && h < rows) {
// CHECK-NEXT:   sum += x_t;
// memlift-launch: guarded<<<1, 8>>>(data(7*8), data(9*8), zeros(8), 11, 7)
__global__ void guarded(const float *x, const float *w, float *y, int n, int rows) {
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    const int h = t - 2;
    if (h >= 0 && h < rows) {
      const int at = h * 8 + threadIdx.x;
      sum += x[at];
    } else if (h < 0) {
      continue;
    }
    sum += t > 8 ? 1.0f : w[t * 8 + threadIdx.x];
  }
  y[threadIdx.x] = sum;
}

// The table has no bounds, so each of its addresses is tested.
// CHECK-LABEL: void gather(
// CHECK: if (id >= 0) table_t.at(table[id], others);
// memlift-launch: gather<<<1, 8>>>(indices(88, 50) or {-1}, data(50), zeros(88), 11)
// memlift-launch: gather<<<1, 1>>>(indices(88, 50), data(88), alias(1), 11)
__global__ void gather(const int *ids, const float *table, float *y, int n) {
  for (int t = 0; t < n; ++t) {
    const int id = ids[t * 8 + threadIdx.x];
    y[t * 8 + threadIdx.x] = id < 0 ? 0.0f : table[id];
  }
}

// CHECK-LABEL: void in_place(
// CHECK: y[i] = y_i * (x_i + 1);
// memlift-launch: in_place<<<1, 8>>>(data(77), data(77), 77)
// memlift-launch: in_place<<<1, 1>>>(data(78), alias(0, 1), 77)
__global__ void in_place(const float *x, float *y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] *= x[i] + 1;
}

// Where `z` is `y`, the load has to see the store before it.
// CHECK-LABEL: void after_store(
// CHECK: [&](int i, memlift::stream_place<const int> &z_i) {
// memlift-launch: after_store<<<1, 8>>>(zeros(77), data(77), zeros(8), 77)
// memlift-launch: after_store<<<1, 8>>>(data(77), alias(0), zeros(8), 77)
__global__ void after_store(int *y, const int *z, int *sums, int n) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    y[i] = sum;
    sum += z[i] + 1;
  }
  sums[threadIdx.x] = sum;
}

struct Rows {
  const float *data;
  int pitch;
  __device__ const float &operator()(int row, int column) const { return data[row * pitch + column]; }
};
__device__ float2 both(const float *p) { return make_float2(p[0], p[8]); }
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
// CHECK-LABEL: void helpers(
// CHECK: x_t = both(x + i);
// CHECK-NEXT: rows_t = rows(t, threadIdx.x);
// CHECK-NEXT: x_t2 = __ldg(&x[i]);
// CHECK-NEXT: points_z = points[i].z;
// CHECK: top = LARGER(top, rows_t) -
// memlift-launch: helpers<<<1, 8>>>({data(88), 8}, data(96), data(88), zeros(8), 11)
__global__ void helpers(Rows rows, const float *x, const float4 *points, float *y, int n) {
  float top = 0;
  for (int t = 0; t < n; ++t) {
    const int i = t * 8 + threadIdx.x;
    const float2 pair = both(x + i);
    top = LARGER(top, rows(t, threadIdx.x)) - pair.x * pair.y + __ldg(&x[i]) + points[i].z;
  }
  y[threadIdx.x] = top;
}

// CHECK-LABEL: void added(
// CHECK: [&](int i, T &a_i, T &b_i) {
// CHECK: y[i] = a_i + b_i + T(float(a_i));
// memlift-launch: added<half><<<1, 8>>>(data(77), data(77), zeros(77), 77)
// memlift-launch: added<double><<<1, 8>>>(data(77), data(77), zeros(77), 77)
template <class T> __global__ void added(const T *a, const T *b, T *y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] = a[i] + b[i] + T(float(a[i]));
}
template __global__ void added(const half *, const half *, half *, int);
template __global__ void added(const double *, const double *, double *, int);

// CHECK-LABEL: void counted(
// CHECK: atomicAdd(&bins[keys_i], 1);
// memlift-launch: counted<<<1, 8>>>(indices(77, 5), zeros(5), 77)
__global__ void counted(const int *__restrict__ keys, int *__restrict__ bins, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    atomicAdd(&bins[keys[i]], 1);
}

// The threads start at different places, and make equal trips.
// CHECK-LABEL: void barriers(
// CHECK: x_at.at(x[at]);
// CHECK: s[me] = x_at;
// memlift-launch: barriers<<<1, 8>>>(data(88), zeros(88), 11)
// memlift-launch: barriers<<<1, 8>>>(data(96), alias(0, 8), 11)
__global__ void barriers(const float *x, float *y, int n) {
  __shared__ float s[8];
  const int me = threadIdx.x;
  for (int at = me; at < n * 8 + me; at += 8) {
    __syncthreads();
    s[me] = x[at];
    __syncthreads();
    float sum = 0;
    for (int j = 0; j <= me; ++j)
      sum += s[j];
    y[at] = sum;
  }
}

// CHECK-LABEL: void inner_block(
// CHECK:      int &x_i) {
// CHECK-NEXT: {
// CHECK-NEXT:   const int at = 2 * i;
// CHECK-NEXT:   x_i = x[at];
// CHECK-NEXT: }{{$}}
// memlift-launch: inner_block<<<1, 8>>>(data(153), zeros(77), 77)
__global__ void inner_block(const int *__restrict__ x, int *__restrict__ y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    {
      const int at = 2 * i;
      y[i] = x[at];
    }
  }
}

// CHECK-LABEL: void bumped(
// CHECK:   p_t = *p++;
// CHECK-NEXT:   p++;
// CHECK-NEXT: }, [&]
// CHECK-NEXT:   sum = sum * 3 + (p++, p_t);
// memlift-launch: bumped<<<1, 8>>>(data(176), zeros(8), 11)
__global__ void bumped(const int *x, int *y, int n) {
  const int *p = x + threadIdx.x * n * 2;
  unsigned sum = 0;
  for (int t = 0; t < n; ++t) {
    sum = sum * 3 + *p++;
    sum += p++ - x;
  }
  y[threadIdx.x] = sum;
}

template <class T> struct alignas(2 * sizeof(T)) Pair {
  T first, second;
};
template <class T> __device__ Pair<T> load_pair(const T *p) { return *reinterpret_cast<const Pair<T> *>(p); }
// CHECK-LABEL: void unnamed_type(
// CHECK: using x_i_type = memlift::slot_type<decltype(load_pair(x + 2 * int()))>;
// memlift-launch: unnamed_type<<<1, 8>>>(data(154), zeros(8), 77)
__global__ void unnamed_type(const int *x, int *y, int n) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    const auto pair = load_pair(x + 2 * i);
    sum += pair.first ^ pair.second;
  }
  y[threadIdx.x] = sum;
}

// nvcc would move each product to its load, in the last batch and under the guard, and then not fuse it.
// CHECK-LABEL: void fused(
// CHECK: y[i] = a_i * 3 + b_i;
// memlift-launch: fused<<<1, 8>>>(data(90), data(90), zeros(90), 90, 5)
__global__ void fused(const double *__restrict__ a, const double *__restrict__ b, double *__restrict__ y, int n, int m) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    if (i % m)
      y[i] = a[i] * 3 + b[i];
}

// Of two products, nvcc fuses the one whose operands come first. A single trip runs in the original order.
// CHECK-LABEL: void two_products(
// CHECK: y[i] = sqrtf(fabsf(a_i)) * u + v * b_i;
// memlift-launch: two_products<<<1, 64>>>(data(64), data(64), zeros(64), 64, 0.3, 0.7)
// memlift-launch: two_products<<<1, 8>>>(data(90), data(90), zeros(90), 90, 0.3, 0.7)
__global__ void two_products(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ y, int n,
                             float u, float v) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] = sqrtf(fabsf(a[i])) * u + v * b[i];
}

#define SCALE 3
// CHECK-LABEL: void operands(
// CHECK:      if (threadIdx.x < 7) {{[{]$}}
// CHECK-NEXT:   const auto
// CHECK:          y[i]= y_i - -x_i;
// CHECK:      {{^  [}]$}}
// CHECK:      y[i] = y_i2 * (SCALE);
// CHECK:      y[i] = y_i3 * (i + 1);
// memlift-launch: operands<<<1, 8>>>(data(77), data(77), 77)
__global__ void operands(const unsigned *x, unsigned *y, int n) {
  if (threadIdx.x < 7)
    for (int i = threadIdx.x; i < n; i += blockDim.x)
      y[i]-=-x[i];
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] *= SCALE;
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] *= (i + 1);
}

// Another instantiation may have a NaN.
// CHECK-LABEL: void negated(
// CHECK: if (!(limit < 3)) x_i = x[i];
// memlift-launch: negated<int><<<1, 8>>>(data(77), zeros(77), 5, 77)
template <class T> __global__ void negated(const int *__restrict__ x, int *__restrict__ y, T limit, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] = limit < 3 ? 0 : x[i];
}
template __global__ void negated(const int *, int *, int, int);
