// An atomic store keeps its order and scope. Running it cannot show that, so the PTX has to.
// RUN: rm -rf %t && mkdir %t && cp %s %t/atomics.cu
// RUN: memlift fix --missed --no-verify --rules=multimem --arch=sm_90 %t/atomics.cu 2>&1 | FileCheck %s --check-prefix=LEFT
// RUN: nvcc -arch=sm_90 -ptx %t/atomics.cu -o - | FileCheck %s --implicit-check-not=multimem.st
#include <cuda/atomic>

// CHECK-LABEL: .entry {{.*}}named
// CHECK: multimem.st.release.sys.global.b32
// memlift-multicast: mc maps flags[0..n)
__global__ void named(unsigned **flags, unsigned *mc, int n) {
  for (int p = 0; p < n; ++p) {
    cuda::atomic_ref<unsigned> flag{flags[p][threadIdx.x]};
    flag.store(1, cuda::memory_order_release);
  }
}

// CHECK-LABEL: .entry {{.*}}temporary
// CHECK: multimem.st.relaxed.gpu.global.b64
// memlift-multicast: mc maps flags[0..n)
__global__ void temporary(long **flags, long *mc, int n) {
  for (int p = 0; p < n; ++p)
    cuda::atomic_ref<long, cuda::thread_scope_device>(*flags[p]).store(n, cuda::memory_order_relaxed);
}

using Flag = cuda::atomic<float, cuda::thread_scope_block>;
// CHECK-LABEL: .entry {{.*}}objects
// CHECK: multimem.st.release.cta.global.b32
// memlift-multicast: mc maps flags[0..2)
__global__ void objects(Flag **flags, Flag *mc) {
  flags[0]->store(2, cuda::memory_order_release);
  flags[1]->store(2, cuda::memory_order_release);
}

// CHECK-LABEL: .entry {{.*}}standard
// CHECK: multimem.st.relaxed.sys.global.b32
// memlift-multicast: mc maps flags[0..n)
__global__ void standard(cuda::std::atomic<int> **flags, cuda::std::atomic<int> *mc, int n) {
  for (int p = 0; p < n; ++p) flags[p][3].store(1, cuda::std::memory_order_relaxed);
}

// memlift-multicast: mc maps flags[0..n)
__global__ void too_strong(int **flags, int *mc, int n, cuda::memory_order order) {
  // LEFT: atomics.cu:[[@LINE+1]]:{{.*}} but not sequentially consistent
  for (int p = 0; p < n; ++p) cuda::atomic_ref<int>(*flags[p]).store(1);
  // LEFT: atomics.cu:[[@LINE+1]]:{{.*}} memory order is not a constant
  for (int p = 0; p < n; ++p) cuda::atomic_ref<int>(*flags[p]).store(1, order);
}
