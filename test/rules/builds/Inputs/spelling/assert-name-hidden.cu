// Asserts __is_same(P, params), where params is the parameter.
// arch: sm_80
// shown-by: fix
struct params { const float *in; float *out; };
template <class P> __global__ void k(P params) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = params.in[i];
  __syncthreads();
  params.out[threadIdx.x] = s[1023 - threadIdx.x];
}
void run(params a) { k<<<1,256>>>(a); }
