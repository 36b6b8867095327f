// What the toolkit does inside its own asynchronous copies and barriers is no site.
// RUN: memlift lint %{every-site} --missed --rules=async-copy,store-hint --arch=sm_80 %s | FileCheck %s --implicit-check-not=remark:
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>

__global__ void total(const float *in, float *out) {
  __shared__ float tile[4][256];
  __shared__ cuda::barrier<cuda::thread_scope_block> done;
  if (threadIdx.x == 0) init(&done, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(&tile[0][threadIdx.x], &in[threadIdx.x], cuda::aligned_size_t<4>(4), done);
  done.arrive_and_wait();
  auto own = cuda::make_pipeline();
  own.producer_acquire();
  cuda::memcpy_async(&tile[1][threadIdx.x], &in[256 + threadIdx.x], sizeof(float), own);
  own.producer_commit();
  own.consumer_wait();
  __pipeline_memcpy_async(&tile[2][threadIdx.x], &in[512 + threadIdx.x], sizeof(float));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  const auto block = cooperative_groups::this_thread_block();
  cooperative_groups::memcpy_async(block, tile[3], in + 768, sizeof tile[3]);
  cooperative_groups::wait(block);
  // CHECK: :[[@LINE+1]]:3: remark: store to 'out' left without a hint
  out[threadIdx.x] = tile[threadIdx.x % 4][255 - threadIdx.x];
}
