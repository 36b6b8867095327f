// The well-known example: plain `fix` takes it, and its copies into a tile that nothing reads have no effect.
// RUN: rm -rf %t && mkdir %t && grep -v '^//' %s > %t/f.cu
// RUN: memlift fix %{every-site} %t/f.cu 2>&1 | FileCheck %s
// RUN: nvcc -arch=sm_80 -cubin %t/f.cu -o %t/f.cubin
// RUN: cuobjdump -sass %t/f.cubin | grep LDGSTS
// CHECK: same (cpu,
__global__ void f(int* g) { __shared__ int s[10]; for (int i = 0; i < 10; i++) s[i] = g[i]; }
