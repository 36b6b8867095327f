// Bad addresses, bad launches, kernels that never end, and what is not modelled.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s > %t.out
// RUN: FileCheck %s < %t.out
// RUN: %{python} %S/Inputs/agree.py < %t.out
#include <cassert>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x

__device__ __forceinline__ int inner(const int *p) { return *p; }
__device__ __forceinline__ int outer(const int *p, int i) { return inner(p + i) + 1; }
KERNEL global(const int *in, int *out, int i) { *out = outer(in, i); }
// LAUNCH: global 1 1 iota(4) zeros(1) 3 show=1
// CHECK: global: ok 4{{$}}
// LAUNCH: global 1 1 iota(4) zeros(1) 4
// CHECK: global: out-of-bounds at {{\[}}[[@LINE-6]]<[[@LINE-5]]<[[@LINE-4]]] with []: thread 0 reads 4 bytes at byte 16 of 'arg0', which has 16 bytes
// LAUNCH: global 1 1 iota(4) zeros(1) -1
// CHECK: global: out-of-bounds {{.*}} at byte -4 of 'arg0'
// LAUNCH: global 1 1 iota(4) 0 0
// CHECK: global: out-of-bounds {{.*}} writes a null or small address
// LAUNCH: global 1 1 iota(4)+2 zeros(1) 0
// CHECK: global: misaligned {{.*}} not a multiple of 4
// LAUNCH: global 1 1 iota(4) zeros(1) 1 allow=8
// CHECK: global: ok
// LAUNCH: global 1 1 iota(4) zeros(1) 2 allow=8
// CHECK: global: out-of-bounds {{.*}} at byte 8 of 'arg0', which the original does not touch

// On a GPU, a third stage of `a` would be `b`.
KERNEL stages(int *out, int stage) {
  __shared__ int a[2][32], b[2][32];
  a[stage][T] = 1;
  b[0][T] = 2;
  __syncthreads();
  out[T] = a[stage][31 - T] + b[0][31 - T];
}
// LAUNCH: stages 1 32 zeros(32) 1
// CHECK: stages: ok
// LAUNCH: stages 1 32 zeros(32) 2
// CHECK: stages: out-of-bounds {{.*}} thread 0 writes 4 bytes at byte 256 of shared 'a', which has 256 bytes
// LAUNCH: stages 1 32 zeros(32) -1
// CHECK: stages: out-of-bounds {{.*}} at byte -128 of shared 'a'

KERNEL widened(int4 *out, int at) {
  __shared__ int s[8];
  asm volatile("st.shared.v4.u32 [%0], {1, 2, 3, 4};" ::"r"(unsigned(__cvta_generic_to_shared(s + at))) : "memory");
}
// LAUNCH: widened 1 1 zeros(4) 4
// CHECK: widened: ok
// LAUNCH: widened 1 1 zeros(4) 2
// CHECK: widened: misaligned {{.*}} 16 bytes at byte 8 of shared 's'
// Only its place in the layout aligns `s` to 16.
// LAUNCH: widened 1 1 zeros(4) 4 least-alignment
// CHECK: widened: misaligned

KERNEL __launch_bounds__(128) dynamic(int value) {
  extern __shared__ int d[];
  d[T] = value;
}
// LAUNCH: dynamic 1 32 1 shared=128
// CHECK: dynamic: ok
// LAUNCH: dynamic 1 32 1 shared=124
// CHECK: dynamic: out-of-bounds {{.*}} of dynamic shared 'd', which has 124 bytes
// LAUNCH: dynamic 1 32 1 shared=166912
// CHECK: dynamic: ok
// LAUNCH: dynamic 1 32 1 shared=166913
// CHECK: dynamic: bad-launch {{.*}} more than the 166912 of sm_80
// LAUNCH: dynamic 1 129 1
// CHECK: dynamic: bad-launch {{.*}} launch bounds allow 128
// LAUNCH: dynamic 0 32 1
// CHECK: dynamic: bad-launch {{.*}} a grid cannot have the shape (0, 1, 1)
// LAUNCH: dynamic 1 32
// CHECK: dynamic: bad-launch {{.*}} takes 1 arguments, but the launch gives 0
// LAUNCH: dynamic 1 32 hex:00
// CHECK: dynamic: bad-launch {{.*}} argument 0 has 1 bytes
// LAUNCH: absent 1 1
// CHECK: absent: bad-launch {{.*}} no kernel 'absent'

__device__ __noinline__ int descend(int n) { return n ? descend(n - 1) / n + 1 : 0; }
KERNEL stack(int *out, int index, int depth) {
  volatile int local[4] = {};
  *out = local[index] + descend(depth);
}
// LAUNCH: stack 1 1 zeros(1) 3 100
// CHECK: stack: ok
// LAUNCH: stack 1 1 zeros(1) 1000 0
// CHECK: stack: out-of-bounds {{.*}} of its local memory
// LAUNCH: stack 1 1 zeros(1) 0 2000
// CHECK: stack: out-of-bounds {{.*}} overflows its stack

KERNEL stuck(int *out, int how) {
  if (how == 1 && T < 16)
    *out = __shfl_sync(~0u, T, 20);
  if (how == 2)
    asm volatile("bar.sync %0, 64;" ::"r"(1 + T / 32));
  __syncthreads();
}
// LAUNCH: stuck 1 64 zeros(1) 0
// CHECK: stuck: ok
// LAUNCH: stuck 1 64 zeros(1) 1
// CHECK: stuck: deadlock {{.*}} thread 0 waits for ever for lanes of its warp
// LAUNCH: stuck 1 64 zeros(1) 2
// CHECK: stuck: deadlock {{.*}} at a barrier that too few threads reach

KERNEL endless(volatile int *flag) {
  while (!*flag)
    ;
}
// LAUNCH: endless 1 32 ones(1) steps=1000
// CHECK: endless: ok
// LAUNCH: endless 1 32 zeros(1) steps=100000
// CHECK: endless: step-limit {{.*}} at the limit of 100000 instructions
// LAUNCH: endless 2000000000x60000 1 ones(1) steps=100000
// CHECK: endless: step-limit

KERNEL stops(int *out, int how, cudaTextureObject_t texture) {
  assert(how != 1);
  if (how == 2)
    __trap();
  if (how == 3)
    *out = tex1Dfetch<int>(texture, 0);
  if (how == 4)
    *(void **)out = malloc(4);
  if (how == 5)
    asm volatile("mov.u32 %0, %%smid;" : "=r"(*out));
}
// LAUNCH: stops 1 1 zeros(2) 0 0
// CHECK: stops: ok
// LAUNCH: stops 1 1 zeros(2) 1 0
// CHECK: stops: trap {{.*}} fails the assertion 'how != 1'
// LAUNCH: stops 1 1 zeros(2) 2 0
// CHECK: stops: trap {{.*}} executes a trap
// LAUNCH: stops 1 1 zeros(2) 3 0
// CHECK: stops: unmodelled {{.*}} the instruction 'tex.1d.v4.s32.s32' is not modelled
// LAUNCH: stops 1 1 zeros(2) 4 0
// CHECK: stops: unmodelled {{.*}} the call to the external function 'malloc' is not modelled
// LAUNCH: stops 1 1 zeros(2) 5 0
// CHECK: stops: unmodelled {{.*}} the operand '%smid' of the instruction 'mov.u32' is not modelled
