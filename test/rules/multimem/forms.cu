// Stores to every peer that become one multimem.st. A kernel with no launch line gets launches from its annotation.
// RUN: rm -rf %t && mkdir %t && cp %s %t/forms.cu
// RUN: memlift fix --eager --require-same --rules=multimem --arch=sm_90 %t/forms.cu -- -arch=sm_75 -Werror all-warnings
// RUN: grep -v '^ *//' %t/forms.cu | FileCheck %s
// RUN: memlift lint --eager --missed --rules=multimem --arch=sm_90 %t/forms.cu | not grep remark

#include <cuda_fp16.h>

// The input may be one of the replicas.
// CHECK-LABEL: plain(
// CHECK:      if (memlift::has_multicast(mc, world)) {
// CHECK-NEXT: memlift::alias_fence();
// CHECK-NEXT: memlift::multicast_store(mc[threadIdx.x], v);
// CHECK-NEXT: } else {
// CHECK-NEXT: #pragma unroll 4
// CHECK-NEXT: for (int p = 0; p < world; ++p)
// CHECK-NEXT: peers[p][threadIdx.x] = v;
// CHECK-NEXT: }
// CHECK-NEXT: }
// memlift-launch: plain<<<1, 8>>>(data(8), replicas(3, 8), multicast(1), 3)
// memlift-launch: plain<<<1, 8>>>(data(8), replicas(3, 8), nullptr, 3)
// memlift-launch: plain<<<1, 8>>>(data(8), replicas(2, 8), multicast(1), 0)
// memlift-multicast: mc maps peers[0..world)
__global__ void plain(const double *in, double **peers, double *mc, int world) {
  const double v = in[threadIdx.x];
#pragma unroll 4
  for (int p = 0; p < world; ++p)
    peers[p][threadIdx.x] = v;
}

#define GPUS 3
struct Group {
  int rank;
  float *all, *peers[4];
};

// CHECK-LABEL: unrolled(
// CHECK:      if (memlift::has_multicast(g.all)) {
// CHECK-NEXT:   memlift::multicast_store(g.all[i], i * 2);
// CHECK-NEXT: } else {
// memlift-multicast: g.all maps g.peers[0..GPUS)
__global__ void unrolled(Group g) {
  const int i = threadIdx.x;
  float *last = g.peers[2];
  g.peers[1][i] = i * 2;
  g.peers[0][i] = i * 2;
  last[i] = i * 2;
}

// CHECK-LABEL: ranged(
// CHECK: memlift::multicast_store(mc[threadIdx.x], 1.5f);
// memlift-launch: ranged<<<1, 4>>>({0, nullptr, replicas(4, 4)}, multicast(0))
// memlift-multicast: mc maps g.peers[0..4)
__global__ void ranged(Group g, float *mc) {
  for (float *peer : g.peers) peer[threadIdx.x] = 1.5f;
}

// CHECK-LABEL: rotated(
// CHECK:      if (memlift::has_multicast(mc)) {
// CHECK-NEXT:   T *to = reinterpret_cast<decltype(+peers[0])>(mc) + rank * 4;
// CHECK-NEXT:   memlift::multicast_store(to[threadIdx.x], in[threadIdx.x]);
// CHECK-NEXT: } else {
// memlift-multicast: mc maps peers[0..N)
template <class T, int N> __global__ void rotated(const T *in, T *const *peers, void *mc, int rank) {
  T *const *table = peers;
  for (int step = 0; step < N; ++step) {
    const int peer = (rank + step) % N;
    T *to = table[peer] + rank * 4;
    to[threadIdx.x] = in[threadIdx.x];
  }
}
template __global__ void rotated<int4, 4>(const int4 *, int4 *const *, void *, int);
template __global__ void rotated<long, 3>(const long *, long *const *, void *, int);

// CHECK-LABEL: two_tables(
// CHECK: if (memlift::has_multicast(all_keys, n) && memlift::has_multicast(all_values, n)) {
// CHECK-NOT: fence
// memlift-multicast: all_keys maps keys[0..n)
// memlift-multicast: all_values maps values[0..n)
__global__ void two_tables(int **keys, float3 **values, int *all_keys, float3 *all_values, int n, int count) {
  int p;
  if (count > 0)
    for (p = n - 1; p >= 0; p--) {
      for (int i = threadIdx.x; i < count; i += blockDim.x) {
        keys[p][i] = i + 1;
        values[p][i] = {1, 2, float(i)};
      }
    }
  else
    return;
}

