// The ways of reaching a tile. Fixing twice changes nothing.
// RUN: rm -rf %t && mkdir %t && cp %s %t/forms.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-pad-tile %t/forms.cu
// RUN: grep -v '^ *//' %t/forms.cu | FileCheck %s --implicit-check-not=memlift::
// RUN: memlift lint --eager --simplest --rules=memlift-pad-tile %t/forms.cu
// RUN: not test -e %t/memlift.cuh

constexpr int T = 32;
#define FLOAT4(x) (reinterpret_cast<float4 *>(&(x))[0])
#define AT(row, column, stride) ((row) * (stride) + (column))

// CHECK-LABEL: void transpose(
// memlift-launch: transpose<<<dim3(2, 2), dim3(32, 8)>>>(data(50*50), 50, zeros(50*50))
__global__ void transpose(const float *in, int n, float *out) {
  // CHECK: __shared__ float tile[T][T + 1];
  __shared__ float tile[T][T];
  int x = blockIdx.x * T + threadIdx.x, y = blockIdx.y * T + threadIdx.y;
  for (int j = 0; j < T; j += 8)
    if (x < n && y + j < n)
      tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * n + x];
  __syncthreads();
  x = blockIdx.y * T + threadIdx.x, y = blockIdx.x * T + threadIdx.y;
  for (int j = 0; j < T; j += 8)
    if (x < n && y + j < n)
      out[(y + j) * n + x] = tile[threadIdx.x][threadIdx.y + j];
}

// CHECK-LABEL: void flat(
// memlift-launch: flat<<<1, dim3(32, 32)>>>(data(1024), zeros(1024))
__global__ void flat(const float *in, float *out) {
  // CHECK: __shared__ float s[T * (T + 1)];
  __shared__ float s[T * T];
  const int x = threadIdx.x, y = threadIdx.y;
  // CHECK: s[AT(y, x, (T + 1))] = in[AT(y, x, T)];
  s[AT(y, x, T)] = in[AT(y, x, T)];
  __syncthreads();
  // CHECK: const int turned = x * (T + 1) + y;
  const int turned = x * T + y;
  // CHECK: out[y * T + x] = s[turned];
  out[y * T + x] = s[turned];
}

// An index that counts through all rows, or that serves global memory too, is split by division.
// CHECK-LABEL: void counted(
// memlift-launch: counted<<<1, 64>>>(data(1024), zeros(1024), zeros(1024))
__global__ void counted(const float *in, float *out, float *other) {
  // CHECK: __shared__ float s[T * (T + 1)], view[T][T + 1];
  __shared__ float s[T * T], view[T][T];
  float *all = &view[0][0];
  for (int i = threadIdx.x; i < T * T; i += blockDim.x) {
    // CHECK: s[i / T * (T + 1) + i % T] = in[i];
    s[i] = in[i];
    // CHECK: all[i / T * (T + 1) + i % T] = -in[i];
    all[i] = -in[i];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < T * T; i += blockDim.x) {
    // CHECK: const int both = i % T * T + i / T;
    const int both = i % T * T + i / T;
    // CHECK: out[i] = s[both / T * (T + 1) + both % T] + s[i % T * (T + 1)] * in[both];
    out[i] = s[both] + s[i % T * T] * in[both];
    other[i] = view[i % T][i / T];
  }
}

// CHECK-LABEL: void vectors(
// memlift-launch: vectors<<<1, 256>>>(data(1024), zeros(1024))
__global__ void vectors(float *in, float *out) {
  // CHECK: __shared__ __align__(16) float s[T * (T + 4)];
  __shared__ __align__(16) float s[T * T];
  const int t = threadIdx.x;
  // CHECK: reinterpret_cast<float4 *>(s)[t / 8 * (T / 4 + 1) + t % 8] = FLOAT4(in[4 * t]);
  reinterpret_cast<float4 *>(s)[t / 8 * (T / 4) + t % 8] = FLOAT4(in[4 * t]);
  __syncthreads();
  // CHECK: FLOAT4(out[4 * t]) = FLOAT4(s[t % T * (T + 4) + t / T * 4]);
  FLOAT4(out[4 * t]) = FLOAT4(s[t % T * T + t / T * 4]);
}

// CHECK: static __device__ float across(const float (*rows)[T + 1], int r, int c) { return rows[c][r]; }
static __device__ float across(const float (*rows)[T], int r, int c) { return rows[c][r]; }
// CHECK: __device__ float &cell(float *base, int stride, int r, int c) { return base[r * stride + c]; }
__device__ float &cell(float *base, int stride, int r, int c) { return base[r * stride + c]; }

