// Text for other builds that cannot matter to a rewrite does not stop it, and needs no assertion.
// RUN: rm -rf %t && mkdir %t && cp %s %t/k.cu
// RUN: memlift fix --eager --simplest --require-same --missed --rules=pipeline,async-copy %t/k.cu | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/k.cu | FileCheck %s --implicit-check-not=static_assert
// RUN: nvcc -arch=sm_80 -DDEBUG -ptx %t/k.cu -o %t/debug.ptx
// SAID-NOT: {{not pipelined|left synchronous}}

#if __CUDA_ARCH__ >= 350
#define LDG(x) __ldg(&(x))
#else
#define LDG(x) (x)
#endif
#ifdef DEBUG
#define ENSURE(x) ((x) ? (void)0 : __trap())
#else
#define ENSURE(x)
#endif
#define X threadIdx.x
#define BOUNDS __launch_bounds__(64)
enum { kUnnamed = 64 };
struct Tag { int id; };
struct Point { float x, y, z; };
struct Particle : Tag, Point {};
__device__ inline float total(const Point &p) { return p.x - p.y + p.z; }
__device__ inline float total(float v) { return v; }

// CHECK-LABEL: BOUNDS old_gpus_return(
// CHECK: memlift::register_pipeline
__global__ void BOUNDS old_gpus_return(const float *in, int n, float *out) {
#if __CUDA_ARCH__ < 700
  return;
#endif
  __shared__ float tile[kUnnamed];
  float sum = 0;
  for (int k = 0; k < n; k += kUnnamed) {
    tile[X] = LDG(in[k + X]);
    __syncthreads();
    sum += tile[63 - X];
    __syncthreads();
  }
  out[X] = sum;
}

// The check stays in the loop, with its semicolon, and the lambda's captures change.
// CHECK-LABEL: BOUNDS checked(
// CHECK: memlift::pipeline
// CHECK-NOT: ENSURE
// CHECK: ENSURE(X < 100);
__global__ void BOUNDS checked(const float *in, int n, float *out) {
  __shared__ float tile[64];
  float sum = 0;
  for (int k = 0; k < n; k += 64) {
    if (X < 64) {
      ENSURE(X < 100);
      tile[X] = in[k + X];
    }
    __syncthreads();
    [&] { sum += tile[63 - X]; }();
    __syncthreads();
  }
  out[X] = sum;
}

// No call here can mean other::load, and no overload of total writes.
namespace other {
__device__ void load(const Point *in, Point *tile, int k) { tile[X] = in[2 * k + X]; }
}
template <int N> static __device__ void load(const Particle *in, Point *tile, int k) { tile[X] = in[k + X]; }
// CHECK: memlift::copy_async(tile[X], static_cast<const Point &>(in[k + X]));
// CHECK-LABEL: BOUNDS overloads(
// CHECK: memlift::pipeline
template <int N> __global__ void BOUNDS overloads(const Particle *in, int n, float *out) {
  __shared__ Point tile[N];
  float sum = 0;
  for (int k = 0; k < n; k += N) {
    load<N>(in, tile, k);
    __syncthreads();
    for (int j = 0; j < N; ++j) sum += total(tile[j]);
    __syncthreads();
  }
  out[X] = sum;
}
template __global__ void overloads<64>(const Particle *, int, float *);

// CHECK-LABEL: BOUNDS lanes(
// CHECK: decltype(V::x)
template <class V> __global__ void BOUNDS lanes(const V *in, int n, float *out) {
  __shared__ float tile[64];
  float sum = 0;
  for (int k = 0; k < n; k += 64) {
    tile[X] = in[k + X].x * in[k + X].w;
    __syncthreads();
    sum += tile[63 - X];
    __syncthreads();
  }
  out[X] = sum;
}
template __global__ void lanes<float4>(const float4 *, int, float *);

// These counters wrap only on their way out.
// CHECK-LABEL: BOUNDS counters(
// CHECK: memlift::copy_async(down[i], in[i]);
// CHECK: const float *v = i < n ? &in[i] : nullptr;
// CHECK-NEXT: memlift::copy_async_or(up[i], v, -1.0f);
__global__ void BOUNDS counters(const float *in, int n, float *out) {
  __shared__ float down[256], up[256];
  for (unsigned i = 255 - X; i < 256; i -= 64) down[i] = in[i];
  for (unsigned short i = X; i < 256; i += blockDim.x) {
    float v = i < n ? in[i] : -1.0f;
    up[i] = v;
  }
  __syncthreads();
  out[X] = down[X] + up[255 - X];
}
