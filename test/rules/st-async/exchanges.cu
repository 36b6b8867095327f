// Exchanges whose bytes a block can count. The test of a copy with one thing broken is in mutants.test.
// RUN: rm -rf %t && mkdir %t && cp %s %t/exchanges.cu
// RUN: memlift fix --eager --simplest --require-same --rules=st-async --arch=sm_90 %t/exchanges.cu
// RUN: grep -v '^ *//' %t/exchanges.cu | FileCheck %s
// RUN: nvcc -arch=sm_90 -Werror all-warnings -cubin %t/exchanges.cu -o %t/exchanges.cubin
// RUN: cuobjdump -sass %t/exchanges.cubin | FileCheck %s --check-prefix=SASS
// RUN: memlift lint --eager --simplest --rules=st-async --arch=sm_90 %t/exchanges.cu
// SASS-DAG: STAS [
// SASS-DAG: STAS.64 [
// SASS-DAG: STAS.128 [
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// The guard depends on the sender's place in the grid.
// CHECK-LABEL: ragged(
// CHECK: __shared__ memlift::mbarrier mailbox_barrier;
// CHECK-NEXT: memlift::mailbox mailbox(mailbox_barrier);
// CHECK-NEXT: cluster.sync();
// CHECK: if (i < n) mailbox.send(next[threadIdx.x], in[i]);
// CHECK-NEXT: mailbox.receive([&](unsigned sender, uint3 blockIdx) {
// CHECK-NEXT: const int i = blockIdx.x * blockDim.x + threadIdx.x;
// CHECK-NEXT: double *next = cluster.map_shared_rank(inbox, (sender + 1) % 4);
// CHECK-NEXT: if (i < n) mailbox.count(next);
// CHECK-NEXT: });
// memlift-launch: ragged<<<8, 32>>>(data(170), zeros(256), 170)
__global__ void __cluster_dims__(4, 1, 1) ragged(const double *__restrict__ in, double *__restrict__ out, int n) {
  __shared__ double inbox[32];
  cg::cluster_group cluster = cg::this_cluster();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  inbox[threadIdx.x] = 0;
  cluster.sync();
  double *next = cluster.map_shared_rank(inbox, (cluster.block_rank() + 1) % 4);
  if (i < n) next[threadIdx.x] = in[i];
  cluster.sync();
  out[i] = inbox[threadIdx.x ^ 1];
}

// Every block sends to every block, in a cluster of two dimensions, through a cast.
// CHECK-LABEL: all_gather(
// CHECK: mailbox.receive(
// CHECK: for (int peer = 0; peer < 4; ++peer)
// CHECK-NEXT: mailbox.count(cluster.map_shared_rank(parts, peer), sizeof(float4));
// memlift-launch: all_gather<<<dim3(2, 4), 32>>>(data(64), zeros(8*32))
__global__ void __cluster_dims__(2, 2, 1) all_gather(const float4 *in, float *out) {
  __shared__ __align__(16) float parts[4 * 32];
  cg::cluster_group cluster = cg::this_cluster();
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  const float4 mine = in[block * 8 + threadIdx.x % 8];
  cluster.sync();
  if (threadIdx.x < 8)
    for (int peer = 0; peer < 4; ++peer)
      reinterpret_cast<float4 *>(cluster.map_shared_rank(parts, peer))[cluster.block_rank() * 8 + threadIdx.x] = mine;
  cluster.sync();
  out[block * 32 + threadIdx.x] = parts[threadIdx.x] + parts[127 - threadIdx.x] * parts[64 + threadIdx.x];
}

// The receiver changes with the round, and the barrier that frees the slots ends the loop's body.
// CHECK-LABEL: butterfly(
// CHECK: memlift::mailbox mailbox(
// CHECK-NEXT: cluster.sync();
// CHECK-NEXT: for (
// CHECK: mailbox.count(cluster.map_shared_rank(slot, sender ^ step));
// CHECK: sum =
// CHECK-NEXT: cluster.sync();
// memlift-launch: butterfly<<<8, 32>>>(data(256), zeros(256))
__global__ void __cluster_dims__(8, 1, 1) butterfly(const int *in, int *out) {
  __shared__ int slot[32];
  cg::cluster_group cluster = cg::this_cluster();
  int sum = in[blockIdx.x * 32 + threadIdx.x];
  cluster.sync();
  for (int step = 1; step < 8; step *= 2) {
    cluster.map_shared_rank(slot, cluster.block_rank() ^ step)[threadIdx.x] = sum;
    cluster.sync();
    sum = sum * 3 + slot[threadIdx.x ^ 1];
    cluster.sync();
  }
  out[blockIdx.x * 32 + threadIdx.x] = sum;
}

// A block that has returned sends nothing. The mbarrier also does the barrier's work within the block.
// CHECK-LABEL: some_blocks_return(
// CHECK: mailbox.receive(
// CHECK-NEXT: if (blockIdx.x >= blocks) return;
// memlift-launch: some_blocks_return<<<4, 32>>>(data(96), zeros(32), 3)
__global__ void __cluster_dims__(4, 1, 1) some_blocks_return(const int *in, int *out, int blocks) {
  __shared__ int parts[4][32], own[32];
  cg::cluster_group cluster = cg::this_cluster();
  if (blockIdx.x >= blocks) return;
  const int mine = in[blockIdx.x * 32 + threadIdx.x];
  cluster.sync();
  own[threadIdx.x] = mine * 5;
  int(*root)[32] = cluster.map_shared_rank(parts, 0);
  root[cluster.block_rank()][threadIdx.x] = mine;
  cluster.sync();
  if (cluster.block_rank() != 0) return;
  int sum = own[31 - threadIdx.x];
  for (int b = 0; b < blocks; ++b) sum = sum * 3 + parts[b][threadIdx.x ^ 1];
  out[threadIdx.x] = sum;
}

// No block takes the other arm, so its `return` is not the senders'.
// CHECK-LABEL: in_one_arm(
// CHECK: mailbox.receive(
// CHECK-NEXT: mailbox.count(
// memlift-launch: in_one_arm<<<2, 32>>>(zeros(64), 1)
__global__ void __cluster_dims__(2, 1, 1) in_one_arm(int *out, int wanted) {
  __shared__ int slot[32];
  cg::cluster_group cluster = cg::this_cluster();
  if (!wanted) {
    return;
  } else {
    cluster.sync();
    cluster.map_shared_rank(slot, cluster.block_rank() ^ 1)[threadIdx.x] = blockIdx.x + threadIdx.x;
    cluster.sync();
    out[blockIdx.x * 32 + threadIdx.x] = slot[threadIdx.x ^ 1];
  }
}

// The loop round the barrier stays as it is, so it may be of a kind that cannot be taken apart.
// CHECK-LABEL: range_based(
// CHECK: mailbox.receive([&](unsigned sender, uint3) {
// CHECK-NEXT: if (t < n) mailbox.count(cluster.map_shared_rank(s, sender ^ 1));
// memlift-launch: range_based<<<2, 32>>>(zeros(64), 20)
__global__ void __cluster_dims__(2, 1, 1) range_based(int *out, int n) {
  __shared__ int s[32];
  cg::cluster_group cluster = cg::this_cluster();
  const int t = threadIdx.x, rounds[] = {1, 2, 3};
  int sum = 0;
  s[t] = 0;
  for (const int round : rounds) {
    cluster.sync();
    if (t < n) cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t] = t * round;
    cluster.sync();
    sum += s[31 - t];
  }
  out[blockIdx.x * 32 + t] = sum;
}
