// No launch can fill a batch without overrunning `weight`. That loop is left alone, and the tile is padded all the same.
// RUN: rm -rf %t && mkdir %t && cp %s %t/k.cu
// RUN: memlift fix --eager --simplest --rules=pad-tile,run-ahead %t/k.cu -- -arch=sm_80 2>&1 | FileCheck %s
// RUN: grep -v '^//' %t/k.cu | FileCheck %s --check-prefix=TEXT --implicit-check-not=in_batches

// CHECK: no launch ran the rewritten loop in batches
// CHECK: memlift-pad-tile {{.*}} same (cpu,
// TEXT: tile[32][32 + {{[0-9]+}}]

// memlift-launch: gram<<<1, 32>>>(data(32), data(64), 2, zeros(32))
__global__ void gram(const float *in, const float *w, int rounds, float *out) {
  __shared__ float tile[32][32], weight[64];
  for (int r = 0; r < rounds; ++r) weight[r * 32 + threadIdx.x] = 2 * w[r * 32 + threadIdx.x];
  const float own = in[threadIdx.x];
  for (int c = 0; c < 32; ++c) tile[threadIdx.x][c] = own + c;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x][threadIdx.x / 2] * weight[threadIdx.x];
}
