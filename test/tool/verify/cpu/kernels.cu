// Ordinary kernels: calls, address spaces, variables, parameters, barriers, warps and atomics.
// RUN: nvcc -ptx -lineinfo -arch=sm_75 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
// RUN: nvcc -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
// RUN: %{python} %S/Inputs/damage.py %t.ptx %s 40
// A debug build keeps every call, and reaches all memory through generic addresses.
// RUN: nvcc -ptx -G -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x

KERNEL coordinates(int *out) {
  if (T == 1 && threadIdx.y == 2 && threadIdx.z == 1)
    out[blockIdx.y * gridDim.x + blockIdx.x] = 1000 * blockDim.z + 100 * blockDim.y + 10 * blockIdx.y + blockIdx.x;
}
// LAUNCH: coordinates 3x2 5x4x3 zeros(6) show=0
// CHECK: coordinates: ok 3400 3401 3402 3410 3411 3412{{$}}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KERNEL recursion(int *out) { out[T] = fibonacci(T); }
// LAUNCH: recursion 1 11 zeros(11) show=0
// CHECK: recursion: ok 0 1 1 2 3 5 8 13 21 34 55{{$}}

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int negated(int x) { return -x; }
__device__ int (*operations[])(int) = {twice, negated, fibonacci};
KERNEL indirect(int *out) { out[T] = operations[T % 3](T + 5); }
// LAUNCH: indirect 1 6 zeros(6) show=0
// CHECK: indirect: ok 10 -6 13 16 -9 55{{$}}

struct Shape {
  __device__ virtual int sides() const { return 3; }
};
struct Square : Shape {
  __device__ int sides() const override { return 4; }
};
__device__ __noinline__ int sidesOf(const Shape &shape) { return shape.sides(); }
KERNEL dispatch(int *out) { out[T] = T % 2 ? sidesOf(Square()) : sidesOf(Shape()); }
// LAUNCH: dispatch 1 3 zeros(3) show=0
// CHECK: dispatch: ok 3 4 3{{$}}

struct Mixed {
  signed char small;
  short list[3];
  long long wide;
};
__device__ __noinline__ Mixed doubled(Mixed m, int i) {
  m.list[i] *= 2;
  m.wide += m.small;
  return m;
}
KERNEL structures(Mixed m, int *out) {
  const Mixed r = doubled(m, T);
  out[T] = r.list[0] + r.list[1] + r.list[2] + r.wide + m.list[T];
}
// LAUNCH: structures 1 3 hex:FF0001000A006400E903000000000000 zeros(3) show=0
// CHECK: structures: ok 1113 1131 1311{{$}}

__device__ int table[4] = {5, 6, 7};
__device__ int *middle = table + 1;
__constant__ float scale[2] = {1.5f, 4.0f};
__constant__ int given;
static __device__ int counter;
KERNEL variables(int *out) {
  out[T] = middle[T] * scale[T] + given;
  atomicAdd(&counter, 3);
}
// LAUNCH: variables 1 2 zeros(2) set=given=64000000 set=absent=00 show=0 variables facts
// CHECK: variables: ok 109 128
// CHECK-SAME: counter=06000000
// CHECK-SAME: static=0 dynamic=false threads=1024 cluster=1
// CHECK-SAME: given=00000000

__device__ __noinline__ int bump(int *p) { return ++*p + 10 * __isShared(p) + 100 * __isLocal(p) + 1000 * __isGlobal(p); }
KERNEL spaces(int *out) {
  __shared__ int shared;
  int local[3] = {1, 2, 3};
  shared = 4;
  out[1] = bump(&shared);
  out[2] = bump(&local[out[0] + 1]);
  out[3] = bump(out);
}
// LAUNCH: spaces 1 1 zeros(4) show=0
// CHECK: spaces: ok 1 15 103 1001{{$}}

KERNEL __launch_bounds__(64) reversed(const int *in, int *out, int n) {
  extern __shared__ int dynamic[];
  __shared__ int last;
  if (T >= n)
    return;
  dynamic[T] = in[T];
  if (T == n - 1)
    last = T;
  __syncthreads();
  if (T < 3)
    out[T] = dynamic[last - T];
}
// Threads that have exited are not waited for.
// LAUNCH: reversed 1 64 iota(40) zeros(3) 40 shared=200 show=1 counts facts
// CHECK: reversed: ok 39 38 37 barriers=1 dynamic=160 async=false static=4 dynamic=true threads=64

KERNEL counted(int *out) {
  const int count = __syncthreads_count(T % 3 == 0), all = __syncthreads_and(T < 69), any = __syncthreads_or(T == 69);
  if (T == 40)
    out[0] = count, out[1] = all, out[2] = any;
}
// LAUNCH: counted 1 70 zeros(3) show=0
// CHECK: counted: ok 24 0 1{{$}}

