// ACT is the identity today. Later its value is a temporary, whose local address goes to the bulk copy.
// arch: sm_90
// shown-by: edit s/^#define ACT\(x\) x/#define ACT(x) fmaxf(x, 0.f)/
#define ACT(x) x
__global__ void k(const float *__restrict__ in, float *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ float tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[255 - c] = 2 * in[c];
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = ACT(tile[c]);
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