// CHECK-LABEL: void send(
// CHECK: memlift::multicast_store(everyone[at], value);
static __device__ void send(unsigned **to, unsigned *everyone, unsigned count, int at, unsigned value) {
  for (unsigned p = 0; p != count; ++p) to[p][at] = value;
}
// memlift-multicast: mc maps peers[0..world)
__global__ void in_function(unsigned **peers, unsigned *mc, unsigned world) {
  send(peers, mc, world, threadIdx.x, 7);
}

// One fence serves all of a thread's stores.
// CHECK-LABEL: read_back(
// CHECK-NOT: fence
// CHECK:      peers[p][i] = i;
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: if (memlift::has_multicast(mc, world)) memlift::alias_fence();
// CHECK-NEXT: __syncthreads();
// memlift-launch: read_back<<<1, 64>>>(replicas(2, 200), multicast(0), zeros(64), 2, 200)
// memlift-multicast: mc maps peers[0..world)
__global__ void read_back(int **peers, int *mc, int *out, int world, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    for (int p = 0; p < world; ++p) peers[p][i] = i;
  }
  __syncthreads();
  out[threadIdx.x] = peers[1][n - 1 - threadIdx.x];
}

// CHECK-LABEL: overwrites(
// CHECK:      memlift::alias_fence();
// CHECK-NEXT: memlift::multicast_store(
// CHECK-NEXT: } else {
// memlift-launch: overwrites<<<1, 4>>>({alias(2), zeros(4)}, multicast(0), zeros(4))
// memlift-multicast: mc maps peers[0..2)
__global__ void overwrites(int **peers, int *mc, int *mine) {
  mine[threadIdx.x] = 1;
  if (threadIdx.x) for (int p = 0; p < 2; ++p) peers[p][threadIdx.x] = 2;
}

// The next round's stores follow other threads' reads.
// CHECK-LABEL: rounds(
// CHECK:      memlift::alias_fence();
// CHECK-NEXT: memlift::multicast_store(mc[threadIdx.x], v);
// CHECK-NEXT: memlift::alias_fence();
// memlift-launch: rounds<<<1, 64>>>(replicas(2, 64), multicast(0), 2)
// memlift-multicast: mc maps peers[0..world)
__global__ void rounds(float **peers, float *mc, int world) {
  float v = threadIdx.x;
  for (int round = 0; round < 3; ++round) {
    for (float **peer = peers; peer != peers + world; ++peer) (*peer)[threadIdx.x] = v;
    __syncthreads();
    v += peers[1][63 - threadIdx.x];
    __syncthreads();
  }
}

struct alignas(16) Halves {
  __half2_raw pairs[4];
};
// CHECK-LABEL: packed(
// CHECK: memlift::multicast_store(reinterpret_cast<Halves *>(mc)[threadIdx.x], v);
// memlift-launch: packed<<<1, 4>>>(data(4), replicas(2, 32), multicast(1))
// memlift-multicast: mc maps peers[0..2)
__global__ void packed(const Halves *__restrict__ in, __half **peers, __half *mc) {
  const Halves v = in[threadIdx.x];
  for (int p = 0; p < 2; ++p) reinterpret_cast<Halves *>(peers[p])[threadIdx.x] = v;
}

// The table does not say what the replicas hold, and the float4 may only carry halves.
// CHECK-LABEL: untyped(
// CHECK:      memlift::multicast_store(
// CHECK:      memlift::alias_fence();
// CHECK:      own[0] = own[1];
// memlift-launch: untyped<<<1, 4>>>(data(4), replicas(2, 64), multicast(1), data(2))
// memlift-multicast: mc maps peers[0..2)
__global__ void untyped(const float4 *__restrict__ in, void **peers, void *mc, __half *own) {
  const float4 v = in[threadIdx.x];
  for (int p = 0; p < 2; ++p) static_cast<float4 *>(peers[p])[threadIdx.x] = v;
  __syncthreads();
  if (threadIdx.x == 0) own[0] = own[1];
}

