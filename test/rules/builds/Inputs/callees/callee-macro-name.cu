// A macro names the function that makes the index, and nothing is asserted.
// arch: sm_80
// shown-by: edit s/^#define SLOT plain/#define SLOT wrap/
// memlift-launch: k<<<1, 256>>>(data(4096), zeros(512))
__device__ int plain(int i) { return i; }
__device__ int wrap(int i) { return i % 256; }
#define SLOT plain
__global__ void k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[SLOT(i)] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}
