// RUN: memlift lint --eager --simplest --missed --rules=st-async --arch=sm_90 %s | FileCheck %s
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

#define KERNEL(name) __global__ void __cluster_dims__(2, 1, 1) name(const int *in, int *out, int n)
#define START                                                                                                          \
  __shared__ int s[64];                                                                                                \
  cg::cluster_group cluster = cg::this_cluster();                                                                      \
  const int t = threadIdx.x

KERNEL(guard_from_memory) {
  START;
  const int v = in[blockIdx.x * 32 + t];
  cluster.sync();
  // CHECK: [[@LINE+1]]:{{.*}} cannot work out how many bytes it receives, since that depends on a value in memory
  if (v > 0) cluster.map_shared_rank(s, 0)[blockIdx.x * 32 + t] = v;
  cluster.sync();
  out[t] = s[t];
}

KERNEL(threads_return) {
  START;
  cluster.sync();
  if (t >= n) return;
  // CHECK: [[@LINE+1]]:{{.*}} some threads may leave before the barrier
  cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t] = t;
  cluster.sync();
  out[t] = s[t];
}

KERNEL(publishes_global_memory) {
  START;
  cluster.sync();
  out[blockIdx.x * 32 + t] = t;
  // CHECK: [[@LINE+1]]:{{.*}} the barrier also orders other memory between blocks (in
  cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t] = t;
  cluster.sync();
  out[64 + blockIdx.x * 32 + t] = s[t] + out[63 - t];
}

KERNEL(arguments_may_overlap) {
  START;
  cluster.sync();
  // CHECK: [[@LINE+1]]:{{.*}} the barrier also orders other memory between blocks; --unsafe
  cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t] = in[blockIdx.x * 32 + t];
  cluster.sync();
  out[blockIdx.x * 32 + t] = s[t];
}

// The barrier keeps the other block alive for the read.
KERNEL(reads_other_block) {
  START;
  s[32 + t] = t;
  cluster.sync();
  int *other = cluster.map_shared_rank(s, cluster.block_rank() ^ 1);
  // CHECK: [[@LINE+1]]:{{.*}} the barrier also orders other memory between blocks (in
  other[t] = other[32 + t];
  cluster.sync();
  out[blockIdx.x * 32 + t] = s[t];
}

KERNEL(reads_own_store) {
  START;
  cluster.sync();
  // CHECK: [[@LINE+1]]:{{.*}} its slot may be used again before the barrier
  cluster.map_shared_rank(s, 0)[cluster.block_rank() * 32 + t] = t;
  const int v = cluster.block_rank() == 0 ? s[t] : 0;
  cluster.sync();
  out[blockIdx.x * 32 + t] = v;
}

KERNEL(stores_twice) {
  START;
  cluster.sync();
  for (int i = 0; i < n; ++i)
    // CHECK: [[@LINE+1]]:{{.*}} its slot may be used again before the barrier
    cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t] = i;
  cluster.sync();
  out[blockIdx.x * 32 + t] = s[t];
}

// A fast sender's next round could land in this one's phase.
KERNEL(one_barrier_a_round) {
  START;
  int sum = 0;
  cluster.sync();
  for (int i = 0; i < n; ++i) {
    // CHECK: [[@LINE+1]]:{{.*}} each round of stores needs an earlier cluster barrier
    cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[i % 2 * 32 + t] = sum + i;
    cluster.sync();
    sum += s[i % 2 * 32 + t];
  }
  out[blockIdx.x * 32 + t] = sum;
}

KERNEL(guard_changes) {
  START;
  int left = n;
  cluster.sync();
  // CHECK: [[@LINE+1]]:{{.*}} a variable that is changed after its declaration
  if (t < left) cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t] = t;
  left -= 8;
  cluster.sync();
  out[blockIdx.x * 32 + t] = t < left ? s[t] : 0;
}

__global__ void __cluster_dims__(1, 1, 1) alone(int *out) {
  START;
  cluster.sync();
  // CHECK: [[@LINE+1]]:{{.*}} st.async is undefined in a cluster of one block
  cluster.map_shared_rank(s, 0)[t] = t;
  cluster.sync();
  out[t] = s[t ^ 1];
}
