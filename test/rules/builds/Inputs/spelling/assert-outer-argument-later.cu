// Asserts Op<Small>::Params, and Small is declared after the kernel.
// arch: sm_80
// shown-by: fix
template <class C> struct Op { struct Params { const float *in; float *out; }; };
template <class O> __global__ void k(typename O::Params p) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = p.in[i];
  __syncthreads();
  p.out[threadIdx.x] = s[1023 - threadIdx.x];
}
struct Small {};
void run(Op<Small>::Params a) { k<Op<Small>><<<1,256>>>(a); }
