// A fill macro that becomes a float takes the loaded int through a float; nothing is asserted.
// arch: sm_80
// shown-by: edit s/PAD 0$/PAD 0.5f/
// memlift-launch: k<<<1, 128>>>(filled(4096, 16777217), 200, zeros(512))
#define PAD 0
__global__ void k(const int *__restrict__ in, int n, int *__restrict__ out) {
  __shared__ int s[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) { int v = i < n ? in[i] : PAD; s[i] = v; }
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}
