// Where the fence and the waits go, and how rows are kept apart.
// RUN: rm -rf %t && mkdir %t && cp %s %t/stores.cu
// RUN: memlift fix --eager --simplest --require-same --rules=bulk-store,async-copy,bulk-load %t/stores.cu -- -arch=sm_90
// RUN: grep -v '^ *//' %t/stores.cu | FileCheck %s
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -cubin %t/stores.cu -o %t/stores.cubin

// CHECK-LABEL: void until_zero(
// CHECK: for (int k
// CHECK: if (gain == 0) { outgoing.wait_read(); return; }
// CHECK-NEXT: outgoing.wait_read();
// CHECK-NEXT: __syncthreads();
// CHECK: outgoing.wait();
// CHECK-NEXT: outgoing.fence();
// CHECK-NEXT: __syncthreads();
// Its rows overlap from one iteration to the next, and go in bulk and plainly by turns.
// memlift-launch: until_zero<<<1, 32>>>(data(64), indices(6, 9), zeros(128), 6, 2)
// memlift-launch: until_zero<<<1, 32>>>(data(64), indices(6, 2), zeros(128), 6, 0)
__global__ void until_zero(const int *__restrict__ in, const int *__restrict__ gains, int *__restrict__ out, int n,
                           int hop) {
  __shared__ int s[64];
  for (int k = 0; k < n; ++k) {
    const int gain = gains[k];
    if (gain == 0) return;
    __syncthreads();
    for (int c = threadIdx.x; c < 64; c += blockDim.x) s[63 - c] = in[c] ^ (gain + k);
    __syncthreads();
    for (int c = threadIdx.x; c < 64; c += blockDim.x) out[k * hop + c] = s[c];
  }
}

// CHECK-LABEL: void short_pitch(
// CHECK: memlift::row(c, 64).when(memlift::rows_apart(ld, 64))
// CHECK: memlift::row(c, width).when(memlift::rows_apart(ld, width))
// CHECK: memlift::row(i % 64, 64){{.*}}.when(memlift::rows_apart(ld, 64))
// memlift-launch: short_pitch<<<1, 32>>>(data(256), zeros(256), zeros(256), zeros(256), 64, 48)
// memlift-launch: short_pitch<<<1, 32>>>(data(256), zeros(256), zeros(256), zeros(256), 32, 64)
// memlift-launch: short_pitch<<<1, 32>>>(data(256), zeros(256), zeros(256), zeros(256), 0, 8)
__global__ void short_pitch(const int *__restrict__ in, int *__restrict__ a, int *__restrict__ b, int *__restrict__ d,
                            int ld, int width) {
  __shared__ int s[4][64];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) s[i % 4][i / 4] = ~in[i];
  __syncthreads();
  for (int r = 0; r < 4; ++r, a += ld)
    for (int c = threadIdx.x; c < 64; c += blockDim.x) a[c] = s[r][c];
  for (int r = 0; r < 4; ++r)
    for (int c = threadIdx.x; c < width; c += blockDim.x) b[r * ld + c] = s[r][c];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) d[i / 64 * ld + i % 64] = s[i / 64][i % 64];
}

// CHECK-LABEL: void filled_asynchronously(
// CHECK: bulk.wait();
// CHECK-NEXT: memlift::wait_copies();
// CHECK-NEXT: outgoing.fence();
// CHECK: __syncthreads();
// CHECK: outgoing.store(
// memlift-launch: filled_asynchronously<<<2, 32>>>(data(256), zeros(256))
// memlift-launch: filled_asynchronously<<<1, 32>>>(data(128, 1), zeros(128))
__global__ void filled_asynchronously(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float s[128];
  for (int c = threadIdx.x; c < 64; c += blockDim.x) s[63 - c] = in[blockIdx.x * 128 + c];
  for (int c = threadIdx.x; c < 64; c += blockDim.x) s[64 + c] = in[blockIdx.x * 128 + 64 + c];
  __syncthreads();
  for (int c = threadIdx.x; c < 128; c += blockDim.x) out[blockIdx.x * 128 + c] = s[c];
}

// CHECK-LABEL: void own_slots(
// CHECK: outgoing.fence_all();
// CHECK-NEXT: outgoing.sync();
// CHECK-NEXT: outgoing.store(memlift::row(threadIdx.x, blockDim.x),
// CHECK-NEXT: outgoing.wait();
// CHECK-NEXT: outgoing.sync();
// memlift-launch: own_slots<<<1, 64>>>(data(64), zeros(64))
__global__ void own_slots(int *io, int *__restrict__ copy) {
  __shared__ int s[64];
  s[threadIdx.x] = io[threadIdx.x] ^ 5;
  io[threadIdx.x] = 0;
  io[threadIdx.x] = s[threadIdx.x];
  copy[threadIdx.x] = io[threadIdx.x];
}

