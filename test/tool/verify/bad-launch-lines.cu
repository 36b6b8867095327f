// Every bad launch line is reported with its file, line and cause, and nothing is called `same`.
// RUN: %{status} memlift verify %s --against %s 2>&1 | FileCheck %s --implicit-check-not=same
#define LOOP(x) LOOP(x)
__global__ void k(float* values, int n) { values[n] = 0; }
__global__ void pair(int2 p) {}
template <int N> __global__ void t() {}
template <int N> __global__ void unused() {}
template __global__ void t<4>();

// memlift-launch: k(data(1), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: expected kernel<<<grid, block>>>(arguments), all on one line
// memlift-launch: kk<<<1, 1>>>()
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: there is no kernel named 'kk'; this file has k, pair, t<4>
// memlift-launch: t<8><<<1, 1>>>()
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: this file does not instantiate 't<8>'; it has t<4>
// memlift-launch: unused<8><<<1, 1>>>()
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: this file has no code for 'unused<8>'
// memlift-launch: k<<<1, 1>>>(data(1))
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: 'k' takes 2 arguments, but the line gives 1
// memlift-launch: k<<<1, 1>>>(5, 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('values'): a pointer needs a builder such as data(n), not the number 5
// memlift-launch: k<<<1, 1>>>(data(1), data(1))
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 1 ('n'): 'int' needs a number, not data(1)
// memlift-launch: k<<<1, 1>>>(data(1), 1.5f)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 1 ('n'): 1.5 does not fit in 'int'
// memlift-launch: k<<<1, 1>>>(data(1), 1 << 31)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 1 ('n'): 2147483648 does not fit in 'int'
// memlift-launch: k<<<1, 1>>>(data(N), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: 'N' is not a macro or constant of this file
// memlift-launch: k<<<1, 1>>>(data(1 / 0), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: division by zero
// memlift-launch: k<<<1, 1>>>(data(-1), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: 'data' cannot take the negative number -1
// memlift-launch: k<<<1, 1>>>(data(4294967296 * 4294967296), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: 4294967296 * 4294967296 does not fit in 64 bits
// memlift-launch: k<<<1, 1>>>(data(1 << 30), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('values'): the buffers pass the limit of 1024 MiB
// memlift-launch: k<<<1, 1>>>(indices(4), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: expected indices(n, bound)
// memlift-launch: k<<<1, 1>>>(indices(4, 0), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('values'): the bound of 'indices' must be at least 1
// memlift-launch: k<<<1, 1>>>(alias(0), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('values'): alias(0) must name an argument that has a buffer
// memlift-launch: k<<<1, 1>>>(replicas(2, 2), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('values'): 'replicas' is for a pointer to pointers, not to 'float'
// memlift-launch: k<<<1, 1>>>(multicast(1), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('values'): multicast(1) must name an argument that is replicas
// memlift-launch: k<<<1, 1>>>(data(1), 1
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: expected ')', but nothing follows
// memlift-launch: k<<<1, 1>>>(data(1), 1) twice
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: unexpected 'twice'
// memlift-launch: k<<<1, 1>>>(data(1), 1) with x = 1
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: 'x' is not a __constant__ or __device__ variable
// memlift-launch: k<<<1, 1>>>(filled(4), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: expected filled(n, value)
// memlift-launch: k<<<1, 1>>>(data(4) or 0, 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: expected '{', not '0'
// memlift-launch: k<<<3, 1>>>(data(4), 1) cluster 2
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: the grid 3 is not made of whole clusters of 2
// memlift-launch: k<<<4, 1>>>(data(4), 1) cluster 0
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: a cluster dimension is 0, but must be from 1 to 16
// memlift-launch: k<<<dim3(8, 8), 1>>>(data(4), 1) cluster dim3(8, 4)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: the cluster has 32 blocks, but may have at most 16
// memlift-launch: k<<<0, 1>>>(data(1), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: a grid dimension is 0, but must be from 1 to 2147483647
// memlift-launch: k<<<1, dim3(64, 32)>>>(data(1), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: the block has 2048 threads, but may have at most 1024
// memlift-launch: k<<<1, 1, 1 << 20>>>(data(1), 1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: dynamic shared memory is 1048576 bytes
// memlift-launch: k<<<1, 1>>>(data(1), LOOP(1))
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: the line is longer than 4000 tokens, or its macros never end
// memlift-launch: pair<<<1, 1>>>(1)
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('p'): 'int2' needs its members in braces, not 1
// memlift-launch: pair<<<1, 1>>>({1, 2, 3})
// CHECK: bad-launch-lines.cu:[[@LINE-1]]: bad launch line: argument 0 ('p'): 'int2' has 2 members, but the braces hold 3
// CHECK: exit 2
