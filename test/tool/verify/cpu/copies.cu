// cp.async: groups, source sizes, and each way of using a copy too soon.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s > %t.out
// RUN: FileCheck %s < %t.out
// RUN: %{python} %S/Inputs/agree.py < %t.out
#include <cuda_pipeline.h>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define SHARED(p) "r"(unsigned(__cvta_generic_to_shared(p)))

KERNEL groups(const int *in, int *out, int commits, int read) {
  __shared__ int s[3];
  for (int i = 0; i < 3; ++i) {
    __pipeline_memcpy_async(&s[i], &in[i + 1], 4);
    if (i < commits)
      __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  *out = s[read];
}
// LAUNCH: groups 1 1 iota(4) zeros(1) 3 1 show=1 counts writes
// CHECK: groups: ok 2 barriers=0 dynamic=0 async=true async4[
// LAUNCH: groups 1 1 iota(4) zeros(1) 3 2
// CHECK: groups: in-flight at {{\[}}[[@LINE-5]]] with {{\[}}[[@LINE-10]]]: thread 0 reads byte 8 of shared 's' while an async copy to it by the same thread is still in flight
// A copy that was not committed belongs to no group.
// LAUNCH: groups 1 1 iota(4) zeros(1) 2 1
// CHECK: groups: in-flight

KERNEL filled(const int *in, int4 *out, int size, int ignore) {
  __shared__ int4 s[2];
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::SHARED(s), "l"(in), "r"(size) : "memory");
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; cp.async.ca.shared.global [%0+16], [%1], 16, p; }" ::SHARED(s), "l"(in), "r"(ignore) : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[0] = s[0], out[1] = s[1];
}
// LAUNCH: filled 1 1 iota(4) ones(8) 8 0 show=1
// CHECK: filled: ok 0 1 0 0 0 1 2 3{{$}}
// Bytes that are not read need not exist.
// LAUNCH: filled 1 1 iota(3) ones(8) 12 1 show=1 writes
// CHECK: filled: ok 0 1 2 0 0 0 0 0 async16{{\[}}[[@LINE-9]]] plain16{{\[}}[[@LINE-8]]]{{$}}
// LAUNCH: filled 1 1 0 ones(8) 0 1 show=0
// CHECK: filled: ok 0 0 0 0 0 0 0 0{{$}}
// LAUNCH: filled 1 1 iota(3) ones(8) 16 1
// CHECK: filled: out-of-bounds
// LAUNCH: filled 1 1 iota(4)+4 ones(8) 16 1
// CHECK: filled: misaligned
// LAUNCH: filled 1 1 iota(8) ones(8) 20 1
// CHECK: filled: protocol {{.*}} a source size of 20 to a copy of 16 bytes

KERNEL order(const int *in, int *out, int barrierFirst, int partner) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[T], &in[T], 4);
  __pipeline_commit();
  if (barrierFirst)
    __syncthreads();
  __pipeline_wait_prior(0);
  if (!barrierFirst)
    __syncthreads();
  out[T] = s[T ^ partner];
}
// LAUNCH: order 1 64 iota(64) zeros(64) 0 1
// CHECK: order: ok
// LAUNCH: order 1 64 iota(64) zeros(64) 1 0
// CHECK: order: ok
// LAUNCH: order 1 64 iota(64) zeros(64) 1 1
// CHECK: order: race {{.*}} thread 0 reads byte 4 of shared 's' with no barrier after thread 1 waited for its async copy to it

KERNEL disturbed(int *data, int *out, int how) {
  __shared__ int s[2];
  __pipeline_memcpy_async(&s[0], &data[0], 4);
  if (how == 1)
    __pipeline_memcpy_async(&s[0], &data[1], 4);
  if (how == 2)
    s[0] = 5;
  data[how == 3 ? 0 : 2] = 7;
  s[1] = 6;
  // One load for both slots, of which only the second is used.
  int both[2];
  asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];" : "=r"(both[0]), "=r"(both[1]) : SHARED(s) : "memory");
  __pipeline_commit();
  __pipeline_wait_prior(0);
  *out = both[1];
}
// LAUNCH: disturbed 1 1 iota(3) zeros(1) 0 show=1
// CHECK: disturbed: ok 6{{$}}
// LAUNCH: disturbed 1 1 iota(3) zeros(1) 1
// CHECK: disturbed: in-flight {{.*}} starts a second copy to byte 0 of shared 's'
// LAUNCH: disturbed 1 1 iota(3) zeros(1) 2
// CHECK: disturbed: in-flight {{.*}} thread 0 writes byte 0 of shared 's' while an async copy to it
// LAUNCH: disturbed 1 1 iota(3) zeros(1) 3
// CHECK: disturbed: in-flight {{.*}} writes byte 0 of 'arg0' while an async copy from it

KERNEL refill(const int *in, int *out, int sync) {
  __shared__ int s[2][64];
  int sum = 0;
  __pipeline_memcpy_async(&s[0][T], &in[T], 4);
  __pipeline_commit();
  for (int round = 0; round < 3; ++round) {
    __pipeline_memcpy_async(&s[~round & 1][T], &in[T], 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += s[round & 1][63 - T];
    if (sync)
      __syncthreads();
  }
  out[T] = sum;
}
// A copy that is still in flight when its thread exits harms nothing, not even the next block.
// LAUNCH: refill 2 64 iota(64) zeros(64) 1
// CHECK: refill: ok
// LAUNCH: refill 2 64 iota(64) zeros(64) 0
// CHECK: refill: {{race|in-flight}} at {{\[}}[[@LINE-10]]] with {{\[}}[[@LINE-14]]]

KERNEL everyone(const int *in, int *out, int stride) {
  __shared__ int s;
  __pipeline_memcpy_async(&s, &in[T * stride], 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[T] = s;
}
// LAUNCH: everyone 1 64 ones(64) zeros(64) 0 tolerate
// CHECK: everyone: ok, tolerating in-flight {{.*}} starts a second copy
// LAUNCH: everyone 1 64 iota(64) zeros(64) 1 tolerate
// CHECK: everyone: in-flight {{.*}} starts a second copy

// Loads are listed by line, on the quick path and the careful one. Parameters and skipped loads are not.
KERNEL loads(const int2 *in, int *out, int all) {
  const int2 pair = in[0];
  int sum = *(const volatile int *)(in + 1);
  if (all) sum += in[2].x;
  *out = sum + pair.x * pair.y;
}
// LAUNCH: loads 1 1 iota(6) zeros(1) 0 reads
// CHECK: loads: ok plain8{{\[}}[[@LINE-6]]] plain4{{\[}}[[@LINE-5]]]{{$}}
