// A cooperative kernel that the host launches with 8 blocks of 256 threads on each multiprocessor, all of which have to be resident.
// arch: sm_80
// shown-by: threads 2048
// memlift-launch: relax<<<1, 256>>>(data(8192), 8192, 0.5f, zeros(256), zeros(256))
#include <cooperative_groups.h>
__global__ void relax(const float *__restrict__ in, int n, float gain, float *__restrict__ partial, float *__restrict__ out) {
  __shared__ float tile[4096];
  float sum = 0, acc[8] = {};
  for (int k = 0; k < n; k += 4096) {
    for (int j = 0; j < 16; ++j) tile[j * 256 + threadIdx.x] = gain * in[k + j * 256 + threadIdx.x];
    __syncthreads();
    #pragma unroll 1
    for (int i = 0; i < 64; ++i)
      for (int o = 0; o < 8; ++o) acc[o] = acc[o] * tile[i * 32 + threadIdx.x] + o;
    __syncthreads();
  }
  for (int o = 0; o < 8; ++o) sum += acc[o];
  const int gid = blockIdx.x * 256 + threadIdx.x, all = gridDim.x * 256;
  partial[gid] = sum;
  cooperative_groups::this_grid().sync();
  out[gid] = sum - partial[(gid + 1) % all];
}
cudaError_t run(const float *in, int n, float gain, float *partial, float *out, int multiprocessors) {
  void *args[] = {&in, &n, &gain, &partial, &out};
  return cudaLaunchCooperativeKernel((const void *)relax, dim3(8 * multiprocessors), dim3(256), args);
}
