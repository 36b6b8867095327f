// memlift-st-async. Heat diffuses round rings that stay in shared memory. A cluster holds one ring, and its blocks
// trade their edge cells in every step.
#include <cuda_runtime.h>

constexpr int kCells = 256, kBlocks = 4;

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#include <cooperative_groups.h>

// memlift-launch: diffuse<<<4, 256>>>(3, data(1024), zeros(1024))
// memlift-launch: diffuse<<<8, 256>>>(0, data(2048), zeros(2048))
// memlift-launch: diffuse<<<528, 256>>>(2000, data(528*256), zeros(528*256))
__global__ void __cluster_dims__(kBlocks, 1, 1) diffuse(int steps, const float4 *in, float4 *out) {
  __shared__ float4 line[kCells + 2];
  cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  const int rank = cluster.block_rank();
  const int cell = threadIdx.x;
  float4 heat = in[blockIdx.x * kCells + cell];

  for (int step = 0; step < steps; ++step) {
    cluster.sync();
    line[cell + 1] = heat;
    if (cell == 0)
      cluster.map_shared_rank(line, (rank + kBlocks - 1) % kBlocks)[kCells + 1] = heat;
    if (cell == kCells - 1)
      cluster.map_shared_rank(line, (rank + 1) % kBlocks)[0] = heat;
    cluster.sync();
    const float4 left = line[cell], right = line[cell + 2];
    heat.x += 0.25f * (left.x + right.x - 2.0f * heat.x);
    heat.y += 0.25f * (left.y + right.y - 2.0f * heat.y);
    heat.z += 0.25f * (left.z + right.z - 2.0f * heat.z);
    heat.w += 0.25f * (left.w + right.w - 2.0f * heat.w);
  }
  out[blockIdx.x * kCells + cell] = heat;
}
#endif
