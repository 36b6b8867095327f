// The ways of spelling a copy.
// RUN: rm -rf %t && mkdir %t && cp %s %t/forms.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-async-copy %t/forms.cu
// RUN: grep -v '^ *//' %t/forms.cu | FileCheck %s
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -c %t/forms.cu -o %t/forms.o
// RUN: nvcc -arch=sm_80 -ptx %t/forms.cu -o - | FileCheck %s --check-prefix=PTX
// RUN: memlift lint %{tile-rules} --eager --simplest %t/forms.cu

constexpr int T = 32;
#define FLOAT4(x) (reinterpret_cast<float4 *>(&(x))[0])
struct Point {
  float x, y, z;
};
__device__ float4 load4(const float *from) { return *reinterpret_cast<const float4 *>(from); }
__device__ void store4(float *to, float4 value) { *reinterpret_cast<float4 *>(to) = value; }

// memlift-launch: fills<<<1, 32>>>(data(20), data(20), 20, 2.5f, zeros(32))
__global__ void fills(const float *in, const float2 *pairs, int n, float pad, float *out) {
  __shared__ float a[T], b[T], c[T], d[T];
  __shared__ float2 e[T];
  const int t = threadIdx.x;
  // CHECK: memlift::copy_async_or_zero(a[t], t < n ? &in[t] : nullptr);
  a[t] = t < n ? in[t] : 0;
  // CHECK: memlift::copy_async_or_zero(b[t], (t >= n) ? nullptr : &in[t]);
  b[t] = (t >= n) ? 0.0 : in[t];
  // CHECK: memlift::copy_async_or(c[t], t < n ? &in[t] : nullptr, -0.0f);
  c[t] = t < n ? in[t] : -0.0f;
  // CHECK: memlift::copy_async_or(d[t], t < n ? &in[t] : nullptr, pad);
  d[t] = t < n ? in[t] : pad;
  // CHECK: memlift::copy_async_or_zero(e[t], t < n ? &pairs[t] : nullptr);
  e[t] = t < n ? pairs[t] : make_float2(0, 0);
  __syncthreads();
  out[t] = a[t ^ 1] + b[t ^ 2] + copysignf(1, c[t ^ 3]) + d[t ^ 4] + e[t ^ 5].y;
}

// PTX-LABEL: .entry _Z5sizes
// PTX-DAG: cp.async.ca.shared.global {{.*}}, 8;
// PTX-DAG: cp.async.ca.shared.global {{.*}}, 4;
// PTX-DAG: cp.async.cg.shared.global {{.*}}, 16;
// memlift-launch: sizes<<<1, 32>>>(data(128), data(32), data(32, 1), zeros(32))
__global__ void sizes(float *in, const double *wide, const Point *points, float *out) {
  __shared__ __align__(16) float a[4 * T], b[4 * T];
  __shared__ double c[T];
  __shared__ Point d[T];
  __shared__ float e[T];
  const int t = threadIdx.x;
  // CHECK: memlift::copy_async(FLOAT4(a[4 * t]),
  // CHECK-NEXT: FLOAT4(in[4 * t]));
  FLOAT4(a[4 * t]) =
      FLOAT4(in[4 * t]);
  // CHECK: memlift::copy_async(*reinterpret_cast<float4 *>(&b[4 * t]), *reinterpret_cast<const float4 *>(in + 4 * t));
  store4(&b[4 * t], load4(in + 4 * t));
  // CHECK: memlift::copy_async(c[t], wide[t]);
  c[t] = __ldg(&wide[t]);
  // CHECK: memlift::copy_async(d[t], points[t]);
  d[t] = points[t];
  // CHECK: memlift::copy_async(e[t], t & 1 ? points[t].x : points[t].y);
  e[t] = t & 1 ? points[t].x : points[t].y;
  __syncthreads();
  out[t] = a[3 * t] + b[127 - t] + c[t ^ 1] + d[t ^ 2].z + e[t ^ 3];
}

// Its one caller waits, so it is changed in place.
// CHECK: void fill_row(
// CHECK-NEXT: memlift::copy_async(to[threadIdx.x], from[threadIdx.x]);
__device__ void fill_row(int *to, const int *from) {
  to[threadIdx.x] = from[threadIdx.x];
}

// It also moves data out of shared memory, so the copy into it gets a function of its own.
// CHECK: void move(
// CHECK-NEXT: to[threadIdx.x] = from[threadIdx.x];
// CHECK: template <class V> __device__ void move_async(
// CHECK-NEXT: memlift::copy_async(to[threadIdx.x], from[threadIdx.x]);
template <class V> __device__ void move(V *to, const V *from) {
  to[threadIdx.x] = from[threadIdx.x];
}

// memlift-launch: callees<<<1, 32>>>(data(96), zeros(32))
__global__ void callees(const int *in, int *out) {
  __shared__ int a[T], b[T], c[T];
  fill_row(a, in);
  // CHECK: move_async(b, in + T);
  move(b, in + T);
  // CHECK: auto last = [&](int i) { memlift::copy_async(c[i], in[2 * T + i]); };
  auto last = [&](int i) { c[i] = in[2 * T + i]; };
  last(threadIdx.x);
  __syncthreads();
  // CHECK: move(out, b);
  move(out, b);
  out[threadIdx.x] += a[threadIdx.x ^ 1] - c[threadIdx.x ^ 2];
}
