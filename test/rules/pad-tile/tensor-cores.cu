// wmma strides and ldmatrix addresses follow the padding.
// RUN: rm -rf %t && mkdir %t && cp %s %t/mma.cu
// RUN: memlift fix --eager --simplest --require-same --rules=memlift-pad-tile %t/mma.cu
// RUN: grep -v '^ *//' %t/mma.cu | FileCheck %s
// RUN: memlift lint --eager --simplest --rules=memlift-pad-tile %t/mma.cu
#include <mma.h>

using namespace nvcuda;

constexpr int R = 32, C = 64;
#define WIDE(x) (*reinterpret_cast<uint4 *>(&(x)))

// CHECK-LABEL: void fragments(
// memlift-launch: fragments<<<1, 256>>>(data(32*64), zeros(32*32))
__global__ void fragments(half *in, float *out) {
  // CHECK: half s[R][C + 8];
  __shared__ __align__(32) half s[R][C];
  // CHECK: float result[R * (R + 4)];
  __shared__ __align__(32) float result[R * R];
  const int t = threadIdx.x, warp = t / 32;
  WIDE(s[t / 8][t % 8 * 8]) = WIDE(in[t * 8]);
  __syncthreads();
  if (warp < 4) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::fill_fragment(sum, 0.0f);
    for (int k = 0; k < C; k += 16) {
      // CHECK: wmma::load_matrix_sync(a, &s[warp / 2 * 16][k], C + 8);
      wmma::load_matrix_sync(a, &s[warp / 2 * 16][k], C);
      // CHECK: wmma::load_matrix_sync(b, &s[0][0] + warp % 2 * 16 * (C + 8) + k, 64 + 8);
      wmma::load_matrix_sync(b, &s[0][0] + warp % 2 * 16 * C + k, 64);
      wmma::mma_sync(sum, a, b, sum);
    }
    // CHECK: (result + warp / 2 * 16 * (R + 4) + warp % 2 * 16, sum, R + 4, wmma::mem_row_major);
    wmma::store_matrix_sync(result + warp / 2 * 16 * R + warp % 2 * 16, sum, R, wmma::mem_row_major);
  }
  __syncthreads();
  for (int r = warp; r < R; r += 8)
    out[r * R + t % 32] = result[r * R + t % 32];
}

#define LDMATRIX(to, address)                                                                                          \
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(to.x), "=r"(to.y) : "r"(address))

// CHECK-LABEL: void matrices(
// memlift-launch: matrices<<<1, 256>>>(data(32*64), zeros(512))
__global__ void matrices(half *in, uint2 *out) {
  // CHECK: half s[R][C + 8];
  __shared__ __align__(16) half s[R][C];
  const int t = threadIdx.x, lane = t % 32;
  WIDE(s[t / 8][t % 8 * 8]) = WIDE(in[t * 8]);
  __syncthreads();
  uint2 loaded;
  const unsigned direct = __cvta_generic_to_shared(&s[lane % 16][t % 64 < 32 ? 0 : 8]);
  LDMATRIX(loaded, direct);
  out[t] = loaded;
  const unsigned base = __cvta_generic_to_shared(s);
  // CHECK: const unsigned computed = base + ((16 + lane % 16) * (C + 8) + t / 32 * 8) * sizeof(half);
  const unsigned computed = base + ((16 + lane % 16) * C + t / 32 * 8) * sizeof(half);
  LDMATRIX(loaded, computed);
  out[256 + t] = loaded;
}
