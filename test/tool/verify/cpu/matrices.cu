// Tensor-core instructions, against matrix products written as plain loops. The small integers are exact in every type.
// RUN: nvcc -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s
#include <cassert>
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;

#define KERNEL extern "C" __global__ void
#define T threadIdx.x

__device__ int a(int i, int k) { return (3 * i + k * k) % 7 - 3; }
__device__ int b(int k, int j) { return (5 * k + j * j + j * k) % 9 - 4; }
__device__ int c(int i, int j) { return i - 2 * j; }
__device__ int product(int i, int j, int depth) {
  int sum = c(i, j);
  for (int k = 0; k < depth; ++k)
    sum += a(i, k) * b(k, j);
  return sum;
}

template <int M, int N, int K, class Stored, class Operand, class Sum, class LayoutA, class LayoutB>
__device__ void viaWmma() {
  constexpr int Pitch = 48;
  constexpr bool RowsOfA = std::is_same<LayoutA, row_major>::value, RowsOfB = std::is_same<LayoutB, row_major>::value;
  extern __shared__ __align__(32) double memory[];
  Stored *left = (Stored *)memory, *right = (Stored *)(memory + 32 * Pitch);
  Sum *sums = (Sum *)(memory + 64 * Pitch);
  for (int k = 0; k < 32; ++k) {
    left[RowsOfA ? T * Pitch + k : k * Pitch + T] = Stored(float(a(T, k)));
    right[RowsOfB ? k * Pitch + T : T * Pitch + k] = Stored(float(b(k, T)));
    sums[k * Pitch + T] = Sum(float(c(k, T)));
  }
  __syncthreads();
  fragment<matrix_a, M, N, K, Operand, LayoutA> x;
  fragment<matrix_b, M, N, K, Operand, LayoutB> y;
  fragment<accumulator, M, N, K, Sum> z;
  load_matrix_sync(x, left, Pitch);
  load_matrix_sync(y, right, Pitch);
  load_matrix_sync(z, sums, Pitch, mem_row_major);
  mma_sync(z, x, y, z);
  store_matrix_sync(sums, z, Pitch, mem_col_major);
  __syncthreads();
  for (int i = 0; i < M && T < N; ++i)
    assert(float(sums[T * Pitch + i]) == product(i, T, K));
  __syncthreads();
}

KERNEL fragments() {
  viaWmma<16, 16, 16, half, half, float, row_major, col_major>();
  viaWmma<32, 8, 16, half, half, half, col_major, row_major>();
  viaWmma<8, 32, 16, half, half, float, row_major, row_major>();
  viaWmma<16, 16, 16, __nv_bfloat16, __nv_bfloat16, float, col_major, col_major>();
  viaWmma<32, 8, 16, __nv_bfloat16, __nv_bfloat16, float, row_major, col_major>();
  viaWmma<16, 16, 8, float, precision::tf32, float, row_major, col_major>();
  viaWmma<16, 16, 16, signed char, signed char, int, row_major, col_major>();
  viaWmma<8, 32, 16, signed char, signed char, int, col_major, row_major>();
  viaWmma<8, 8, 4, double, double, double, row_major, col_major>();
}
// LAUNCH: fragments 1 32 shared=36864
// CHECK: fragments: ok{{$}}

// mma has a stated layout, in terms of these two.
#define GROUP int(T / 4)
#define MEMBER int(T % 4)
#define MMA(shape)                                                                                                     \
  "mma.sync.aligned." shape " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#define OPERANDS "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1])

template <class Sum> struct Sums {
  Sum z[4];
  __device__ Sums() {
    for (int i = 0; i < 4; ++i)
      z[i] = c(GROUP + i / 2 * 8, 2 * MEMBER + i % 2);
  }
  __device__ void check(int depth) {
    for (int i = 0; i < 4; ++i)
      assert(z[i] == product(GROUP + i / 2 * 8, 2 * MEMBER + i % 2, depth));
  }
};
__device__ unsigned shared(const void *p) { return __cvta_generic_to_shared(p); }

