// The pointer's whole type is a template argument.
// arch: sm_80
// shown-by: fix
template <class It, class Out> __global__ void k(It in, Out out, int n) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[1023 - threadIdx.x];
}
void run(const float *a, float *d) { k<<<1,256>>>(a, d, 1); }
