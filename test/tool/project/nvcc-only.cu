// Code that nvcc accepts, and that Clang would reject if left to itself. An error in a kernel would be reported.
// RUN: mkdir -p %t && echo 'constexpr int Own = 1;' > %t/cuda.h
// RUN: memlift lint %s -- -I%t 2>&1 | FileCheck %s
// CHECK: Nothing to rewrite in 1 file.

#include "cuda.h" // The project's, which has the name of the toolkit's.

// Before any header that declares it.
__global__ void asserts(int count) { assert(count > Own); }

#include <cuda/barrier>
#include <cuda/pipeline>
#include <omp.h> // In the host compiler's own folder.

__global__ void readsLane(unsigned *lane) { asm("mov.u32 %0, %laneid;" : "=r"(*lane)); }

__global__ void arrives() {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  barrier.arrive_and_wait();
}

template <int Stages> __global__ void staged() {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, Stages> state;
}

// Each is the first use of its class.
template <class T> struct Scored { T score = 1; };
__global__ void first() {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 3> state;
  __shared__ Scored<int> one;
  __shared__ Scored<float> several[2];
}

void launch() { staged<2><<<omp_get_max_threads(), 1>>>(); }
