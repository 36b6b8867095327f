// Stores that look like rows, and are not.
// RUN: memlift lint --eager --simplest --missed --rules=bulk-store %s -- -arch=sm_90 | FileCheck %s

// CHECK: remark: store not made in bulk: {{.*}}does something between its elements
__global__ void chunks(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float s[256];
  for (int i = 0; i < 256; ++i) {
    if (threadIdx.x == 1) s[i] = in[i] * 2;
    __syncthreads();
    if (threadIdx.x == 0) out[i] = s[i];
    __syncthreads();
  }
}

// CHECK: remark: store not made in bulk: {{.*}}a condition skips
__global__ void dropped(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float s[256];
  for (int i = threadIdx.x; i < 256; i += 64) s[255 - i] = in[i] * 2;
  __syncthreads();
  for (int r = 0; r < 4 && threadIdx.x < 16 + 16 * r; ++r)
    out[r * 64 + threadIdx.x] = s[r * 64 + threadIdx.x];
}

// CHECK: remark: store not made in bulk: {{.*}}no row to move
__global__ void carried(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float s[256];
  for (int i = threadIdx.x; i < 256; i += 64) s[255 - i] = in[i] * 2;
  __syncthreads();
  int skip = 0;
  for (int c = threadIdx.x; c < 256; c += 64) {
    out[c + skip] = s[c];
    skip = skip * 2 + 4;
  }
}