// CHECK-LABEL: void flush(
// CHECK: outgoing.fence_all();
// CHECK: outgoing.wait();
// CHECK-NEXT: outgoing.sync();
// CHECK-NEXT: }
static __device__ void flush(float4 *to, const float4 *tile) {
  __syncthreads();
  for (int c = threadIdx.x % 32; c < 16; c += 32) to[threadIdx.x / 32 * 16 + c] = tile[threadIdx.x / 32 * 16 + c];
}

// memlift-launch: through_a_call<<<1, 64>>>(zeros(96), 3)
__global__ void through_a_call(float4 *out, int n) {
  __shared__ float4 s[32];
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x % 32 < 16) s[threadIdx.x / 32 * 16 + threadIdx.x % 32] = make_float4(k, threadIdx.x, 0, 1);
    flush(out + k * 32, s);
  }
}

// CHECK-LABEL: void narrowed(
// CHECK: __shared__ memlift::staging<decltype(s), sizeof(short), 33> staged;
// CHECK: staged.slot(s, s[r][c]), (short)v
// memlift-launch: narrowed<<<1, dim3(16, 2)>>>(data(3*128), data(4), zeros(3*128), 3, 32)
// memlift-launch: narrowed<<<1, dim3(16, 2)>>>(data(2*128), data(4), zeros(2*144), 2, 36)
__global__ void narrowed(const float *__restrict__ in, const float *__restrict__ scale, short *__restrict__ out, int n,
                         int ld) {
  __shared__ float s[4][33];
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 128; i += 32) s[i % 4][i / 4] = fabsf(in[k * 128 + i]);
    __syncthreads();
    for (int r = threadIdx.y; r < 4; r += blockDim.y) {
      for (int c = threadIdx.x; c < 32; c += blockDim.x) {
        const float v = fminf(fabsf(s[r][c] * scale[r] + 0.3f) * 999, 30000);
        out[(k * 4 + r) * ld + c] = (short)v;
      }
    }
    __syncthreads();
  }
}

// CHECK-LABEL: void packed_by_warps(
// CHECK: memlift::staging<decltype(s), sizeof(char2) / 2> staged;
// CHECK: memlift::rows_apart(1LL * (ld), 2LL * (32))
// memlift-launch: packed_by_warps<<<1, 64>>>(data(256), zeros(4*80), 80)
// memlift-launch: packed_by_warps<<<1, 32>>>(data(256), zeros(64), 0)
__global__ void packed_by_warps(const int *__restrict__ in, char *__restrict__ out, int ld) {
  __shared__ int s[4][64];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) s[i % 4][i / 4] = ~in[i];
  __syncthreads();
  for (int r = threadIdx.x / 32; r < 4; r += blockDim.x / 32) {
    const int *from = s[r];
    for (int c = threadIdx.x % 32; c < 32; c += 32)
      reinterpret_cast<char2 *>(out + r * ld)[c] = make_char2(from[2 * c], from[2 * c + 1]);
  }
}

// CHECK-LABEL: void before_else(
// CHECK: {{^ *}}outgoing.store(memlift::row(i, n), out[i], s[i]);
// CHECK-NEXT: else
// memlift-launch: before_else<<<1, 64>>>(data(64), zeros(64), 40)
// memlift-launch: before_else<<<1, 64>>>(data(64), zeros(64), 0)
__global__ void before_else(const int *__restrict__ in, int *__restrict__ out, int n) {
  __shared__ int s[64];
  s[63 - threadIdx.x] = ~in[threadIdx.x];
  __syncthreads();
  if (n > 0)
    for (int i = threadIdx.x; i < n; i += blockDim.x)
      out[i] = s[i];
  else
    out[threadIdx.x] = 1;
}

// The thread that sent the row leaves after the tile is free, and before the others use the row.
// CHECK-LABEL: void leaves_between(
// CHECK: outgoing.wait_read();
// CHECK: if (t < 32) { outgoing.wait(); return; }
// memlift-launch: leaves_between<<<1, 128>>>(data(256), zeros(128), zeros(128))
__global__ void leaves_between(const int *__restrict__ in, int *__restrict__ out, int *__restrict__ next) {
  __shared__ int s[128];
  const int t = threadIdx.x;
  s[t] = ~in[t];
  __syncthreads();
  for (int i = t; i < 128; i += blockDim.x) out[i] = s[i];
  __syncthreads();
  s[t] = ~in[128 + t];
  if (t < 32) return;
  __syncthreads();
  next[t] = out[127 - t] ^ s[t];
}
