// The rewrite rests on __restrict__, which the in-place build defines away.
// arch: sm_90
// shown-by: edit s/^#define IN_PLACE 0/#define IN_PLACE 1/;s/^.. later-launch/\/\/ memlift-launch/
#define IN_PLACE 0
#if IN_PLACE
#define RESTRICT
// later-launch: k<<<1, 64>>>(data(256), alias(0), zeros(64), 256)
#else
#define RESTRICT __restrict__
#endif
__global__ void k(const float *RESTRICT in, float *RESTRICT out, float *__restrict__ sums, int n) {
  __shared__ float tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[255 - c] = 2 * in[c];
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = tile[c];
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];
  sums[threadIdx.x] = sum;
}
