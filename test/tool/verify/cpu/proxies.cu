// Where a proxy fence has to stand between ordinary accesses and a bulk copy or multimem.st, and an mbarrier's life.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && %{python} %S/Inputs/expect.py %t.ptx %s
#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define B blockIdx.x
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define PTX_IF(condition, ...) if (condition) PTX(__VA_ARGS__)

__device__ unsigned shared(const void *p) { return __cvta_generic_to_shared(p); }
__device__ void initialise(void *barrier) { PTX("mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster;", "r"(shared(barrier))); }
__device__ void await(void *barrier, int parity) {
  PTX("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }", "r"(shared(barrier)), "r"(parity));
}
__device__ void load(void *to, const void *from, void *barrier) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%2], 256;"
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];",
      "r"(shared(to)), "l"(from), "r"(shared(barrier)));
}
__device__ void store(void *to, const void *from) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
      "l"(to), "r"(shared(from)));
}

enum Fence { None, Readers, Issuer, BeforeReads, IssuerTooSoon, OtherSpace };

KERNEL refill(const int *in, int *out, Fence where, int partner) {
  __shared__ __align__(16) int tile[64];
  __shared__ unsigned long long full;
  if (T == 0)
    initialise(&full);
  __syncthreads();
  for (int round = 0; round < 2; ++round) {
    PTX_IF(where == Issuer && T == 0, "fence.proxy.async.shared::cta;");
    if (T == 0)
      load(tile, in, &full);
    await(&full, round);
    PTX_IF(where == BeforeReads, "fence.proxy.async;");
    out[T] += tile[T] + tile[T ^ partner];
    PTX_IF(where == Readers || (where == IssuerTooSoon && T == 0), "fence.proxy.async.shared::cta;");
    PTX_IF(where == OtherSpace, "fence.proxy.async.global;");
    __syncthreads();
  }
}
// LAUNCH: refill 1 64 iota(64) zeros(64) 1 0 audit => ok
// LAUNCH: refill 1 64 iota(64) zeros(64) 1 32 audit => ok
// LAUNCH: refill 1 64 iota(64) zeros(64) 2 0 audit => ok
// LAUNCH: refill 1 64 iota(64) zeros(64) 2 32 audit => ok
// LAUNCH: refill 1 64 iota(64) zeros(64) 0 0 audit => ok, despite protocol at \[38\] with \[15<35\]: .* of shared 'tile' with no fence.proxy.async before a bulk copy by .* overwrites it
// LAUNCH: refill 1 64 iota(64) zeros(64) 3 32 audit => ok, despite protocol
// LAUNCH: refill 1 64 iota(64) zeros(64) 4 32 audit => ok, despite protocol
// LAUNCH: refill 1 64 iota(64) zeros(64) 5 32 audit => ok, despite protocol
// LAUNCH: refill 1 64 iota(64) zeros(64) 0 32 original=refill => ok

// Bulk copies need no fence among themselves.
KERNEL passThrough(const int *in, int *out) {
  __shared__ __align__(16) int tile[64];
  __shared__ unsigned long long full;
  initialise(&full);
  for (int round = 0; round < 3; ++round) {
    load(tile, round ? out : in, &full);
    await(&full, round % 2);
    store(out, tile);
  }
}
// LAUNCH: passThrough 1 1 iota(64) zeros(64) audit => ok

KERNEL overGlobal(int *data, int *out, int reads, int fence) {
  __shared__ __align__(16) int tile[64];
  tile[T] = T;
  if (reads)
    out[T] = data[T];
  else
    data[T] = -1;
  PTX("fence.proxy.async.shared::cta;");
  PTX_IF(fence, "fence.proxy.async.global;");
  __syncthreads();
  if (T == 0)
    store(data, tile);
}
// LAUNCH: overGlobal 1 64 zeros(64) zeros(64) 0 1 audit => ok
// LAUNCH: overGlobal 1 64 zeros(64) zeros(64) 1 1 audit => ok
// LAUNCH: overGlobal 1 64 zeros(64) zeros(64) 0 0 audit => ok, despite protocol .* stored with no fence.proxy.async
// LAUNCH: overGlobal 1 64 zeros(64) zeros(64) 1 0 audit => ok, despite protocol .* before a bulk copy by thread 0 overwrites it

KERNEL afterBulkStore(int *data, int *out, int sync) {
  __shared__ __align__(16) int tile[64];
  tile[T] = T;
  PTX("fence.proxy.async.shared::cta;");
  __syncthreads();
  if (T == 0)
    store(data, tile);
  if (sync)
    __syncthreads();
  out[T] = data[T];
}
// LAUNCH: afterBulkStore 1 64 zeros(64) zeros(64) 1 audit => ok
// LAUNCH: afterBulkStore 1 64 zeros(64) zeros(64) 0 audit => ok, despite race

