// Global sectors and round trips, worked out by hand. Each answer is sectors/round trips, for each line that has any.
// RUN: nvcc -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
#include <cuda_pipeline_primitives.h>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x

// A sector has 8 words. Nothing waits for a store.
// LAUNCH: strided 1 32 zeros(2048) 1 traffic
// LAUNCH: strided 1 32 zeros(2048)+4 1 traffic
// LAUNCH: strided 1 32 zeros(2048) 0 traffic
// LAUNCH: strided 1 40 zeros(2048) 9 traffic
// CHECK:      strided: ok 4/0{{$}}
// CHECK-NEXT: strided: ok 5/0{{$}}
// CHECK-NEXT: strided: ok 1/0{{$}}
// CHECK-NEXT: strided: ok 40/0{{$}}
KERNEL strided(int *out, int stride) { out[T * stride] = 1; }

// A store may alias the next load, so each of the 8 trips waits, in each of two warps.
// LAUNCH: aliased 1 64 iota(512) zeros(512) traffic
// CHECK-NEXT: aliased: ok 128/16{{$}}
KERNEL aliased(const int *in, int *out) {
  for (int t = 0; t < 8; ++t)
    out[t * 64 + T] = in[t * 64 + T] + 1;
}

// LAUNCH: restricted 1 64 iota(512) zeros(512) traffic
// CHECK-NEXT: restricted: ok 128/2{{$}}
KERNEL restricted(const int *__restrict__ in, int *__restrict__ out) {
  for (int t = 0; t < 8; ++t)
    out[t * 64 + T] = in[t * 64 + T] + 1;
}

// No load starts before its own repetition of the loop, which here has four trips.
// LAUNCH: unrolled 1 32 iota(512) zeros(32) 16 traffic
// CHECK-NEXT: unrolled: ok 64/4 4/0{{$}}
KERNEL unrolled(const int *in, int *out, int n) {
  int sum = 0;
#pragma unroll 4
  for (int t = 0; t < n; ++t)
    sum += in[t * 32 + T];
  out[T] = sum;
}

// LAUNCH: gathered 1 32 iota(32) iota(256) zeros(32) traffic
// CHECK-NEXT: gathered: ok 4/1 32/1 4/0{{$}}
KERNEL gathered(const int *ids, const int *table, int *out) {
  const int at = ids[T];
  const int value = table[8 * at];
  out[T] = value;
}

// Two groups are in flight together, so only the first wait takes time.
// LAUNCH: copied 1 32 iota(256) zeros(32) traffic
// CHECK-NEXT: copied: ok 16/1 16/0 4/0{{$}}
KERNEL copied(const int4 *in, int *out) {
  __shared__ int4 tile[64];
  __pipeline_memcpy_async(&tile[T], &in[T], 16);
  __pipeline_commit();
  __pipeline_memcpy_async(&tile[32 + T], &in[32 + T], 16);
  __pipeline_commit();
  __pipeline_wait_prior(1);
  const int first = tile[T].x;
  __pipeline_wait_prior(0);
  out[T] = first + tile[32 + T].x;
}
