// Clusters whose shape the host sets at launch.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
#include <cooperative_groups.h>
#include <cuda/barrier>
namespace cg = cooperative_groups;
#define KERNEL extern "C" __global__ void

KERNEL ring(int *out) {
  __shared__ int inbox;
  const auto cluster = cg::this_cluster();
  cluster.sync();
  *cluster.map_shared_rank(&inbox, (cluster.block_rank() + 1) % cluster.num_blocks()) = blockIdx.x;
  cluster.sync();
  out[blockIdx.x] = inbox;
}
// LAUNCH: ring 4 1 zeros(4) show=0 facts
// CHECK: ring: ok 0 1 2 3 {{.*}} cluster=launch
// LAUNCH: ring 4 1 zeros(4) cluster=2 show=0
// CHECK: ring: ok 1 0 3 2{{$}}
// LAUNCH: ring 4 1 zeros(4) cluster=3
// CHECK: ring: bad-launch {{.*}} cannot be made of clusters of (3, 1, 1)
// LAUNCH: ring 32 1 zeros(32) cluster=32
// CHECK: ring: bad-launch {{.*}} does not have from 1 to 16 blocks

KERNEL __cluster_dims__(2) fixed() { cg::this_cluster().sync(); }
// LAUNCH: fixed 4 1 cluster=2 facts
// CHECK: fixed: ok {{.*}} cluster=2
// LAUNCH: fixed 4 1 cluster=4
// CHECK: fixed: bad-launch {{.*}} requires clusters of the shape (2, 1, 1)

KERNEL __cluster_dims__() open() {}
// LAUNCH: open 4 1 cluster=4 facts
// CHECK: open: ok {{.*}} cluster=launch
// LAUNCH: open 4 1
// CHECK: open: bad-launch {{.*}} requires the launch to give the shape of its clusters

KERNEL __launch_bounds__(32, 1, 2) bounded() {}
// LAUNCH: bounded 4 1 cluster=4
// CHECK: bounded: bad-launch {{.*}} does not have from 1 to 2 blocks

// libcu++ names the cluster's address space even for a block's own copies.
KERNEL indifferent(const int4 *in, int4 *out) {
  __shared__ int4 tile;
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  init(&barrier, 1);
  cuda::memcpy_async(&tile, in, cuda::aligned_size_t<16>(16), barrier);
  barrier.arrive_and_wait();
  *out = tile;
}
// LAUNCH: indifferent 1 1 iota(4) zeros(4) facts
// CHECK: indifferent: ok {{.*}} cluster=1
