// Shared-memory wavefronts, worked out by hand. Each answer is actual/ideal, for each line that uses shared memory.
// RUN: nvcc -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
#include <mma.h>
using namespace nvcuda::wmma;

#define KERNEL extern "C" __global__ void
#define T threadIdx.x

// Lane i is in bank i * stride % 32, so gcd(stride, 32) lanes share a bank. With stride 0 they share a word.
// LAUNCH: words 1 32 1 wavefronts
// LAUNCH: words 1 32 2 wavefronts
// LAUNCH: words 1 32 12 wavefronts
// LAUNCH: words 1 32 32 wavefronts
// LAUNCH: words 1 32 33 wavefronts
// LAUNCH: words 1 32 0 wavefronts tolerate
// CHECK:      words: ok 1/1{{$}}
// CHECK-NEXT: words: ok 2/1{{$}}
// CHECK-NEXT: words: ok 4/1{{$}}
// CHECK-NEXT: words: ok 32/1{{$}}
// CHECK-NEXT: words: ok 1/1{{$}}
// CHECK-NEXT: words: ok{{.*}} 1/1{{$}}
// Three blocks, each with a whole warp and one of 8 lanes: 3 * (32 + 8).
// LAUNCH: words 3 40 32 wavefronts
// CHECK-NEXT: words: ok 120/6{{$}}
KERNEL words(int stride) {
  __shared__ volatile int tile[2048];
  tile[T * stride] = 1;
}

// Four lanes to a word are no conflict. Bytes that are 64 apart fall in two banks.
// LAUNCH: narrow 1 32 1 wavefronts
// LAUNCH: narrow 1 32 64 wavefronts
// CHECK-NEXT: narrow: ok 1/1{{$}}
// CHECK-NEXT: narrow: ok 16/1{{$}}
KERNEL narrow(int stride) {
  __shared__ volatile char tile[2048];
  tile[T * stride] = 1;
}

// 8 bytes go by half warps and 16 by quarters. A stride of 8 elements is 64 or 128 bytes: 8 lanes to a bank in each.
// LAUNCH: wide 1 32 1 zeros(128) wavefronts
// LAUNCH: wide 1 32 8 zeros(128) wavefronts
// LAUNCH: wide 1 32 9 zeros(128) wavefronts
// CHECK-NEXT: wide: ok 2/2 4/4 4/4{{$}}
// CHECK-NEXT: wide: ok 16/2 32/4 32/4{{$}}
// CHECK-NEXT: wide: ok 2/2 4/4 4/4{{$}}
KERNEL wide(int stride, int4 *io) {
  __shared__ volatile long long pairs[512];
  __shared__ int4 quads[512];
  pairs[T * stride] = 1;
  unsigned slot = __cvta_generic_to_shared(&quads[T * stride]);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(slot), "l"(__cvta_generic_to_global(io + T)));
  asm volatile("cp.async.wait_all;" ::: "memory");
  io[T] = quads[T * stride];
}

// Each trip is one request of the lanes still in the loop: 24, 16 and 8. They have all met again after it.
// LAUNCH: diverges 1 32 8 wavefronts
// CHECK-NEXT: diverges: ok 48/3 1/1{{$}}
KERNEL diverges(int share) {
  __shared__ volatile int tile[32][32];
#pragma unroll 1
  for (int trip = 0; trip < T / share; ++trip)
    tile[T][trip] = 1;
  tile[T][T] = 2;
}

// Only the lanes whose generic address is shared count.
// LAUNCH: generic 1 32 5 zeros(1024) wavefronts
// CHECK-NEXT: generic: ok 5/1{{$}}
KERNEL generic(int lanes, int *global) {
  __shared__ int tile[1024];
  asm volatile("st.u32 [%0], 1;" ::"l"((T < lanes ? tile : global) + 32 * T));
}

// Two matrices of 8 rows. Rows that are 128, 64 and 144 bytes apart lie 8, 4 and 1 to a bank.
// LAUNCH: rows 1 32 128 wavefronts
// LAUNCH: rows 1 32 64 wavefronts
// LAUNCH: rows 1 32 144 wavefronts
// CHECK-NEXT: rows: ok 16/2{{$}}
// CHECK-NEXT: rows: ok 8/2{{$}}
// CHECK-NEXT: rows: ok 2/2{{$}}
KERNEL rows(int pitch) {
  __shared__ __align__(16) char tile[8192];
  unsigned row = __cvta_generic_to_shared(tile + T * pitch), a, b;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(row));
}

// A 16 x 16 operand is four matrices, in either layout. The result goes out as four requests of 8 bytes a lane, in
// which a half warp writes 32 bytes in each of four rows; by columns, as eight requests of 8 words in 4 columns that
// are two apart.
// LAUNCH: fragments 1 32 64 wavefronts tolerate
// LAUNCH: fragments 1 32 72 wavefronts tolerate
// CHECK-NEXT: fragments: ok{{.*}} 32/4 32/4 32/8 32/8{{$}}
// CHECK-NEXT: fragments: ok{{.*}} 4/4 4/4 8/8 16/8{{$}}
KERNEL fragments(int stride) {
  __shared__ __align__(32) half in[16 * 72];
  __shared__ __align__(32) float out[2][16 * 72];
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, in, stride);
  load_matrix_sync(b, in, stride);
  mma_sync(c, a, b, c);
  store_matrix_sync(out[0], c, stride, mem_row_major);
  store_matrix_sync(out[1], c, stride, mem_col_major);
}
// CHECK-NEXT: done
