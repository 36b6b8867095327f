// Tiles behind helpers: one template fills both, a layout class knows the row length, and a struct holds the offsets.
// RUN: rm -rf %t && mkdir %t && cp %s %t/helpers.cu
// RUN: memlift fix --eager --simplest --require-same --rules=pad-tile,pipeline %t/helpers.cu
// RUN: grep -v '^ *//' %t/helpers.cu | FileCheck %s
// RUN: memlift lint --eager --simplest --rules=pad-tile,pipeline %t/helpers.cu

// CHECK: return row * Pitch + column;
template <int Pitch> struct Rows {
  static __device__ int at(int row, int column) { return row * Pitch + column; }
};
template <int Pitch> struct Columns {
  static __device__ int at(int row, int column) { return column * Pitch + row; }
};

template <int Height, int Width, class Layout, bool Doubles>
__device__ void fill(float *tile, const float *from, int thread) {
  constexpr int Step = 64 / Width;
  for (int r = 0; r < Height; r += Step)
    if constexpr (Doubles)
      tile[0] = 2 * from[0];
    else
      tile[Layout::at(r + thread / Width, thread % Width)] = from[r * Width + thread];
}

struct Lane {
  const int lane = threadIdx.x % 32, half = lane % 16;
  float sum = 0;

  template <class Left, class Right> __device__ void add(const float *a, const float *b) {
    for (int k = 0; k < 16; ++k)
      sum += a[Left::at(lane, k)] * b[Right::at(half, k)];
  }
};

// memlift-launch: product<<<1, 64>>>(data(1536), data(1536), zeros(64), 3)
// CHECK-LABEL: void product(
// CHECK-DAG: fill{{.*}}<32, 16, Rows<16 + 4>, false>(
// CHECK-DAG: fill{{.*}}<16, 32, Rows<32 + 4>, false>(
// CHECK-DAG: own.add<Rows<16 + 4>, Rows<32 + 4>>(
// CHECK-DAG: memlift::
__global__ void product(const float *a, const float *b, float *out, int n) {
  __shared__ float left[32 * 16];
  __shared__ float right[16 * 32];
  Lane own;
  for (int i = 0; i < n; ++i) {
    fill<32, 16, Rows<16>, false>(left, a + i * 512, threadIdx.x);
    fill<16, 32, Rows<32>, false>(right, b + i * 512, threadIdx.x);
    __syncthreads();
    own.add<Rows<16>, Rows<32>>(left, right);
    __syncthreads();
  }
  out[threadIdx.x] = own.sum;
}