KERNEL named(int *out) {
  __shared__ int box[32];
  int sum = 0;
  for (int round = 0; round < 3 && T < 64; ++round) {
    if (T < 32) {
      box[T] = T + round;
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      sum += box[63 - T];
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  if (T == 32)
    *out = sum;
}
// LAUNCH: named 1 96 zeros(1) show=0
// CHECK: named: ok 96{{$}}

KERNEL shuffles() {
  const int lane = T % 32, v = 3 * T;
  assert(__shfl_sync(~0u, v, 5) == 3 * (T - lane + 5));
  assert(__shfl_sync(~0u, v, 9, 8) == 3 * (T / 8 * 8 + 1));
  assert(__shfl_up_sync(~0u, v, 2, 16) == (lane % 16 >= 2 ? v - 6 : v));
  assert(__shfl_down_sync(~0u, v, 3) == (lane < 29 ? v + 9 : v));
  assert(__shfl_xor_sync(~0u, 0.5 * v, 4) == 1.5 * (T ^ 4));
  assert(__ballot_sync(~0u, lane % 4 == 1) == 0x22222222);
  assert(__all_sync(~0u, T < 40) == (T < 32) && __any_sync(~0u, T == 40) == (T >= 32));
  assert(__match_any_sync(~0u, lane / 8) == 0xFFu << lane / 8 * 8);
  int same;
  assert(__match_all_sync(~0u, T / 48, &same) == (T < 32 ? ~0u : 0) && same == (T < 32));
  // The two sides of a branch meet at different instructions.
  int partner;
  if (lane % 2)
    partner = __shfl_xor_sync(~0u, v, 1) + 3;
  else
    partner = __shfl_xor_sync(~0u, v + 0 * fibonacci(1), 1) - 3;
  assert(partner == v);
#if __CUDA_ARCH__ >= 800
  assert(__reduce_add_sync(0xFFFFu << lane / 16 * 16, lane) == (lane < 16 ? 120 : 376));
  assert(__reduce_min_sync(~0u, 7 - lane) == -24 && __reduce_or_sync(~0u, 1u << lane % 3) == 7);
#endif
}
// LAUNCH: shuffles 1 64
// CHECK: shuffles: ok{{$}}

KERNEL active(unsigned *out) {
  if (T % 2)
    out[0] = __activemask();
  for (int i = 0; i < T; ++i)
    atomicAdd(&out[2], 1);
  out[1] = __activemask();
}
// LAUNCH: active 1 8 zeros(3) show=0
// CHECK: active: ok 170 255 28{{$}}

// The rare block stands after the return, and the loop's exit before its body. The lanes still meet after both.
KERNEL scattered(unsigned *out) {
  asm volatile("{ .reg .pred p; .reg .b32 n; mov.b32 n, %1; setp.eq.u32 p, n, 2; @p bra RARE;"
               "JOIN: activemask.b32 n; st.u32 [%0], n; mov.b32 n, %1; bra LOOP;"
               "DONE: activemask.b32 n; st.u32 [%0+4], n; bra END;"
               "LOOP: setp.eq.u32 p, n, 0; @p bra DONE; sub.u32 n, n, 1; bra LOOP;"
               "RARE: st.u32 [%0+8], 5; bra JOIN; END: }" ::"l"(out), "r"(T) : "memory");
}
// LAUNCH: scattered 1 4 zeros(3) show=0
// CHECK: scattered: ok 15 15 5{{$}}

KERNEL atomics(int *out, float *real, unsigned long long *wide) {
  __shared__ int sum;
  if (T == 0)
    sum = 0;
  __syncthreads();
  atomicAdd(&sum, T);
  atomicMin(&out[1], 5 - int(T));
  atomicMax(&out[2], T);
  atomicXor(&out[3], T == 7 ? 12 : 0);
  atomicInc((unsigned *)&out[4], 9);
  atomicDec((unsigned *)&out[5], 9);
  for (int old = 0, seen; (seen = atomicCAS(&out[6], old, old + 2)) != old;)
    old = seen;
  atomicAdd(real, 0.25f);
  atomicAdd(wide, 1ull << 31);
  __syncthreads();
  if (T == 0)
    atomicExch(out, sum);
}
// LAUNCH: atomics 1 64 zeros(7) zeros(1) zeros(2) show=0 hex=1 show=2
// CHECK: atomics: ok 2016 -58 63 12 4 6 128 00008041 0 32{{$}}

// Each block waits for the next, so they have to be resident together.
KERNEL relay(volatile int *flags) {
  while (blockIdx.x + 1 < gridDim.x && !flags[blockIdx.x + 1])
    ;
  flags[blockIdx.x] = blockIdx.x + 1 < gridDim.x ? flags[blockIdx.x + 1] + 1 : 1;
}
// LAUNCH: relay 4 1 zeros(4) show=0
// CHECK: relay: ok 4 3 2 1{{$}}

KERNEL hinted(const int *in, int *out) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(in + 1000));
  __stcs(out, __ldg(in + 1) + __ldcg(in + 3));
  asm volatile("st.global.L1::no_allocate.u32 [%0], 9;" ::"l"(out + 1) : "memory");
}
// LAUNCH: hinted 1 1 iota(5)+4 zeros(3) show=1 touched=0 touched=1
// CHECK: hinted: ok 4 9 0 ....####....####.... ########....{{$}}

KERNEL printing() { printf("%d:%5.2f %s %llx%c%%", -int(T), T / 4.0f, "text", 1ull << 40, 'z'); }
// LAUNCH: printing 1 2
// CHECK: printing: ok <-1: 0.25 text 10000000000z%> <0: 0.00 text 10000000000z%>{{$}}
