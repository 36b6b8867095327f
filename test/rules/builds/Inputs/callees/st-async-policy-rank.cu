// The alias can name a class that reads blockIdx itself, so the receiver counts with its own and not the sender's.
// arch: sm_90
// shown-by: edit s/^using Route = Ring/using Route = Pairs/
// memlift-launch: k<<<4, 32>>>(data(128), zeros(128))
#include <cooperative_groups.h>
struct Ring { static __device__ unsigned to(unsigned rank) { return (rank + 1) % 4; } };
struct Pairs { static __device__ unsigned to(unsigned) { return (blockIdx.x % 4) ^ 1; } };
using Route = Ring;
__global__ void __cluster_dims__(4) k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float inbox[32];
  auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 32 + threadIdx.x;
  const float mine = in[i];
  cluster.sync();
  float *next = cluster.map_shared_rank(inbox, Route::to(cluster.block_rank()));
  next[threadIdx.x] = mine;
  cluster.sync();
  out[i] = inbox[threadIdx.x];
}
