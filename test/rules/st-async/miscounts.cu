// Exchanges whose arrivals or bytes a block would count wrongly.
// RUN: memlift lint --eager --simplest --missed --rules=st-async %s -- -arch=sm_90 | FileCheck %s
__device__ void cluster_sync() {
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
}

// CHECK: remark: store to another block left as it is: {{.*}}not every thread of the cluster
__global__ void __cluster_dims__(4, 1, 1) roles(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  if (rank == 0) {
    cluster_sync();
    for (int r = 0; r < 4; ++r) {
      int *to = static_cast<int *>(__cluster_map_shared_rank(slot, r));
      to[threadIdx.x] = threadIdx.x;
    }
    cluster_sync();
  } else {
    cluster_sync();
    cluster_sync();
  }
  out[blockIdx.x * 64 + threadIdx.x] = slot[63 - threadIdx.x];
}

// CHECK: remark: store to another block left as it is: {{.*}}not every thread of the cluster
__global__ void __cluster_dims__(4, 1, 1) one_warp(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  int *right = static_cast<int *>(__cluster_map_shared_rank(slot, (rank + 1) % 4));
  if (threadIdx.x < 32) {
    cluster_sync();
    if (threadIdx.x < width)
      right[threadIdx.x] = rank + threadIdx.x;
    cluster_sync();
    out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32];
  }
}

// CHECK: remark: store to another block left as it is: {{.*}}not every thread of the cluster
__global__ void __cluster_dims__(4, 1, 1) two_blocks(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  int *right = static_cast<int *>(__cluster_map_shared_rank(slot, (rank + 1) % 2));
  if (rank < 2) {
    cluster_sync();
    if (threadIdx.x < width)
      right[threadIdx.x] = rank + threadIdx.x;
    cluster_sync();
    out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32];
  }
}

// CHECK: remark: store to another block left as it is: {{.*}}through a reference, pointer or lambda
__global__ void __cluster_dims__(4, 1, 1) by_lambda(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  auto next = [&](int d) { return (rank + d) % 4; };
  int *right = static_cast<int *>(__cluster_map_shared_rank(slot, next(1)));
  cluster_sync();
  if (threadIdx.x < width)
    right[threadIdx.x] = rank + threadIdx.x;
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32];
}

// CHECK: remark: store to another block left as it is: {{.*}}through a reference, pointer or lambda
__global__ void __cluster_dims__(4, 1, 1) by_reference(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  const unsigned &me = rank;
  int *right = static_cast<int *>(__cluster_map_shared_rank(slot, (me + 1) % 4));
  cluster_sync();
  if (threadIdx.x < width)
    right[threadIdx.x] = rank + threadIdx.x;
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32];
}

// CHECK: remark: store to another block left as it is: {{.*}}also holds a variable
__global__ void __cluster_dims__(4, 1, 1) two_declarators(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  unsigned w = 0, next = (rank + 1) % 4;
  w = width;
  int *right = static_cast<int *>(__cluster_map_shared_rank(slot, next));
  cluster_sync();
  if (threadIdx.x < w)
    right[threadIdx.x] = rank + threadIdx.x;
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32];
}

// CHECK: remark: store to another block left as it is: {{.*}}declares twice
__global__ void __cluster_dims__(4, 1, 1) hidden(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  int *right = static_cast<int *>(__cluster_map_shared_rank(slot, (rank + 1) % 4));
  {
    cluster_sync();
    if (threadIdx.x < width)
      right[threadIdx.x] = rank + threadIdx.x;
    const unsigned width = 3;
    cluster_sync();
    out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32] + width;
  }
}

// CHECK: remark: store to another block left as it is: {{.*}}asks which block
__global__ void __cluster_dims__(4, 1, 1) qualified(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  int *right = static_cast<int *>(__cluster_map_shared_rank(slot, (::blockIdx.x + 1) % 4));
  cluster_sync();
  if (threadIdx.x < width)
    right[threadIdx.x] = rank + threadIdx.x;
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32];
}

// CHECK: remark: store to another block left as it is: {{.*}}not named by a pointer variable
__global__ void __cluster_dims__(4, 1, 1) pointer_table(int *out, unsigned width) {
  __shared__ int slot[64];
  const unsigned rank = __clusterRelativeBlockRank();
  int *all[1] = {static_cast<int *>(__cluster_map_shared_rank(slot, (rank + 1) % 4))};
  int **peers = all;
  cluster_sync();
  if (threadIdx.x < width)
    peers[0][threadIdx.x] = rank + threadIdx.x;
  cluster_sync();
  out[blockIdx.x * 64 + threadIdx.x] = slot[(threadIdx.x + 1) % 32];
}
