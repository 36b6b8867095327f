// mbarriers, bulk copies, clusters and st.async. Each kernel is correct when told to leave out nothing.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && run-ptx %t.ptx %s > %t.out
// RUN: FileCheck %s < %t.out
// RUN: %{python} %S/Inputs/agree.py < %t.out
// RUN: %{python} %S/Inputs/damage.py %t.ptx %s 40
#include <cassert>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

__device__ unsigned shared(const void *p) { return __cvta_generic_to_shared(p); }
__device__ void initialise(unsigned barrier, int count) { PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(barrier), "r"(count)); }
__device__ void expect(unsigned barrier, int bytes) { PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(barrier), "r"(bytes)); }
__device__ void await(unsigned barrier, int parity) {
  PTX("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1; @!p bra AGAIN; }", "r"(barrier), "r"(parity));
}
__device__ void load(unsigned to, const void *from, int bytes, unsigned barrier) {
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];", "r"(to), "l"(from), "r"(bytes), "r"(barrier));
}

enum Without { Nothing, InitFence, InitBarrier, Wait, Parity, Release, ProxyFence, Barrier, Init };

KERNEL loads(const int *in, int *out, Without without, int bytes, int expected) {
  __shared__ __align__(16) int tile[64];
  __shared__ unsigned long long full, empty;
  if (T == 0 && without != Init) {
    initialise(shared(&full), 1);
    initialise(shared(&empty), 64);
    if (without != InitFence)
      PTX("fence.proxy.async.shared::cta;");
  }
  if (without != InitBarrier)
    __syncthreads();
  int sum = 0;
  for (int round = 0; round < 2; ++round) {
    if (T == 0) {
      if (round && without != Release)
        await(shared(&empty), 0);
      expect(shared(&full), expected);
      load(shared(tile), in + 64 * round, bytes, shared(&full));
    }
    if (without != Wait)
      await(shared(&full), without == Parity ? 0 : round);
    sum += tile[63 - T];
    if (!round)
      PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared(&empty)));
  }
  atomicAdd(out, sum);
}
// LAUNCH: loads 1 64 iota(128) zeros(1) 0 256 256 show=1
// CHECK: loads: ok 8128{{$}}
// LAUNCH: loads 1 64 iota(128) zeros(1) 1 256 256
// CHECK: loads: protocol at [19<41] with [13<28]: {{.*}} no fence.mbarrier_init or fence.proxy.async after its initialisation
// LAUNCH: loads 1 64 iota(128) zeros(1) 2 256 256
// CHECK: loads: race {{.*}} with no barrier after its initialisation by thread 0
// LAUNCH: loads 1 64 iota(128) zeros(1) 3 256 256
// CHECK: loads: {{in-flight|protocol}}
// LAUNCH: loads 1 64 iota(128) zeros(1) 4 256 256
// CHECK: loads: {{in-flight|race|deadlock}}
// LAUNCH: loads 1 64 iota(128) zeros(1) 5 256 256
// CHECK: loads: {{in-flight|race|deadlock}}
// LAUNCH: loads 1 64 iota(128) zeros(1) 8 256 256
// CHECK: loads: protocol {{.*}} byte 0 of shared 'full', which is not initialised
// LAUNCH: loads 1 64 iota(128) zeros(1) 0 256 272
// CHECK: loads: deadlock at [16<44] with [14<40]: {{.*}} the transaction count is wrong, with 16 bytes fewer copied than expected
// LAUNCH: loads 1 64 iota(128) zeros(1) 0 256 128
// CHECK: loads: deadlock {{.*}} 128 bytes more copied than expected
// LAUNCH: loads 1 64 iota(128) zeros(1) 0 248 248
// CHECK: loads: misaligned {{.*}} a size of 248 bytes
// LAUNCH: loads 1 64 iota(128)+8 zeros(1) 0 256 256
// CHECK: loads: misaligned {{.*}} not a multiple of 16

KERNEL stores(int *out, Without without, int rounds, int stride) {
  __shared__ __align__(16) int tile[64];
  for (int round = 0; round < rounds; ++round) {
    tile[T] = T + 100 * round;
    if (without != ProxyFence || T == 0)
      PTX("fence.proxy.async.shared::cta;");
    __syncthreads();
    if (T == 0) {
      PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;", "l"(out + stride * round), "r"(shared(tile + 32)));
      PTX("cp.async.bulk.commit_group;");
      if (without != Wait)
        PTX("cp.async.bulk.wait_group.read 0;");
    }
    if (without != Barrier)
      __syncthreads();
  }
}
// LAUNCH: stores 1 64 zeros(8) 0 2 4 show=0
// CHECK: stores: ok 32 33 34 35 132 133 134 135{{$}}
// LAUNCH: stores 1 64 zeros(8) 6 2 4
// CHECK: stores: protocol {{.*}} where thread 32 stored with no fence.proxy.async
// LAUNCH: stores 1 64 zeros(8) 3 2 4
// CHECK: stores: in-flight {{.*}} thread 32 writes byte 128 of shared 'tile' while a bulk copy by thread 0
// LAUNCH: stores 1 64 zeros(8) 3 1 4
// CHECK: stores: in-flight {{.*}} the block exits while an async copy by thread 0 from byte 128 of shared 'tile'
// LAUNCH: stores 1 64 zeros(8) 7 2 4
// CHECK: stores: race {{.*}} with no barrier before thread 3{{[2-5]}} overwrites it
// `.read` frees the source, but says nothing of the destination.
// LAUNCH: stores 1 64 zeros(8) 0 2 0
// CHECK: stores: in-flight {{.*}} writes byte 0 of 'arg0' while an async copy to it

