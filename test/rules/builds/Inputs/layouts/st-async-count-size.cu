// count() takes the size from the pointer, since vec_t is its element today. With a wider vec_t too few bytes are expected.
// arch: sm_90
// shown-by: edit s/^using vec_t = float;/using vec_t = float4;/
// memlift-launch: k<<<2, 32>>>(data(256), zeros(256))
#include <cooperative_groups.h>
using vec_t = float;
__global__ void __cluster_dims__(2) k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ __align__(16) float inbox[128];
  auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 32 + threadIdx.x;
  const vec_t mine = reinterpret_cast<const vec_t *>(in)[i];
  cluster.sync();
  float *next = cluster.map_shared_rank(inbox, cluster.block_rank() ^ 1);
  reinterpret_cast<vec_t *>(next)[threadIdx.x] = mine;
  cluster.sync();
  reinterpret_cast<vec_t *>(out)[i] = reinterpret_cast<vec_t *>(inbox)[threadIdx.x];
}
