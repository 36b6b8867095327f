// The barrier's removal rests on __restrict__, which a macro gives.
// arch: sm_90
// shown-by: edit s/^#define IN_PLACE 0/#define IN_PLACE 1/;s/^.. later-launch/\/\/ memlift-launch/
#include <cooperative_groups.h>
#define IN_PLACE 0
#if IN_PLACE
#define RESTRICT
// later-launch: k<<<4, 32>>>(data(128), alias(0))
#else
#define RESTRICT __restrict__
#endif
__global__ void __cluster_dims__(4) k(const float *RESTRICT in, float *RESTRICT out) {
  __shared__ float inbox[32];
  auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 32 + threadIdx.x;
  cluster.sync();
  float *next = cluster.map_shared_rank(inbox, (cluster.block_rank() + 1) % 4);
  next[threadIdx.x] = in[i ^ 64];
  cluster.sync();
  out[i] = inbox[threadIdx.x];
}
