// A macro that is empty in this build changes the loaded value in another; it is left out of the loader.
// arch: sm_80
// flags: -DLINEAR
// shown-by: no-flags
// memlift-launch: k<<<1, 256>>>(data(1024), 1024, zeros(256))
#ifdef LINEAR
#define ACTIVATE(x)
#else
#define ACTIVATE(x) x = fmaxf(x, 0.f)
#endif
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float tile[256];
  float sum = 0;
  for (int t = 0; t < n; t += 256) {
    float v = in[t + threadIdx.x];
    ACTIVATE(v);
    tile[threadIdx.x] = v;
    __syncthreads();
    for (int i = 0; i < 256; ++i) sum += tile[i] * (i ^ threadIdx.x);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
