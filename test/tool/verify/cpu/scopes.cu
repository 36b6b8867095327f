// Release and acquire: what each order, scope and fence hands over, and the customs that working code leans on.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && %{python} %S/Inputs/expect.py %t.ptx %s
#include <cooperative_groups.h>
#include <cuda/atomic>
#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define B blockIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

// The first thread of the grid hands a word to the last.
#define HAND_OVER(name, send, poll, after)                                                                             \
  KERNEL name(int *data, int *flag) {                                                                                  \
    if (I == 0) {                                                                                                      \
      data[0] = 5;                                                                                                     \
      PTX(send " [%0], 1;", "l"(flag));                                                                                \
    } else if (I == gridDim.x * blockDim.x - 1) {                                                                      \
      for (int seen = 0; !seen;)                                                                                       \
        asm volatile(poll " %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");                                           \
      PTX(after);                                                                                                      \
      data[1] = data[0];                                                                                               \
    }                                                                                                                  \
  }
HAND_OVER(paired, "st.release.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: paired 2 1 zeros(2) zeros(1) audit => ok
HAND_OVER(fenced, "fence.acq_rel.gpu; st.relaxed.gpu.u32", "ld.relaxed.gpu.u32", "fence.acq_rel.gpu;")
// LAUNCH: fenced 2 1 zeros(2) zeros(1) original=paired => ok
HAND_OVER(oneWayFences, "fence.release.gpu; red.relaxed.gpu.add.u32", "ld.relaxed.gpu.u32", "fence.acquire.gpu;")
// LAUNCH: oneWayFences 2 1 zeros(2) zeros(1) original=paired => ok
HAND_OVER(membars, "membar.gl; st.volatile.u32", "ld.volatile.u32", "membar.gl;")
// LAUNCH: membars 2 1 zeros(2) zeros(1) original=paired => ok
HAND_OVER(releasedEarlier, "st.release.gpu.u32 [%0], 0; st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: releasedEarlier 2 1 zeros(2) zeros(1) original=paired => ok

HAND_OVER(noRelease, "st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: noRelease 2 1 zeros(2) zeros(1) original=paired => race
// LAUNCH: noRelease 1 64 zeros(2) zeros(1) original=paired => race
HAND_OVER(noAcquire, "st.release.gpu.u32", "ld.relaxed.gpu.u32", "")
// LAUNCH: noAcquire 2 1 zeros(2) zeros(1) audit => ok, despite race
HAND_OVER(wrongWayFirst, "fence.acquire.gpu; st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: wrongWayFirst 2 1 zeros(2) zeros(1) original=paired => race
HAND_OVER(wrongWayLast, "st.release.gpu.u32", "ld.relaxed.gpu.u32", "fence.release.gpu;")
// LAUNCH: wrongWayLast 2 1 zeros(2) zeros(1) original=paired => race
HAND_OVER(releasedElsewhere, "st.release.gpu.u32 [%0+4], 0; st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: releasedElsewhere 2 1 zeros(2) zeros(2) original=paired => race
HAND_OVER(proxyFence, "fence.proxy.async; st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: proxyFence 2 1 zeros(2) zeros(1) original=paired => race
HAND_OVER(initFence, "fence.mbarrier_init.release.cluster; st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: initFence 1 64 zeros(2) zeros(1) original=paired => race

HAND_OVER(blockFence, "membar.cta; st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "")
// LAUNCH: blockFence 1 64 zeros(2) zeros(1) original=paired => ok
// LAUNCH: blockFence 2 1 zeros(2) zeros(1) original=paired => race
HAND_OVER(blockAcquire, "st.release.gpu.u32", "ld.relaxed.gpu.u32", "fence.acq_rel.cta;")
// LAUNCH: blockAcquire 1 64 zeros(2) zeros(1) original=paired => ok
// LAUNCH: blockAcquire 2 1 zeros(2) zeros(1) cluster=2 original=paired => race
HAND_OVER(clusterWide, "st.release.cluster.u32", "ld.acquire.cluster.u32", "")
// LAUNCH: clusterWide 2 1 zeros(2) zeros(1) cluster=2 original=paired => ok
// LAUNCH: clusterWide 4 1 zeros(2) zeros(1) cluster=2 original=paired => race

HAND_OVER(systemWide, "st.release.sys.u32", "ld.acquire.sys.u32", "")
HAND_OVER(systemFences, "membar.sys; st.volatile.u32", "ld.volatile.u32", "membar.sys;")
// LAUNCH: systemFences 2 1 zeros(2) zeros(1) original=systemWide => ok
// LAUNCH: systemWide 2 1 zeros(2) zeros(1) original=paired => ok
// LAUNCH: paired 2 1 zeros(2) zeros(1) original=systemWide => unmodelled .* release at system scope

// A poll with no fence after it is custom. A rewrite may take that up, but not drop a fence that was there.
HAND_OVER(unfencedPoll, "membar.gl; st.volatile.u32", "ld.volatile.u32", "")
// LAUNCH: unfencedPoll 2 1 zeros(2) zeros(1) audit => ok, by custom despite race
// LAUNCH: unfencedPoll 2 1 zeros(2) zeros(1) original=unfencedPoll => ok
// LAUNCH: unfencedPoll 2 1 zeros(2) zeros(1) original=membars => race
KERNEL oneThread(int *data, int *) {
  if (I == 0)
    data[1] = data[0] = 5;
}
// LAUNCH: unfencedPoll 2 1 zeros(2) zeros(1) original=oneThread => ok
// LAUNCH: noAcquire 2 1 zeros(2) zeros(1) original=oneThread => race

// The last block sums what all have stored, and resets the counter.
__device__ unsigned retired;
KERNEL reduction(int *partial, int *out, int fence, int barrier) {
  __shared__ bool last;
  partial[I] = 1;
  if (fence)
    __threadfence();
  if (barrier)
    __syncthreads();
  if (T == 0)
    last = atomicInc(&retired, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (!last)
    return;
  for (int i = T; i < gridDim.x * blockDim.x; i += blockDim.x)
    atomicAdd(out, partial[i]);
  if (T == 0)
    retired = 0;
}
// LAUNCH: reduction 300 64 zeros(19200) zeros(1) 1 1 audit show=1 => ok, by custom despite race [^,]*, and the value reaches 'arg1' 19200$
// LAUNCH: reduction 3 64 zeros(192) zeros(1) 0 1 audit => ok, despite race
// LAUNCH: reduction 3 64 zeros(192) zeros(1) 1 0 audit => some ok, despite race

// Decoupled look-back: a block publishes its own sum, and then its prefix once it has added up those before it.
KERNEL lookBack(int *sums, int *prefixes, int *states, int acquire) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  sums[B] = B;
  Flag(states[B]).store(1, cuda::memory_order_release);
  int total = B;
  for (int before = B - 1, state = 0; before >= 0 && state != 2; --before) {
    while (!(state = Flag(states[before]).load(acquire ? cuda::memory_order_acquire : cuda::memory_order_relaxed)))
      ;
    total += state == 2 ? prefixes[before] : sums[before];
  }
  prefixes[B] = total;
  Flag(states[B]).store(2, cuda::memory_order_release);
}
// LAUNCH: lookBack 6 1 zeros(6) zeros(6) zeros(6) 1 audit show=1 => ok 0 1 3 6 10 15$
// LAUNCH: lookBack 6 1 zeros(6) zeros(6) zeros(6) 0 audit => ok, despite race

KERNEL locked(int *lock, int *total, int fence) {
  while (atomicCAS(lock, 0, 1))
    ;
  __threadfence();
  ++*total;
  if (fence)
    __threadfence();
  atomicExch(lock, 0);
}
// LAUNCH: locked 4 40 zeros(1) zeros(1) 1 audit show=1 => ok 160$
// LAUNCH: locked 4 1 zeros(1) zeros(1) 0 audit => ok, despite race

KERNEL wholeGrid(int *even, int *odd, int syncs) {
  for (int round = 0; round < 3; ++round) {
    (round % 2 ? odd : even)[I] = (round % 2 ? even : odd)[(I + 70) % 192] + 1;
    if (round < syncs)
      cooperative_groups::this_grid().sync();
  }
}
// LAUNCH: wholeGrid 3 64 zeros(192) zeros(192) 2 audit => ok
// LAUNCH: wholeGrid 3 64 zeros(192) zeros(192) 1 audit => ok, despite race

// The receiver clears the flag with a plain store. A third block's store to it passes nothing on.
KERNEL relayed(int *data, int *flag, int exchange) {
  cuda::atomic_ref<int, cuda::thread_scope_device> state(*flag);
  if (B == 0) {
    data[0] = 5;
    state.store(1, cuda::memory_order_release);
  } else if (B == 1) {
    while (state.load(cuda::memory_order_relaxed) != 1)
      ;
    exchange ? void(state.exchange(2, cuda::memory_order_relaxed)) : state.store(2, cuda::memory_order_relaxed);
  } else {
    while (state.load(cuda::memory_order_relaxed) != 2)
      ;
    state.load(cuda::memory_order_acquire);
    data[1] = data[0];
  }
}
// LAUNCH: relayed 3 1 zeros(2) zeros(1) 1 audit => ok
// LAUNCH: relayed 3 1 zeros(2) zeros(1) 0 audit => ok, despite race

__device__ unsigned shared(const void *p, int rank) {
  unsigned mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(unsigned(__cvta_generic_to_shared(p))), "r"(rank));
  return mapped;
}

// Each block of a pair reads the other's word after an mbarrier.
#define SWAP(name, arrive, wait, after)                                                                                \
  KERNEL __cluster_dims__(2) name(int *out) {                                                                          \
    __shared__ int word;                                                                                               \
    __shared__ unsigned long long ready;                                                                               \
    PTX("mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster;", "r"(shared(&ready, B)));             \
    PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");                                                      \
    word = B;                                                                                                          \
    PTX(arrive ".shared::cluster.b64 _, [%0];", "r"(shared(&ready, B ^ 1)));                                           \
    PTX("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity" wait ".shared.b64 p, [%0], 0; @!p bra AGAIN; }" after,       \
        "r"(shared(&ready, B)));                                                                                       \
    out[B] = *(int *)__cluster_map_shared_rank(&word, B ^ 1);                                                          \
    PTX("barrier.cluster.arrive; barrier.cluster.wait;");                                                              \
  }
SWAP(swap, "mbarrier.arrive.release.cluster", ".acquire.cluster", "")
// LAUNCH: swap 2 1 zeros(2) audit show=0 => ok 1 0$
SWAP(swapFenced, "fence.acq_rel.cluster; mbarrier.arrive.relaxed.cluster", ".relaxed.cluster", "fence.acq_rel.cluster;")
// LAUNCH: swapFenced 2 1 zeros(2) original=swap => ok
SWAP(nearArrival, "mbarrier.arrive.release.cta", ".acquire.cluster", "")
// LAUNCH: nearArrival 2 1 zeros(2) audit => race .* needs the cluster's scope
SWAP(nearWait, "mbarrier.arrive.release.cluster", ".acquire.cta", "")
// LAUNCH: nearWait 2 1 zeros(2) audit => race
SWAP(relaxedArrival, "fence.acq_rel.cta; mbarrier.arrive.relaxed.cluster", ".acquire.cluster", "")
// LAUNCH: relaxedArrival 2 1 zeros(2) audit => race
SWAP(relaxedWait, "mbarrier.arrive.release.cluster", ".relaxed.cluster", "")
// LAUNCH: relaxedWait 2 1 zeros(2) audit => race
SWAP(unscoped, "mbarrier.arrive", "", "")
// LAUNCH: unscoped 2 1 zeros(2) audit => ok, by custom despite race
// LAUNCH: unscoped 2 1 zeros(2) original=unscoped => ok
// LAUNCH: unscoped 2 1 zeros(2) original=swap => race

KERNEL __cluster_dims__(2) remoteAtomics(int near) {
  __shared__ int total;
  total = 0;
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
  int *const first = (int *)__cluster_map_shared_rank(&total, 0);
  near ? atomicAdd_block(first, 1) : atomicAdd(first, 1);
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
}
// LAUNCH: remoteAtomics 2 1 0 => ok
// LAUNCH: remoteAtomics 2 1 1 => race

// What an earlier grid writes is known only from where the original waits for it.
#define DEPENDENT(name, body)                                                                                          \
  KERNEL name(const volatile int *weights, const volatile int *in, volatile int *out) { int w, x; body }
#define WAIT PTX("griddepcontrol.wait;");
DEPENDENT(dependent, w = weights[T]; WAIT x = in[T]; out[T] = w * x;)
// LAUNCH: dependent 1 64 iota(64) iota(64) zeros(64) audit => ok
DEPENDENT(waitsFirst, WAIT PTX("griddepcontrol.launch_dependents;"); out[T] = weights[T] * in[T];)
// LAUNCH: waitsFirst 1 64 iota(64) iota(64) zeros(64) original=dependent => ok
DEPENDENT(oneWaits, w = weights[63 - T]; if (T == 0) WAIT __syncthreads(); out[T] = w * in[T];)
// LAUNCH: oneWaits 1 64 iota(64) iota(64) zeros(64) original=dependent => ok
DEPENDENT(onlyOneWaits, if (T == 0) WAIT out[T] = in[T];)
// LAUNCH: onlyOneWaits 1 64 iota(64) iota(64) zeros(64) original=dependent => race .* before griddepcontrol.wait
DEPENDENT(readsEarly, x = in[T]; WAIT out[T] = x;)
// LAUNCH: readsEarly 1 64 iota(64) iota(64) zeros(64) original=dependent => race .* reads byte .* of 'arg1' before griddepcontrol.wait
DEPENDENT(writesEarly, out[T] = 0; WAIT out[T] = in[T];)
// LAUNCH: writesEarly 1 64 iota(64) iota(64) zeros(64) original=dependent => race .* writes byte .* of 'arg2' before griddepcontrol.wait
DEPENDENT(neverWaits, out[T] = in[T];)
// LAUNCH: neverWaits 1 64 iota(64) iota(64) zeros(64) original=dependent => race .* before griddepcontrol.wait
// LAUNCH: readsEarly 1 64 iota(64) iota(64) zeros(64) original=neverWaits => ok