KERNEL throughGlobal(int *data, Without without) {
  __shared__ __align__(16) int tile[4];
  __shared__ unsigned long long full;
  initialise(shared(&full), 1);
  data[1] = 9;
  if (without == ProxyFence)
    PTX("fence.proxy.async.shared::cta;");
  else
    PTX("fence.proxy.async;");
  PTX("cp.async.bulk.prefetch.L2.global [%0], 16;", "l"(data));
  expect(shared(&full), 16);
  load(shared(tile), data, 16, shared(&full));
  await(shared(&full), 0);
  assert(tile[1] == 9);
}
// LAUNCH: throughGlobal 1 1 zeros(4) 0 audit
// CHECK: throughGlobal: ok{{$}}
// LAUNCH: throughGlobal 1 1 zeros(4) 6 audit
// CHECK: throughGlobal: ok, despite protocol {{.*}} uses byte 4 of 'arg0', where thread 0 stored with no fence.proxy.async

__device__ unsigned remote(const void *p, int rank) {
  unsigned mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(shared(p)), "r"(rank));
  return mapped;
}
__device__ void syncCluster() { PTX("barrier.cluster.arrive; barrier.cluster.wait;"); }

KERNEL __cluster_dims__(2) distributed(int *out, int skip) {
  __shared__ int s[32];
  s[T] = 100 * blockIdx.x + T;
  if (skip == 1)
    PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  else if (skip != 2)
    syncCluster();
  const int *other = (const int *)__cluster_map_shared_rank(s, __clusterRelativeBlockRank() ^ 1);
  atomicAdd(&out[blockIdx.x], other[T] - T);
  if (skip != 3)
    syncCluster();
}
// LAUNCH: distributed 4 32 zeros(4) 0 show=0 facts
// CHECK: distributed: ok 3200 0 9600 6400 {{.*}} cluster=2
// LAUNCH: distributed 4 32 zeros(4) 1
// CHECK: distributed: race {{.*}} with no barrier after the write by thread
// LAUNCH: distributed 4 32 zeros(4) 2
// CHECK: distributed: protocol {{.*}} before any cluster barrier has shown that the block has started
// LAUNCH: distributed 4 32 zeros(4) 3
// CHECK: distributed: protocol {{.*}} after that block has exited
// LAUNCH: distributed 3 32 zeros(4) 0
// CHECK: distributed: bad-launch {{.*}} cannot be made of clusters of (2, 1, 1)

KERNEL __cluster_dims__(2) sends(int *out, Without without, int senders) {
  __shared__ int inbox[32];
  __shared__ unsigned long long full;
  const int other = blockIdx.x ^ 1;
  if (T == 0) {
    initialise(shared(&full), 1);
    expect(shared(&full), sizeof inbox);
    if (without != InitFence)
      PTX("fence.mbarrier_init.release.cluster;");
  }
  syncCluster();
  if (T < senders)
    PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];", "r"(remote(&inbox[T], other)),
        "r"(blockIdx.x + 1), "r"(remote(&full, other)));
  if (without != Wait)
    await(shared(&full), 0);
  else
    syncCluster();
  atomicAdd(&out[blockIdx.x], inbox[31 - T]);
}
// LAUNCH: sends 2 32 zeros(2) 0 32 show=0
// CHECK: sends: ok 64 32{{$}}
// LAUNCH: sends 2 32 zeros(2) 1 32
// CHECK: sends: protocol {{.*}} no fence.mbarrier_init
// LAUNCH: sends 2 32 zeros(2) 3 32
// CHECK: sends: in-flight
// CHECK: sends also: race {{.*}} without having waited for the mbarrier phase
// LAUNCH: sends 2 32 zeros(2) 0 31
// CHECK: sends: deadlock {{.*}} 4 bytes fewer copied than expected

KERNEL __cluster_dims__(2) multicast(const int *in) {
  __shared__ __align__(16) int tile[4], forwarded[4];
  __shared__ unsigned long long full;
  initialise(shared(&full), 1);
  PTX("fence.mbarrier_init.release.cluster;");
  expect(shared(&full), 16);
  syncCluster();
  if (blockIdx.x == 0)
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 16, [%2], %3;",
        "r"(shared(tile)), "l"(in), "r"(shared(&full)), "h"(short(3)));
  await(shared(&full), 0);
  expect(shared(&full), 16);
  syncCluster();
  PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];",
      "r"(remote(forwarded, blockIdx.x ^ 1)), "r"(shared(tile)), "r"(remote(&full, blockIdx.x ^ 1)));
  await(shared(&full), 1);
  assert(tile[2] == 2 && forwarded[3] == 3);
  syncCluster();
}
// LAUNCH: multicast 2 1 iota(4)
// CHECK: multicast: ok