// CHECK-LABEL: void functions(
// memlift-launch: functions<<<1, dim3(32, 32)>>>(data(1024), zeros(1024))
__global__ void functions(float *in, float *out) {
  // CHECK: __shared__ float s[2][T][T + 1];
  __shared__ float s[2][T][T];
  const int x = threadIdx.x, y = threadIdx.y;
  auto &second = s[1];
  float *row = second[y];
  row[x] = in[y * T + x];
  // CHECK: cell(&s[0][0][0], T + 1, x, y) = cell(in, T, y, x) + 1;
  cell(&s[0][0][0], T, x, y) = cell(in, T, y, x) + 1;
  __syncthreads();
  const auto own = [&](int layer) { return s[layer][y][x]; };
  out[y * T + x] = across(second, y, x) * own(0) + own(1);
}

// CHECK-LABEL: void bumped(
// memlift-launch: bumped<<<1, 32>>>(data(1024), zeros(32))
__global__ void bumped(const int *in, int *out) {
  // CHECK: __shared__ int s[T * (T + 1)];
  __shared__ int s[T * T];
  int *column = s + threadIdx.x % T;
  // CHECK: for (int r = 0; r < T; ++r, column += (T + 1))
  for (int r = 0; r < T; ++r, column += T)
    *column = in[r * T + threadIdx.x];
  __syncthreads();
  // CHECK: atomicAdd(&s[threadIdx.x * (T + 1) + 3], 1);
  atomicAdd(&s[threadIdx.x * T + 3], 1);
  out[threadIdx.x] = s[threadIdx.x * T + 3] + s[threadIdx.x * T + 5];
}

// With one trip the block may be wider than a row, so the indices are divided.
// CHECK-LABEL: void alternating(
// memlift-launch: alternating<<<1, dim3(32, 32)>>>(data(3072), 3, zeros(1024))
__global__ void alternating(const float *in, int n, float *out) {
  // CHECK: __shared__ float s[2 * T * (T + 1)];
  __shared__ float s[2 * T * T];
  const int x = threadIdx.x, y = threadIdx.y;
  for (int k = 0; k < n; ++k) {
    // CHECK: float *half = s + k % 2 * T * (T + 1);
    float *half = s + k % 2 * T * T;
    half[y * T + x] = in[(k * T + y) * T + x];
    __syncthreads();
    out[y * T + x] += half[x * T + y];
  }
}

// The constructor keeps the index, so that has to stay as it is.
struct Found {
  float value;
  int at;
  __device__ Found(const float *from, int i) : value(from[i]), at(i) {}
};

// CHECK-LABEL: void constructed(
// memlift-launch: constructed<<<1, 32>>>(data(1024), zeros(32))
__global__ void constructed(const float *in, float *out) {
  // CHECK: __shared__ float s[T * T];
  __shared__ float s[T * T];
  for (int r = 0; r < T; ++r)
    s[r * T + threadIdx.x % T] = in[r * T + threadIdx.x];
  __syncthreads();
  const Found found(s, threadIdx.x % T * T + 3);
  out[threadIdx.x] = found.value + found.at;
}

// The padding goes to the factor that is the row length, so the kernel stays right when Rows is changed.
// CHECK-LABEL: void square(
// memlift-launch: square<<<1, dim3(32, 32)>>>(data(1024), 1, zeros(1024))
__global__ void square(const float *in, int n, float *out) {
  constexpr int Rows = 32;
  // CHECK: __shared__ float s[2 * Rows * (T + 1)];
  __shared__ float s[2 * Rows * T];
  // CHECK: float *half = s + (n & 1) * (T + 1) * Rows;
  float *half = s + (n & 1) * T * Rows;
  // CHECK: half[(T + 1) * (threadIdx.y % Rows) + threadIdx.x % T] =
  half[T * (threadIdx.y % Rows) + threadIdx.x % T] = in[threadIdx.y * T + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * T + threadIdx.x] = half[threadIdx.x % Rows * T + threadIdx.y % T];
}

// CHECK-LABEL: void typed(
// memlift-launch: typed<float, 32><<<1, dim3(32, 32)>>>(data(1024), zeros(1024))
// memlift-launch: typed<double, 16><<<1, dim3(16, 16)>>>(data(256), zeros(256))
template <class Element, int Side> __global__ void typed(const Element *in, Element *out) {
  // CHECK: __shared__ Element s[Side][Side + 1];
  __shared__ Element s[Side][Side];
  s[threadIdx.y][threadIdx.x] = in[threadIdx.y * Side + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * Side + threadIdx.x] = s[threadIdx.x][threadIdx.y];
}
template __global__ void typed<float, 32>(const float *, float *);
template __global__ void typed<double, 16>(const double *, double *);
