// A discarded branch stores to a second array of the next block, which the removed barrier published.
// arch: sm_90
// shown-by: edit s/^#define WITH_INDEX false/#define WITH_INDEX true/
// memlift-launch: k<<<4, 32>>>(data(128), zeros(128), zeros(128))
#include <cooperative_groups.h>
#define WITH_INDEX false
template <bool kIndex>
__global__ void __cluster_dims__(4) k(const float *__restrict__ in, float *__restrict__ out, int *__restrict__ where) {
  __shared__ float inbox[32];
  __shared__ int origin[32];
  auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 32 + threadIdx.x;
  const float mine = in[i];
  cluster.sync();
  float *next = cluster.map_shared_rank(inbox, (cluster.block_rank() + 1) % 4);
  next[threadIdx.x] = mine;
  if constexpr (kIndex) cluster.map_shared_rank(origin, (cluster.block_rank() + 1) % 4)[threadIdx.x] = i;
  cluster.sync();
  out[i] = inbox[threadIdx.x];
  if constexpr (kIndex) where[i] = origin[31 - threadIdx.x];
}
template __global__ void k<WITH_INDEX>(const float *, float *, int *);
