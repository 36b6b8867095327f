// __restrict__ comes from a macro that another build defines as nothing, and then works in place.
// arch: sm_80
// flags: -DNO_ALIAS
// shown-by: no-flags
#ifdef NO_ALIAS
#define RESTRICT __restrict__
#else
#define RESTRICT
#endif
__global__ void k(const float *RESTRICT in, int n, float *RESTRICT out) {
  __shared__ float tile[256];
  for (int t = 0; t < n; t += 256) {
    tile[threadIdx.x] = in[t + threadIdx.x];
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 256; ++i) sum += tile[i];
    out[t + threadIdx.x] = sum;
    __syncthreads();
  }
}
