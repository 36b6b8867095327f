// The load function's return type converts after the change; the call is gone and nothing is asserted.
// arch: sm_80
// shown-by: edit s/^using acc_t = float/using acc_t = int/
// memlift-launch: k<<<1, 128>>>(data(4096), 200, zeros(512))
using acc_t = float;
__device__ acc_t ld(const float *p) { return *p; }
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) s[i] = ld(in + i);
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}
