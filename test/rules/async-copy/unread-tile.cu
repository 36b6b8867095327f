// The well-known example: plain `fix` takes it, and says why it cannot be checked.
// RUN: rm -rf %t && mkdir %t && grep -v '^//' %s > %t/f.cu
// RUN: memlift fix %t/f.cu 2>&1 | FileCheck %s
// RUN: nvcc -arch=sm_80 -cubin %t/f.cu -o %t/f.cubin
// RUN: cuobjdump -sass %t/f.cubin | grep LDGSTS
// CHECK: never read
// CHECK: unchecked
__global__ void f(int* g) { __shared__ int s[10]; for (int i = 0; i < 10; i++) s[i] = g[i]; }
