// The assertion goes above the #define that it names.
// arch: sm_80
// shown-by: fix
__global__ void k(const float *in, float *out) {
#define TILE 32
#define LANES 32
  __shared__ float s[TILE * TILE];
  const int x = threadIdx.x % LANES;
  for (int r = 0; r < TILE; ++r) s[r * TILE + x] = in[r * TILE + x];
  __syncthreads();
  for (int r = 0; r < TILE; ++r) out[r * TILE + x] = s[x * TILE + r];
}
