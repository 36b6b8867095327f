// Correct uses of cooperative groups and libcu++ run clean, whichever instructions they become.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
// RUN: nvcc -w -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
#undef _CG_LIMIT_INCLUDED_DEPENDENCIES
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
namespace cg = cooperative_groups;

#define KERNEL extern "C" __global__ void
#define T threadIdx.x

KERNEL tiles() {
  __shared__ int seen[128];
  const auto block = cg::this_thread_block();
  const auto eight = cg::tiled_partition<8>(block);
  assert(cg::reduce(eight, int(T), cg::plus<int>()) == T / 8 * 64 + 28);
  assert(cg::inclusive_scan(eight, 1.0f) == T % 8 + 1);
  seen[T] = T;
  eight.sync();
  assert(seen[T ^ 7] == (T ^ 7));
  const auto two = cg::tiled_partition<64>(block);
  assert(cg::reduce(two, int(T), cg::greater<int>()) == (T | 63));
  two.sync();
  seen[T] = 2 * T;
  two.sync();
  assert(seen[T ^ 63] == 2 * (T ^ 63));
  if (T % 4 == 1) {
    const auto some = cg::coalesced_threads();
    assert(some.size() == 8 && some.shfl(T, 1) == T / 32 * 32 + 5);
  }
}
// LAUNCH: tiles 1 128
// CHECK: tiles: ok{{$}}

KERNEL wholeGrid(int *data, int *out) {
  data[blockIdx.x * 64 + T] = blockIdx.x + 1;
  cg::this_grid().sync();
  if (T == 0)
    out[blockIdx.x] = data[(blockIdx.x + 1) % gridDim.x * 64 + 63];
}
// LAUNCH: wholeGrid 3 64 zeros(192) zeros(3) show=1
// CHECK: wholeGrid: ok 2 3 1{{$}}

KERNEL groupCopy(const int *in) {
  __shared__ int tile[100];
  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in, sizeof tile);
  cg::wait(block);
  assert(tile[99 - T] == 99 - T);
}
// LAUNCH: groupCopy 1 64 iota(100)
// CHECK: groupCopy: ok{{$}}

KERNEL withBarrier(const int *in, int rounds) {
  __shared__ alignas(16) int tile[128];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cg::this_thread_block();
  if (T == 0)
    init(&barrier, block.size());
  block.sync();
  for (int round = 0; round < rounds; ++round) {
    cuda::memcpy_async(block, tile, in + 128 * round, cuda::aligned_size_t<16>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    assert(tile[127 - T] == 128 * round + 127 - T);
    barrier.arrive_and_wait();
  }
}
// LAUNCH: withBarrier 2 96 iota(384) 3
// CHECK: withBarrier: ok{{$}}

KERNEL blockPipeline(const int *in, int rounds) {
  __shared__ alignas(16) int tile[2][128];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int round = 0, fetched = 0; round < rounds; ++round) {
    for (; fetched < rounds && fetched < round + 2; ++fetched) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, tile[fetched % 2], in + 128 * fetched, sizeof tile[0], pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    assert(tile[round % 2][127 - T] + tile[round % 2][0] == 256 * round + 127 - T);
    pipe.consumer_release();
  }
}
// LAUNCH: blockPipeline 2 96 iota(640) 5
// CHECK: blockPipeline: ok{{$}}

KERNEL producerWarp(const int *in, int rounds) {
  __shared__ int tile[2][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state,
                                  T < 32 ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  for (int round = 0; round < rounds; ++round) {
    if (T < 32) {
      pipe.producer_acquire();
      cuda::memcpy_async(&tile[round % 2][T], in + 32 * round + T, sizeof(int), pipe);
      pipe.producer_commit();
    } else {
      pipe.consumer_wait();
      assert(tile[round % 2][31 - T % 32] == 32 * round + 31 - T % 32);
      pipe.consumer_release();
    }
  }
}
// LAUNCH: producerWarp 1 96 iota(192) 6
// CHECK: producerWarp: ok{{$}}

KERNEL locked(int *out) {
  __shared__ int lock, total;
  if (T == 0)
    lock = total = 0;
  __syncthreads();
  cuda::atomic_ref<int, cuda::thread_scope_block> held(lock);
  while (held.exchange(1, cuda::memory_order_acquire))
    ;
  total += T;
  held.store(0, cuda::memory_order_release);
  __syncthreads();
  if (T == 0)
    *out = total;
}
// LAUNCH: locked 1 64 zeros(1) show=0
// CHECK: locked: ok 2016{{$}}
