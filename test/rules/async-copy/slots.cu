// Copies land in any order, so no thread may write one slot twice between barriers.
// RUN: not memlift lint --eager --simplest --missed --rules=memlift-async-copy %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:

#define KERNEL(name) __global__ void name(const float *in, const int *index, float *out, int n, int m)

KERNEL(halo) {
  __shared__ float s[18][18];
  const int x = threadIdx.x, y = threadIdx.y;
  // CHECK: :[[@LINE+1]]:3: warning: 5 copies
  s[y + 1][x + 1] = in[y * n + x];
  if (x == 0) s[y + 1][0] = in[y * n - 1];
  if (x == 15) s[y + 1][17] = in[y * n + 16];
  if (y == 0) s[0][x + 1] = in[x - n];
  if (y == 15) s[17][x + 1] = in[16 * n + x];
  __syncthreads();
  *out = s[x][y];
}

KERNEL(padded_and_transposed) {
  __shared__ float padded[16][20], transposed[16][33];
  for (int e = threadIdx.x; e < 256; e += blockDim.x)
    // CHECK: :[[@LINE+1]]:5: warning: 2 copies
    padded[e / 16][e % 16] = in[e];
  for (int e = threadIdx.x; e < 512; e += 64)
    transposed[e & 15][e >> 4] = in[e];
  __syncthreads();
  *out = padded[n][m] + transposed[n][m];
}

KERNEL(run_time_rows) {
  extern __shared__ float dynamic[];
  for (int r = threadIdx.y; r < n; r += blockDim.y)
    for (int c = threadIdx.x; c < m; c += blockDim.x)
      // CHECK: :[[@LINE+1]]:7: warning: copy from global
      dynamic[r * m + c] = in[r * m + c];
  __syncthreads();
  *out = dynamic[n];
}

KERNEL(rows_too_short) {
  __shared__ float s[256];
  for (int r = 0; r < 4; ++r)
    for (int c = 0; c < 9; ++c)
      // CHECK: :[[@LINE+1]]:7: remark: {{.*}}may write this slot twice
      s[r * 8 + c] = in[r * n + c];
  __syncthreads();
  *out = s[n];
}

KERNEL(cleared_first) {
  __shared__ float s[32];
  s[threadIdx.x] = 0;
  if (threadIdx.x < n)
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}a thread writes this slot twice
    s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  *out = s[n];
}

KERNEL(scattered) {
  __shared__ float s[64];
  for (int i = 0; i < 2; ++i)
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[index[2 * threadIdx.x + i]] = in[i];
  __syncthreads();
  *out = s[n];
}

KERNEL(wraps_round) {
  __shared__ float s[64];
  for (int i = 0; i < n; ++i)
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[i % 64] = in[i];
  __syncthreads();
  *out = s[m];
}

// The subtraction wraps for thread 0, which takes the else branch although 0 - 1 < 8.
KERNEL(unsigned_guard) {
  __shared__ float s[64];
  s[0] = 1;
  if (threadIdx.x - 1 < 8u) {
  } else {
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[threadIdx.x] = in[threadIdx.x];
  }
  __syncthreads();
  *out = s[m];
}

KERNEL(narrow_counter) {
  __shared__ float s[256];
  unsigned char slot = 0;
  for (int i = 0; i < n; ++i, ++slot)
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[slot] = in[i];
  __syncthreads();
  *out = s[m];
}
