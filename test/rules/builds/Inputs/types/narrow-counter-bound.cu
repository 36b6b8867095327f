// StepInBody takes the bound of N in this build for all builds; with 256 the counter wraps in the loop.
// arch: sm_80
// shown-by: edit s/N = 128;/N = 256;/
// memlift-launch: k<<<1, 32>>>(data(16384), 12, zeros(512))
constexpr int N = 128;
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[256];
  int t = 0;
  for (unsigned char i = threadIdx.x; i < N && t < n; i += 32, ++t) s[i] = in[t * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];
}
