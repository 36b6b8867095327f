// StepInBody rests on the width of idx_t, and keepsKind passes every narrow type.
// arch: sm_80
// shown-by: edit s/idx_t = unsigned short;/idx_t = unsigned char;/
// memlift-launch: k<<<1, 32>>>(data(16384), 12, zeros(512))
using idx_t = unsigned short;
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[1024];
  int t = 0;
  for (idx_t i = threadIdx.x; i < 1024 && t < n; i += 32, ++t) s[i] = in[t * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];
}
