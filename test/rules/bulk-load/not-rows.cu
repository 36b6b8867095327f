// Copies that look like rows, and are not.
// RUN: memlift lint --eager --simplest --missed --rules=bulk-load %s -- -arch=sm_90 | FileCheck %s

// CHECK: remark: copy not made in bulk: {{.*}}no row to move
__global__ void carried(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float s[256];
  int skip = 0;
  for (int c = threadIdx.x; c < 256; c += blockDim.x) {
    s[c] = in[c + skip];
    skip = skip * 2 + 4;
  }
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}

// CHECK: remark: copy not made in bulk: {{.*}}no row to move
__global__ void local_table(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float s[256];
  const int offs[4] = {0, 64, 128, 256};
  s[threadIdx.x] = in[threadIdx.x + offs[threadIdx.x / 16]];
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x];
}

// CHECK: remark: copy not made in bulk: {{.*}}a condition skips
__global__ void do_loop(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float s[256];
  int r = 0;
  do {
    s[r * 64 + threadIdx.x] = in[r * 128 + threadIdx.x];
    ++r;
  } while (r < 4 && threadIdx.x < n);
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x];
}

// CHECK: remark: copy not made in bulk: {{.*}}does something between its elements
__global__ void ring_thread(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float s[64];
  float acc = 0;
  for (int i = 0; i < 128; ++i) {
    if (threadIdx.x == 0) s[i % 64] = in[i];
    __syncthreads();
    if (i >= 64) acc += s[threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK: remark: copy not made in bulk: {{.*}}a condition skips
__global__ void guarded_bound(const float *__restrict__ in, float *__restrict__ out, const int *__restrict__ len, int m) {
  __shared__ float s[4][64];
  for (int r = 0; r < 4; ++r)
    s[r][threadIdx.x] = r < m && threadIdx.x < len[r] + 32 ? in[r * 64 + threadIdx.x] : 0.f;
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 4][63 - threadIdx.x];
}

// CHECK: remark: copy not made in bulk: every thread copies the whole row
__global__ void everybody(const float *in, float *out) {
  __shared__ float s[256];
  for (int i = 0; i < 256; ++i)
    s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % 256];
}
