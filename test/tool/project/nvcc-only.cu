// Code that nvcc accepts, and that Clang would reject if left to itself. An error in a kernel would be reported.
// RUN: memlift lint %s 2>&1 | FileCheck %s
// CHECK: Nothing to rewrite in 1 file.

// Before any include.
__global__ void asserts(int count) { assert(count > 0); }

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

void launch() { staged<2><<<omp_get_max_threads(), 1>>>(); }