// A peer's kernel may read once it sees the flag.
// CHECK-LABEL: signals(
// CHECK:      memlift::multicast_store(*mc, 5);
// CHECK-NEXT: memlift::alias_fence();
// CHECK:      memlift::multicast_store<memlift::order::relaxed, memlift::scope::sys>(*all_flags, 1);
// memlift-multicast: mc maps peers[0..2)
// memlift-multicast: all_flags maps flags[0..2)
__global__ void signals(int **peers, int *mc, volatile int **flags, volatile int *all_flags) {
  for (int p = 0; p < 2; ++p) *peers[p] = 5;
  __threadfence_system();
  for (int p = 0; p < 2; ++p) *flags[p] = 1;
}

// A loop of fixed length reaches every peer only if there are no more than that.
// CHECK-LABEL: guarded(
// CHECK:      if (memlift::has_multicast(mc, world) && world <= kMost) {
// CHECK-NEXT:   memlift::multicast_store(mc[threadIdx.x], 3);
// CHECK-NEXT: } else {
constexpr int kMost = 3;
// memlift-launch: guarded<<<1, 4>>>(replicas(2, 4), multicast(0), 2)
// memlift-launch: guarded<<<1, 4>>>(replicas(3, 4), multicast(0), 3)
// memlift-launch: guarded<<<1, 4>>>(replicas(4, 4), multicast(0), 4)
// memlift-multicast: mc maps peers[0..world)
__global__ void guarded(int **peers, int *mc, int world) {
#pragma unroll
  for (int p = 0; p < kMost; ++p)
    if (p < world) peers[p][threadIdx.x] = 3;
}

// CHECK-LABEL: guarded_block(
// CHECK:      if (memlift::has_multicast(g.all)) {
// CHECK-NEXT:   float *to = g.all + 4;
// CHECK-NEXT:   memlift::multicast_store(to[threadIdx.x], 3);
// CHECK-NEXT: } else {
// memlift-launch: guarded_block<<<1, 4>>>({0, multicast(0), replicas(3, 8)})
// memlift-multicast: g.all maps g.peers[0..GPUS)
__global__ void guarded_block(Group g) {
  for (int p = 0; p < 4; ++p) {
    if (p < GPUS) {
      float *to = g.peers[p] + 4;
      to[threadIdx.x] = 3;
    }
  }
}

// CHECK-LABEL: recast(
// CHECK: memlift::multicast_store(reinterpret_cast<int *>(mc)[threadIdx.x], 7);
// memlift-multicast: mc maps peers[0..2)
template <class T> __global__ void recast(T **peers, T *mc) {
  int *first = (int *)peers[0], *second = (int *)peers[1];
  first[threadIdx.x] = 7;
  second[threadIdx.x] = 7;
}
template __global__ void recast<double>(double **, double *);

// CHECK-LABEL: volatile_address(
// CHECK: memlift::multicast_store(((int *)mc)[threadIdx.x], 7);
// memlift-multicast: mc maps peers[0..world)
__global__ void volatile_address(int **peers, volatile int *mc, int world) {
  for (int p = 0; p < world; ++p) peers[p][threadIdx.x] = 7;
}

// Another lane stores where this one has read.
// CHECK-LABEL: swaps_lanes(
// CHECK:      memlift::alias_fence();
// CHECK-NEXT: memlift::multicast_store(
// memlift-launch: swaps_lanes<<<1, 32>>>(replicas(2, 32), multicast(0), 2)
// memlift-multicast: mc maps peers[0..world)
__global__ void swaps_lanes(int **peers, int *mc, int world) {
  const int v = peers[0][threadIdx.x ^ 1] + threadIdx.x;
  __syncwarp();
  for (int p = 0; p < world; ++p) peers[p][threadIdx.x] = v;
}

// No fence goes before a label, where it would not run.
// CHECK-LABEL: in_case(
// CHECK:      break;
// CHECK-NEXT: case 1:
// CHECK:      memlift::alias_fence();
// CHECK-NEXT: memlift::multicast_store(
// memlift-launch: in_case<<<1, 4>>>(replicas(2, 16), multicast(0), 2, 1)
// memlift-multicast: mc maps peers[0..world)
__global__ void in_case(int **peers, int *mc, int world, int mode) {
  peers[0][threadIdx.x * 4] = 1;
  switch (mode) {
  case 0:
    peers[0][threadIdx.x * 4] = 2;
    break;
  case 1:
    for (int i = 0; i < 4; ++i)
      for (int p = 0; p < world; ++p) peers[p][threadIdx.x * 4 + i] = 8;
  }
}
