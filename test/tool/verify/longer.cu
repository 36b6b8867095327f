// A rewrite that takes thirty times the original's instructions, and more than an original may take, has not hung.
// RUN: sed 's/^#define TRIPS .*/#define TRIPS 600000/' %s > %t.rewrite.cu
// RUN: memlift verify %s --against %t.rewrite.cu --no-infer | FileCheck %s
#define TRIPS 20000

// CHECK: dawdles {{.*}} same (cpu,
// memlift-launch: dawdles<<<1, 32>>>(data(32))
__global__ void dawdles(int* values) {
  int value = values[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < TRIPS; ++i) asm volatile("not.b32 %0, %0;" : "+r"(value));
  values[threadIdx.x] = value + 1;
}