// Between blocks, the fence may be on either side of the flag.
KERNEL acrossBlocks(int *data, int *flag, int *out, int fence) {
  __shared__ __align__(16) int tile[64];
  __shared__ unsigned long long full;
  if (B == 0) {
    data[3] = 9;
    PTX_IF(fence == 1, "fence.proxy.async.global;");
    PTX("st.release.gpu.u32 [%0], 1;", "l"(flag));
    return;
  }
  PTX_IF(fence == 3, "fence.proxy.async.global;");
  PTX("{ .reg .pred p; .reg .u32 v; AGAIN: ld.acquire.gpu.u32 v, [%0]; setp.eq.u32 p, v, 0; @p bra AGAIN; }", "l"(flag));
  PTX_IF(fence == 2, "fence.proxy.async.global;");
  initialise(&full);
  load(tile, data, &full);
  await(&full, 0);
  *out = tile[3];
}
// LAUNCH: acrossBlocks 2 1 zeros(64) zeros(1) zeros(1) 1 audit => ok
// LAUNCH: acrossBlocks 2 1 zeros(64) zeros(1) zeros(1) 2 audit => ok
// LAUNCH: acrossBlocks 2 1 zeros(64) zeros(1) zeros(1) 3 audit => ok, despite protocol .* where thread 0 of block 0 stored

KERNEL __cluster_dims__(2) remoteStore(int *out, int wide) {
  __shared__ __align__(16) int tile[64];
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
  ((int *)__cluster_map_shared_rank(tile, B ^ 1))[T] = T;
  PTX("fence.proxy.async.shared::cta;");
  PTX_IF(wide, "fence.proxy.async.shared::cluster;");
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
  if (T == 0)
    store(out + 64 * B, tile);
}
// LAUNCH: remoteStore 2 64 zeros(128) 1 => ok
// LAUNCH: remoteStore 2 64 zeros(128) 0 => protocol .* stored with no fence.proxy.async

// Each step stores through the replica's own address (0) or the multicast one (1), or reads (2).
KERNEL aliases(int *replica, int *all, int *out, int first, int second, int fence) {
  for (int step = 0; step < 2; ++step) {
    const int how = step ? second : first, at = step ? 31 - T : T;
    if (how == 0)
      replica[at] = step;
    else if (how == 1)
      PTX("multimem.st.weak.global.b32 [%0], %1;", "l"(all + at), "r"(step));
    else
      out[T] = replica[at];
    PTX_IF(fence == 1, "fence.proxy.alias;");
    __syncwarp();
    PTX_IF(fence == 2 || (fence == 3 && T == 0), "fence.proxy.alias;");
  }
}
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 1 1 0 audit => ok
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 2 1 1 audit => ok
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 2 1 2 audit => ok
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 1 2 1 audit => ok
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 0 1 2 audit => ok
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 2 1 0 audit => ok, despite protocol .* with no fence.proxy.alias before thread .* overwrites it
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 2 1 3 audit => ok, despite protocol
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 1 2 0 audit => ok, despite protocol .* reads .* through its own address
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 1 0 0 audit => ok, despite protocol .* writes .* through its own address
// LAUNCH: aliases 1 32 zeros(32) multicast(0) zeros(32) 0 1 0 audit => ok, despite protocol .* writes .* through a multicast address

KERNEL reuse(long long *out, int invalidate, int sync, int how) {
  __shared__ long long slot;
  if (T == 0) {
    initialise(&slot);
    PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared(&slot)));
  }
  __syncthreads();
  PTX_IF(T == 0 && invalidate, "mbarrier.inval.shared.b64 [%0];", "r"(shared(&slot)));
  if (sync)
    __syncthreads();
  if (T == 32 && how == 0)
    initialise(&slot);
  if (T == 32 && how == 1)
    slot = 5;
  if (T == 32 && how)
    *out = *(volatile long long *)&slot;
}
// LAUNCH: reuse 2 64 zeros(2) 1 1 0 audit => ok
// LAUNCH: reuse 1 64 zeros(2) 1 1 1 audit => ok
// LAUNCH: reuse 1 64 zeros(2) 0 1 0 audit => ok, despite protocol .* initialises again the mbarrier at byte 0 of shared 'slot', with no mbarrier.inval
// LAUNCH: reuse 1 64 zeros(2) 0 1 1 audit => ok, despite protocol .* overwrites the mbarrier
// LAUNCH: reuse 1 64 zeros(2) 1 0 1 audit => race|protocol
// LAUNCH: reuse 1 64 zeros(2) 0 1 2 audit => uninitialised

KERNEL initialiseAlike(int step) {
  __shared__ unsigned long long barrier;
  PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(shared(&barrier)), "r"(1 + T / 32 * step));
}
// LAUNCH: initialiseAlike 1 64 0 tolerate audit => ok, tolerating race [^,]* the same value [^,]*$
// LAUNCH: initialiseAlike 1 64 1 tolerate audit => race

KERNEL noComplete(int count) {
  __shared__ unsigned long long barrier;
  PTX("{ .reg .b64 s; mbarrier.init.shared.b64 [%0], 2; mbarrier.arrive.noComplete.shared.b64 s, [%0], %1; }", "r"(shared(&barrier)), "r"(count));
}
// LAUNCH: noComplete 1 1 1 => ok
// LAUNCH: noComplete 1 1 2 => protocol .* marked noComplete