KERNEL viaLdmatrix(int rows) {
  __shared__ __align__(16) half left[16][24], right[16][8];
  for (int k = 0; k < 16 && T < 16; ++k) {
    if (T < rows)
      left[T][k] = a(T, k);
    right[T][k % 8] = b(T, k % 8);
  }
  __syncwarp();
  unsigned x[4], y[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]) : "r"(shared(&left[T % 16][T / 16 * 8])) : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(y[0]), "=r"(y[1]) : "r"(shared(right[T % 16])) : "memory");
  Sums<float> s;
  asm volatile(MMA("m16n8k16.row.col.f32.f16.f16.f32") : "+f"(s.z[0]), "+f"(s.z[1]), "+f"(s.z[2]), "+f"(s.z[3]) : OPERANDS);
  if (GROUP < 3)
    s.check(16);
}
// Rows that were never written spoil only their own rows of the product, of which 0 to 2 and 8 to 10 are used.
// LAUNCH: viaLdmatrix 1 32 11
// CHECK: viaLdmatrix: ok{{$}}
// LAUNCH: viaLdmatrix 1 32 10
// CHECK: viaLdmatrix: uninitialised {{.*}} of shared 'left'
// LAUNCH: viaLdmatrix 1 16 16
// CHECK: viaLdmatrix: protocol {{.*}} in a warp of fewer than 32 threads

KERNEL viaMma() {
  unsigned x[4], y[2];
  for (int i = 0; i < 4; ++i) {
    x[i] = __float_as_uint(a(GROUP + i % 2 * 8, MEMBER + i / 2 * 4));
    y[i % 2] = __float_as_uint(b(MEMBER + i % 2 * 4, GROUP));
  }
  Sums<float> s;
  asm volatile(MMA("m16n8k8.row.col.f32.tf32.tf32.f32") : "+f"(s.z[0]), "+f"(s.z[1]), "+f"(s.z[2]), "+f"(s.z[3]) : OPERANDS);
  s.check(8);

  for (int i = 0; i < 16; ++i) {
    ((signed char *)x)[i] = a(GROUP + i / 4 % 2 * 8, 4 * MEMBER + i % 4 + i / 8 * 16);
    ((signed char *)y)[i % 8] = b(4 * MEMBER + i % 4 + i % 8 / 4 * 16, GROUP);
  }
  Sums<int> n;
  asm volatile(MMA("m16n8k32.row.col.s32.s8.s8.s32") : "+r"(n.z[0]), "+r"(n.z[1]), "+r"(n.z[2]), "+r"(n.z[3]) : OPERANDS);
  n.check(32);
}
// LAUNCH: viaMma 1 32
// CHECK: viaMma: ok{{$}}

KERNEL transposes() {
  __shared__ __align__(16) short tile[8][8];
  unsigned pair = (2 * T + 1) << 16 | 2 * T, moved;
  asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"r"(shared(tile[T % 8])), "r"(pair) : "memory");
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(moved) : "r"(pair));
  __syncwarp();
  assert(tile[T / 8][T % 8] == T % 8 * 8 + T / 8);
  assert(moved == ((16 * MEMBER + 8 + GROUP) << 16 | 16 * MEMBER + GROUP));
}
// LAUNCH: transposes 1 32
// CHECK: transposes: ok{{$}}

// wmma's loads from shared memory see every fault that plain loads do, in whichever register it lies.
KERNEL faultyFragment(int rows, int pitch, int waits) {
  __shared__ __align__(32) half tile[16][16];
  __shared__ __align__(32) float sums[16][16];
  for (int k = 0; k < 16 && T >= 32 && T < 32 + rows; ++k)
    tile[T - 32][k] = a(T, k);
  if (waits)
    __syncthreads();
  if (T >= 32)
    return;
  fragment<matrix_a, 16, 16, 16, half, row_major> x;
  fragment<matrix_b, 16, 16, 16, half, row_major> y;
  fragment<accumulator, 16, 16, 16, float> z;
  load_matrix_sync(x, tile[0], pitch);
  fill_fragment(y, 1);
  fill_fragment(z, 0);
  mma_sync(z, x, y, z);
  store_matrix_sync(sums[0], z, 16, mem_row_major);
  __syncwarp();
  assert(sums[T % 16][0] == sums[T % 16][15]);
}
// LAUNCH: faultyFragment 1 64 16 16 1
// CHECK: faultyFragment: ok{{$}}
// LAUNCH: faultyFragment 1 64 15 16 1
// CHECK: faultyFragment: uninitialised {{.*}} of shared 'tile'
// LAUNCH: faultyFragment 1 64 16 24 1
// CHECK: faultyFragment: out-of-bounds {{.*}}'tile'
// LAUNCH: faultyFragment 1 64 16 16 0
// CHECK: faultyFragment: race {{.*}}'tile'
