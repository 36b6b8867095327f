// memlift's own rewrites are checked as the host launches them, wherever it spells that.
// RUN: memlift fix --diff --require-same --arch=sm_90 --eager --simplest --rules=async-copy,st-async --format=json %s | FileCheck %s
#include <cooperative_groups.h>

// The block comes from a caller, and the trip count from a buffer.
// CHECK:      "kernels": [
// CHECK:      "launchLines": [
// CHECK-NEXT: "shade<<<1, dim3(16, 16)>>>(indices(1, {{[0-9][0-9][0-9][0-9]}}), data({{[0-9][0-9][0-9][0-9]}}),
__global__ void __launch_bounds__(256) shade(const uint2* __restrict__ spans, const float4* __restrict__ items, float* __restrict__ out) {
  auto block = cooperative_groups::this_thread_block();
  __shared__ float4 batch[256];
  const uint2 span = spans[blockIdx.x];
  float sum = 0;
  for (unsigned at = span.x; at < span.y; at += 256) {
    block.sync();
    if (at + block.thread_rank() < span.y) batch[block.thread_rank()] = items[at + block.thread_rank()];
    block.sync();
    for (unsigned j = 0; j < min(4u, span.y - at); ++j) sum += batch[j].x * block.thread_index().x;
  }
  out[blockIdx.x * 256 + block.thread_rank()] = sum;
}
void launch(dim3 grid, dim3 block, const uint2* spans, const float4* items, float* out) { shade<<<grid, block>>>(spans, items, out); }
void render(const uint2* spans, const float4* items, int width, float* out) { launch(dim3(width / 16), dim3(16, 16), spans, items, out); }

// The cluster's size is an argument of the host's.
// CHECK:      "memlift-st-async"
// CHECK:      "launchLines": [
// CHECK-NEXT: "rotate<<<2, 64>>>(data(128), zeros(128))",
// CHECK-NEXT: "rotate<<<2, 64>>>(data(128), zeros(128)) cluster 2",
// CHECK:      cluster 4",
// memlift-launch: rotate<<<2, 64>>>(data(128), zeros(128))
__global__ void rotate(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float inbox[64];
  auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 64 + threadIdx.x;
  const float mine = in[i];
  cluster.sync();
  float* next = cluster.map_shared_rank(inbox, (cluster.block_rank() + 1) % cluster.num_blocks());
  next[threadIdx.x] = mine;
  cluster.sync();
  out[i] = mine - inbox[63 - threadIdx.x];
}
void run(const float* in, float* out, unsigned size) {
  cudaLaunchAttribute shape{};
  shape.id = cudaLaunchAttributeClusterDimension;
  shape.val.clusterDim = {size, 1, 1};
  cudaLaunchConfig_t config{dim3(2), dim3(64), 0, nullptr, &shape, 1};
  cudaLaunchKernelEx(&config, rotate, in, out);
}
