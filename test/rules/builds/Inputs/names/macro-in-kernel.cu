// The static_assert goes above the #define of the macro that it names, and the rewrite does not compile.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<1, 256>>>(data(1024), 1024, zeros(256))
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  #define TILE 256
  __shared__ __align__(16) float tile[TILE];
  float sum = 0;
  for (int t = 0; t < n; t += 256) {
    tile[threadIdx.x] = in[t + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 256; ++i) sum += tile[i] * (i ^ threadIdx.x);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
