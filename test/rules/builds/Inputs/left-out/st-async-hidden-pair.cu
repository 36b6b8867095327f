// Discarded branches on both sides rely on the cluster barrier that the rewrite removes.
// arch: sm_90
// shown-by: edit s/^#define WITH_SUMS false/#define WITH_SUMS true/
// memlift-launch: k<<<4, 32>>>(data(128), zeros(128), zeros(128))
#include <cooperative_groups.h>
#define WITH_SUMS false
template <bool kSums>
__global__ void __cluster_dims__(4) k(const float *__restrict__ in, float *__restrict__ out, float *__restrict__ spill) {
  __shared__ float inbox[32];
  auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 32 + threadIdx.x;
  const float mine = in[i];
  cluster.sync();
  float *next = cluster.map_shared_rank(inbox, (cluster.block_rank() + 1) % 4);
  next[threadIdx.x] = mine;
  if constexpr (kSums) spill[i] = mine * mine;
  cluster.sync();
  float result = inbox[threadIdx.x];
  if constexpr (kSums) result += spill[i ^ 64];
  out[i] = result;
}
template __global__ void k<WITH_SUMS>(const float *, float *, float *);
