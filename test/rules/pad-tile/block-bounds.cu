// A small array bounds the thread index only where every block reaches it. Elsewhere a flat index may cross rows.
// RUN: rm -rf %t && mkdir %t && cp %s %t/bounds.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-pad-tile %t/bounds.cu
// RUN: grep -v '^ *//' %t/bounds.cu | FileCheck %s

constexpr int T = 32;
#define X threadIdx.x

// CHECK-LABEL: void modes(
// memlift-launch: modes<<<1, 32>>>(data(1024), 32, zeros(256))
// memlift-launch: modes<<<1, 256>>>(data(1024), 1024, zeros(256))
__global__ void modes(const float *in, int n, float *out) {
  __shared__ float s[T * T], small[T];
  if (n <= T) {
    const int layer = n & 1;
    small[X] = in[X];
    // CHECK: s[layer * (T + 1) + X] = in[T + X];
    s[layer * T + X] = in[T + X];
    __syncthreads();
    out[X] = small[0] + s[layer * T + X % 2];
    return;
  }
  for (int r = 0; r < T; r += 8)
    // CHECK: s[(r * T + X) / T * (T + 1) + (r * T + X) % T] = in[r * T + X];
    s[r * T + X] = in[r * T + X];
  __syncthreads();
  out[X] = s[X % T * T + X / T % T];
}

// CHECK-LABEL: void epilogue(
// memlift-launch: epilogue<<<1, 256>>>(data(1024), false, zeros(256))
__global__ void epilogue(const float *in, bool oneWarp, float *out) {
  __shared__ float s[T * T], small[T];
  for (int r = 0; r < T; r += 8)
    // CHECK: s[(r * T + X) / T * (T + 1) + (r * T + X) % T] = in[r * T + X];
    s[r * T + X] = in[r * T + X];
  __syncthreads();
  out[X] = s[X % T * T + X / T % T];
  if (!oneWarp)
    return;
  small[X] = in[X];
  __syncthreads();
  out[X] += small[0];
}

// The launch shows that this guard never lets a whole block through.
// CHECK-LABEL: void shortInput(
// memlift-launch: shortInput<<<1, 256>>>(data(1024), 32, zeros(256))
__global__ void shortInput(const float *in, int n, float *out) {
  __shared__ float s[T * T], bias[T];
  const int i = blockIdx.x * blockDim.x + X;
  if (i < n)
    bias[X] = in[i];
  for (int r = 0; r < T; r += 8)
    // CHECK: s[(r * T + X) / T * (T + 1) + (r * T + X) % T] = in[r * T + X];
    s[r * T + X] = in[r * T + X];
  __syncthreads();
  out[X] = s[X % T * T + X / T % T] + bias[0];
}
void launch(const float *in, float *out) { shortInput<<<1, 256>>>(in, T, out); }

// With no launch in sight, the guard says nothing about the block.
// CHECK-LABEL: void unseenLaunch(
// memlift-launch: unseenLaunch<<<1, 256>>>(data(1024), 32, zeros(256))
__global__ void unseenLaunch(const float *in, int n, float *out) {
  __shared__ float s[T * T], bias[T];
  const int i = blockIdx.x * blockDim.x + X;
  if (i < n)
    bias[X] = in[i];
  for (int r = 0; r < T; r += 8)
    // CHECK: s[(r * T + X) / T * (T + 1) + (r * T + X) % T] = in[r * T + X];
    s[r * T + X] = in[r * T + X];
  __syncthreads();
  out[X] = s[X % T * T + X / T % T] + bias[0];
}
