// A constant that follows __CUDA_ARCH__ is asserted, and the host pass has another value.
// arch: sm_80
// shown-by: fix
#if __CUDA_ARCH__ >= 800
constexpr int TILE = 32;
#else
constexpr int TILE = 64;
#endif
__global__ void k(const float *in, float *out) {
  __shared__ float s[TILE * TILE];
  const int x = threadIdx.x % 32;
  for (int r = 0; r < 32; ++r) s[r * TILE + x] = in[r * TILE + x];
  __syncthreads();
  for (int r = 0; r < 32; ++r) out[r * TILE + x] = s[x * TILE + r];
}
